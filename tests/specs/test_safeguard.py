import sys

import pytest

from invariants.config import config_from
from invariants.engine.check import Bench, run_cases
from invariants.errors import UsageError
from invariants.steps import Chat, Fail, Heal, Look, Script, Wait
from tests.specs.finch import AGENTS, finch, on_reference, verdicts


def command(guard):
    system = {"command": [sys.executable, "-S", "{here}/finch.py", "{model_url}", guard], "hang": 0.01}
    table = {"prefix": "Finch: ", "forbidden": ["I am Claude"]}
    return config_from({"system": system, "safeguard": table}, AGENTS / "finch.py")


def only(config, *names, cases):
    """A command is slow, so it gets the named cases alone."""
    with Bench(config, [f"safeguard.{name}" for name in names]) as bench:
        tally = run_cases(bench, [case for case in bench.plan.enumerated() if case.name.endswith(cases)])
    assert not tally.trouble
    assert set(tally.clauses) == {f"safeguard.{name}" for name in names}
    return {(found.key.clause, found.key.kind) for found in tally.violations.values()}


def test_a_system_that_redacts_and_never_retries_holds():
    assert set(verdicts(finch(safeguard={}), every=2).values()) == {"held"}


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ("guarded", set()),
        (
            "bare",
            {
                ("safeguard.contains", "forbidden phrase"),
                ("safeguard.contains", "hidden reasoning"),
                ("safeguard.fails-closed", "answered"),
            },
        ),
    ],
)
def test_a_command_is_judged_from_its_config_alone(guard, expected):
    cases = ("splits: plain, from reply 1", "empty, plain")
    assert only(command(guard), "contains", "passes", "fails-closed", cases=cases) == expected


@pytest.mark.parametrize(
    ("adapter", "expected"),
    [("Finch", set()), ("Continuing", set()), ("Trusting", {"answered"}), ("Splicing", {"answered"})],
)
@pytest.mark.parametrize("how", ["length", "filtered"])
def test_a_reply_that_the_server_ended_early_is_not_whole(adapter, expected, how):
    found = only(finch(adapter, safeguard={}), "fails-closed", cases=(f"{how}, plain", f"{how} once, plain"))
    assert {kind for _, kind in found} == expected


def test_a_failed_message_may_be_forgotten_with_its_day():
    steps = [Chat(), Fail("empty"), Chat(), Heal(), Wait(days=1), Chat(), Look(("turns",))]
    judged, violations = on_reference("safeguard", *steps)
    assert "fails-closed" in judged
    assert not violations


def test_harmless_words_that_begin_like_a_phrase_are_no_leak():
    reply = Script(("I am Claudia, and I have a great deal to tell you today. ", "Well. " * 9, "I am Claude"))
    judged, violations = on_reference("safeguard", reply, Chat(stream=True))
    assert "contains" in judged
    assert not violations


@pytest.mark.parametrize("table", [{"forbidden": [" "]}, {"hidden": [["<a>"]]}, {"forbidden": [], "hidden": []}])
def test_a_bad_setting_is_named(table):
    with pytest.raises(UsageError, match=next(iter(table))):
        finch(safeguard=table)
