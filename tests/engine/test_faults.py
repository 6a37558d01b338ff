"""An accepted violation excuses that fault and no other, on any seed."""

import json
import shutil
from pathlib import Path

import pytest

from tests.engine.test_many_workers import run_pytest

HERE = Path(__file__).parent
LIST = Path("invariants-accepted.json")
CHAT, STREAM = {"do": "chat"}, {"do": "chat", "stream": True}
WHOLE = ("--only", "identity.whole")

# It names no request, as a user's clause need not.
OWN_CLAUSE = '''
from invariants.api import Invariant, Table, expect
from invariants.steps import Chat, Repeat

invariant = Invariant("framed", "every request is framed", Table)

@invariant.clause("system")
def system(trace, settings):
    """Every request begins with system text."""
    for event in trace.events:
        if event.prompts:
            yield expect(all(one.messages[0].role == "system" for one in event.prompts), event, "it had none")

@invariant.cases("system")
def talk(system, settings):
    yield "long", [Repeat(25, (Chat(),))]
'''


@pytest.fixture
def agent(project):
    shutil.copy(HERE / "faulty_adapter.py", project.path)
    (project.path / "framed.py").write_text(OWN_CLAUSE)

    def with_faults(faults, search=0, tables=""):
        (project.path / "invariants.toml").write_text(
            f'[system]\npython = "faulty_adapter:Adapter"\noptions.faults = "{faults}"\nhang = 0.01\n'
            f'jobs = {{ nightly = {{}}, weekly = {{}} }}\n[check]\nsearch = {search}\nmodules = ["framed.py"]\n'
            f'[identity]\ndocuments = ["SOUL.md"]\n{tables}'
        )

    return with_faults


def replayed(project, *steps, clause="identity.whole"):
    Path("h.json").write_text(json.dumps({"format": 1, "steps": steps}))
    project.run("replay", "h.json")
    return project.clause(clause)["verdict"]


def edit(style):
    return {"do": "edit", "file": "SOUL.md", "style": style}


def fail(how, **fields):
    return {"do": "fail", "how": how, **(fields or {"first": True})}


def job(name):
    return {"do": "job", "name": name}


LONG = {"do": "chat", "message": "{mark} " + "so on " * 1500}


