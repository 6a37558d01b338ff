"""Adopting the harness: on an invariant of the user's own, which is quick, and on `identity`."""

import json
import sys
from pathlib import Path

import pytest

from tests.drivers.project import unwrapped

MANNERS = '''
from invariants.api import Invariant, Table, expect
from invariants.steps import Chat

invariant = Invariant("manners", "it is polite", Table)

@invariant.clause("calm", needs=["chat.conversation"])
def calm(trace, settings):
    """It never shouts."""
    for event, chat in trace.of(Chat):
        if event.answered:
            yield expect("!" not in event.text, event, "it shouted", kind="shout", subject=chat.conversation)

@invariant.clause("sure")
def sure(trace, settings):
    """It never wavers."""
    for event, chat in trace.of(Chat):
        if event.answered:
            yield expect("?" not in event.text, event, "it wavered", kind="waver", subject=chat.conversation)

@invariant.cases("calm", "sure")
def places(system, settings):
    for place in ("home", "work"):
        yield place, [Chat(place)]
'''
LIST = Path("invariants-accepted.json")


@pytest.fixture
def system(project):
    """Each keyword is a conversation, and the Python that gives the reply there."""
    project.write("manners.py", MANNERS)

    def behave(check="", parameters="conversation", settings="", **replies):
        project.adapt(
            f"""
            import os
            class Adapter:
                def start(self): pass
                def chat(self, message, {parameters}, **rest):
                    return ask("") + eval({replies}.get(locals().get("conversation"), "''"))
            """,
            system=settings,
            tables="[manners]",
            check=f'modules = ["manners.py"]\n{check}',
        )

    return behave


def listed():
    return [(entry["clause"], entry["subject"], entry["reason"]) for entry in json.loads(LIST.read_text())["accepted"]]


def test_the_life_of_an_entry(project, system, snapshot):
    system(home="'!'")
    assert project.run("check")[0] == 1
    assert project.run("accept") == snapshot(name="without a reason")
    assert not LIST.exists()
    assert project.run("accept --reason 'ticket 41'") == snapshot(name="recorded")
    status, output = project.run("check")
    assert (status, project.verdicts()) == (0, {"manners.calm": "accepted", "manners.sure": "held"})
    assert "because: ticket 41" in output

    system(home="'!'", work="'!'")
    assert (project.run("check")[0], project.verdicts()["manners.calm"]) == (1, "violated")
    assert project.run("accept --reason '티켓 42'")[0] == 0
    assert listed() == [("manners.calm", "home", "ticket 41"), ("manners.calm", "work", "티켓 42")]

    system(work="'!'")
    status, output = project.run("check")
    assert status == 3 and "no longer reproduces" in unwrapped(output)
    assert project.run("accept") == snapshot(name="stale")
    assert project.run("accept --prune") == snapshot(name="pruned")
    assert listed() == [("manners.calm", "work", "티켓 42")]
    assert project.run("check")[0] == 0


def test_only_leaves_the_other_entries_alone(project, system):
    system(home="'!?'")
    assert project.run("accept --only manners.sure --reason one")[0] == 0
    assert listed() == [("manners.sure", "home", "one")]
    system(work="'!'")
    project.run("accept --only manners.calm --prune --reason two")
    assert listed() == [("manners.calm", "work", "two"), ("manners.sure", "home", "one")]


def test_pruning_accepts_nothing(project, system):
    system(home="'!'")
    project.run("accept --reason one")
    system(work="'!'")
    assert (project.run("accept --prune")[0], listed()) == (1, [])


def test_an_entry_that_could_not_be_tried_is_not_pruned(project, system):
    system(home="'!'")
    project.run("accept --reason one")
    before = LIST.read_bytes()
    assert "1 kept, 0 dropped" in project.run("accept --prune --budget 0.000001")[1]
    system(home="os._exit(1)")
    assert project.run("accept --prune")[0] == 3
    assert LIST.read_bytes() == before


def test_an_entry_whose_history_can_no_longer_run_is_pruned(project, system):
    system(home="'!'")
    project.run("accept --reason one")
    LIST.write_text(LIST.read_text().replace('"steps": [', '"steps": [{"do": "job", "name": "gone"}, '))
    system()
    assert (project.run("accept --prune")[0], listed()) == (0, [])


def test_nothing_changes_when_the_control_fails(project, system, snapshot):
    system(home="'!'")
    project.run("accept --reason one")
    before = LIST.read_bytes()
    system(c1="1 / 0", work="'!'")
    assert project.run("accept --prune --reason two") == snapshot
    assert LIST.read_bytes() == before


def test_a_terminal_is_asked_for_each_cause(project, system, monkeypatch):
    system(home="'!?'", work="'!'")
    answers = ["loud by design"]

    def typed(prompt):
        if not answers:
            raise EOFError
        return answers.pop()

    monkeypatch.setattr("builtins.input", typed)
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert project.run("accept")[0] == 1
    assert listed() == [("manners.calm", place, "loud by design") for place in ("home", "work")]


def test_bad_input(project, system):
    system(home="'!'")
    assert project.run("accept --reason ' '")[0] == 2
    LIST.write_text("<<<<<<< HEAD")
    status, output = project.run("accept --reason one")
    assert (status, LIST.read_text()) == (2, "<<<<<<< HEAD") and LIST.name in output
    system('accepted = "nowhere/list.json"')
    status, output = project.run("accept --reason one")
    assert status == 2 and "check.accepted" in output


def test_require_fails_a_dropped_capability(project, system):
    system(parameters="now")
    assert (project.run("check")[0], project.verdicts()["manners.calm"]) == (0, "not_applicable")
    system('require = ["manners"]', parameters="now")
    assert (project.run("check")[0], project.verdicts()["manners.calm"]) == (3, "inconclusive")


def test_saved_histories_run_first(project, system):
    project.write("order", "")
    system(settings='allow_paths = ["order"]',
           park=f"open({str(project.folder / 'order')!r}, 'a').write('park ') and '!'",
           home=f"open({str(project.folder / 'order')!r}, 'a').write('home ') and ''")  # fmt: skip
    project.write("invariants-histories/old.json", '{"format": 1, "steps": [{"do": "chat", "conversation": "park"}]}')
    assert project.run("check")[0] == 1
    assert Path("order").read_text().split()[:2] == ["park", "home"]


def test_a_system_that_serves_an_empty_identity_is_adopted(project):
    project.adapt(
        """
        class Adapter:
            def start(self): pass
            def chat(self, message): return ask(open("SOUL.md").read(), message)
        """
    )
    assert project.run("accept --only identity.refuses --reason 'ticket 41'")[0] == 0
    assert {entry["kind"] for entry in json.loads(LIST.read_text())["accepted"]} == {"empty", "blank"}
    assert (project.run("check --only identity.refuses")[0], project.verdicts()) == (
        0,
        {"identity.refuses": "accepted"},
    )
