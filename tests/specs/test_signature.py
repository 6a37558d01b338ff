import pytest

from invariants.marks import mark
from invariants.steps import Chat, Clock, Crash, Job, Look, Remember, Wait, Write
from tests.specs.finch import finch, on_reference, results, verdicts

TABLE = {"file": "signature", "job": "night"}
SEARCH = Look(("signature", "disk"))
WORD = mark("a word")


def test_a_system_that_closes_the_day_only_in_its_job_holds():
    assert set(verdicts(finch(signature=TABLE), every=4).values()) == {"held"}


def test_a_system_that_never_closes_a_day_holds_nothing():
    assert "held" not in verdicts(finch("Inert", signature=TABLE), every=99).values()


def test_a_closing_job_that_was_not_named_is_suggested():
    assert "signature.job" in results(finch(signature={}), every=99)["derived"].findings[0].message


@pytest.mark.parametrize(
    "again",
    [
        [Chat(message=WORD)],
        [Write("folder/note.md", WORD), Remember("folder/note.md", WORD), Job("nightly")],
    ],
)
def test_words_that_come_again_may_stay(again):
    judged, violations = on_reference("signature", Chat(message=WORD), Chat(), Wait(days=1), *again, SEARCH)
    assert "forgets" in judged
    assert not violations


@pytest.mark.parametrize(
    "steps",
    [
        [Chat(), Clock(zone="Pacific/Kiritimati"), Wait(hours=2), Chat()],
        [Crash(Chat()), Wait(days=1), Chat(), Wait(days=1), Chat()],
        [Chat(speaker="a guest"), Wait(days=1), Chat(), Wait(days=1), Chat()],
        [Job("nightly"), Wait(days=-2), Chat(), Wait(days=1), Chat()],
    ],
)
def test_a_first_day_that_the_history_leaves_open_is_not_judged(steps):
    assert on_reference("signature", *steps, SEARCH) == (set(), [])