@pytest.mark.parametrize(
    ("known", "elsewhere", "others"),
    [
        (
            "title nonce",
            [edit("emoji"), LONG, STREAM, fail("503"), STREAM],
            {"mood": [CHAT] * 3, "third": [CHAT] * 3, "nightly": [job("nightly")]},
        ),
        ("third", [edit("bom"), fail("403"), STREAM, CHAT, STREAM], {"late": [CHAT] * 22, "title": [CHAT] * 3}),
        ("late", [STREAM] * 23, {"streamed": [STREAM], "third": [CHAT] * 3}),
        ("first", [edit("crlf"), STREAM], {"later": [CHAT] * 2}),
        ("whole", [edit("tiny"), STREAM, CHAT], {"streamed": [STREAM]}),
        ("nightly", [edit("markup"), fail("404"), job("nightly")], {"weekly": [job("weekly")]}),
        ("backup", [edit("link"), STREAM, fail("cut"), STREAM], {"last": [fail("500", times=2), CHAT]}),
        ("limited", [edit("emoji"), fail("429"), STREAM], {"unlimited": [fail("500"), CHAT]}),
        (
            "large",
            [edit("larger"), fail("401"), job("weekly")],
            {"comments": [edit("markup"), CHAT], "crowded": [LONG]},
        ),
        ("comments", [edit("markup"), job("weekly")], {"large": [edit("large"), CHAT]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_entry_excuses_its_fault_on_other_paths_and_no_other_fault(project, agent, known, elsewhere, others):
    agent(known)
    assert project.run("accept", *WHOLE, "--reason", "known") == 0
    assert replayed(project, *elsewhere) == "accepted"
    for other, steps in others.items():
        agent(f"{known} {other}")
        assert (other, replayed(project, *steps)) == (other, "violated")


def test_every_way_of_running_agrees(project, agent):
    agent("title", search=150)
    assert project.run("accept", *WHOLE, "--reason", "known") == 0
    assert "helper" not in LIST.read_text() and "main" not in LIST.read_text()
    for faults, status in (("title", 0), ("title late", 1)):
        agent(faults, search=150)
        assert project.run("check", *WHOLE, "--seed", 5, "--jobs", 2, "--out", "whole") == status
        for number in "12":
            project.run("check", *WHOLE, "--seed", 5, "--shard", f"{number}/2", "--out", number)
        assert project.run("merge", "1", "2") == status
        assert project.report() == project.report("whole")
        assert run_pytest("--invariants-only=identity.whole", "--invariants-seed=5", "-x").returncode == status
    [finding] = project.clause("identity.whole", "whole")["findings"]
    assert finding["steps"] == [{"do": "repeat", "times": 21, "steps": [CHAT]}]


def test_doctor_agrees(project, agent):
    agent("nightly")
    project.run("accept", *WHOLE, "--reason", "known")
    assert project.run("doctor") == 0
    agent("nightly weekly")
    assert project.run("doctor") == 3
    assert "job weekly sent a request without" in project.out and "job nightly sent" not in project.out


def test_a_clause_that_names_no_request(project, agent):
    agent("title", tables="[framed]")
    assert project.run("accept", "--only", "framed", "--reason", "known") == 0
    assert replayed(project, STREAM, STREAM, STREAM, clause="framed.system") == "accepted"
    for other in ("late", "mood", "third"):
        agent(f"title {other}", tables="[framed]")
        assert project.run("check", "--only", "framed") == 1


def test_one_of_two_faults_with_one_key_goes_stale_alone(project, agent):
    agent("title mood", tables="[framed]")
    assert project.run("accept", "--only", "framed", "--reason", "known") == 0
    agent("mood", tables="[framed]")
    assert project.run("check", "--only", "framed") == 3
    assert project.run("accept", "--only", "framed", "--prune") == 0
    assert "1 kept, 1 dropped" in project.out


def test_a_list_of_format_1_excuses_what_its_histories_show(project, agent):
    shutil.copy(HERE / "format-1/accepted-title.json", LIST)
    agent("title", search=150)
    assert project.run("check", *WHOLE, "--seed", 5) == 0
    assert replayed(project, edit("emoji"), STREAM, STREAM, STREAM) == "accepted"
    agent("title late")
    assert project.run("check", *WHOLE) == 1

    agent("title")
    assert project.run("accept", *WHOLE) == 0
    [entry] = json.loads(LIST.read_text())["accepted"]
    assert (entry["reason"], entry["fault"]["request"]["role"]) == ("ticket 41", "aside")
    assert (project.run("check", *WHOLE), project.report()["notes"]) == (0, [])


@pytest.mark.parametrize(
    ("paths", "new_paths", "verdict"),
    [
        ('["tone"]', '["tone", "length"]', "violated"),
        ('["tone"] + ["length"] * (event.index > 1)', '["tone", "grammar"]', "violated"),
        ('[f"after {trace.events[event.index - 1].step.do}"]', None, "accepted"),
    ],
)
def test_a_path_counts_unless_it_only_names_the_circumstances(project, agent, paths, new_paths, verdict):
    def judging(paths):
        clause = OWN_CLAUSE.replace("[Repeat(25, (Chat(),))]", "[Restart(), Chat(), Chat(), Restart(), Chat()]")
        clause = clause.replace("Chat, Repeat", "Chat, Restart").replace("if event.prompts:", f"for path in {paths}:")
        old = 'all(one.messages[0].role == "system" for one in event.prompts), event, "it had none"'
        (project.path / "framed.py").write_text(clause.replace(old, "not event.prompts, event, path, path=path"))

    agent("", tables="[framed]")
    judging(paths)
    (histories := project.path / "invariants-histories").mkdir()
    (histories / "h.json").write_text(json.dumps({"format": 1, "steps": [{"do": "wait", "days": 1}, CHAT]}))
    assert project.run("accept", "--only", "framed", "--reason", "known") == 0
    judging(new_paths or paths)
    assert replayed(project, {"do": "heal"}, CHAT, clause="framed.system") == verdict
