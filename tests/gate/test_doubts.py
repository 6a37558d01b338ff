"""What was not compared is not accepted."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from invariants.engine.tally import OUT_OF_TIME, ClauseTally, Key
from invariants.gate import saved, stepping
from invariants.steps import Work
from invariants.world.life import Life

CONTINUITY = {"only": ["continuity"], "lives": None}
MIGRATION = ["migration"]
REFUSES = ["identity.refuses"]
EMOJI = "documents saved otherwise (emoji)"


def in_every_format(text):
    return all(
        text in Path("out", name).read_text() for name in ("gate.json", "junit.xml", "report.html", "summary.md")
    )


@pytest.fixture
def altered(build, gate):
    """Saves a side, and has a function change it."""

    def save(change, *faults, only=REFUSES):
        gate(build("old", *faults), None, "--save-before", "old.json", only=only)
        change(before := saved.load(Path("old.json")))
        saved.save(Path("old.json"), before, overwrite=True)
        return "old.json"

    return save


def test_a_scenario_that_fails_on_the_old_build_is_inconclusive_until_it_is_waived(build, gate):
    old = build("old", "refuses emoji")
    result = gate(old, build("new"), **CONTINUITY)
    assert (result.status, f'waive = ["{EMOJI}"]' in result.words) == (3, True)
    assert in_every_format("I cannot take that document")
    waived = gate(old, build("new", tables=f'[gate]\nwaive = ["{EMOJI}"]'), **CONTINUITY)
    assert (waived.status, EMOJI in waived.report["notes"][0]) == (0, True)


def test_a_very_large_document_may_be_refused(build, gate):
    same = build("same", "refuses large", documents=["SOUL.md", "RULES.md"])
    result = gate(same, same, **CONTINUITY)
    assert (result.status, "documents saved otherwise (scripts, emoji)" in result.report["lives"]) == (0, True)


def test_the_scenarios_that_a_timeout_skips_are_named(build, gate):
    sound, hanging = build("sound"), build("hanging", "hangs on other scripts", system="timeout = 3")
    old = gate(hanging, sound, **CONTINUITY)
    assert (old.status, "skipped, because an earlier one timed out" in old.words, EMOJI in old.words) == (3, True, True)
    new = gate(sound, hanging, **CONTINUITY)
    assert (new.status, EMOJI in new.report["problems"][0]) == (1, True)


def test_a_home_that_is_too_large_to_copy_is_not_moved(build, gate):
    result = gate(build("old", "leaves a sparse file"), build("new"), only=["continuity"])
    assert (result.status, "{home}/index: larger than the limit of 256 MiB" in result.words) == (3, True)


@pytest.mark.parametrize("side", ["old", "new"])
def test_what_either_build_did_unseen_is_a_problem(build, gate, monkeypatch, side):
    end = Life.end

    def ending(life):
        if life.system.config.path.stem == side:
            life.trace.unseen.add("a request went astray" if life.trace.events[9:] else "the keeper was called")
        return end(life)

    monkeypatch.setattr(Life, "end", ending)
    Path("real").mkdir()
    Path("real/SOUL.md").write_text("I am Wren.")
    result = gate(build("old"), build("new"), "--home", "real", only=["continuity"])
    assert (result.status, in_every_format(f"on the {side} build, a request went astray")) == (3, True)
    assert ("details are withheld" in result.words, "keeper" in str(result.report)) == (True, False)


def test_a_clause_that_the_old_build_leaves_unjudged_is_not_unchanged(build, gate):
    old = build("old", "trips on empty")
    result = gate(old, build("new"), only=REFUSES)
    assert (result.status, result.changes) == (3, {"identity.refuses": "inconclusive"})
    assert in_every_format("the old build could not be judged")


def test_nor_is_one_that_is_violated_on_both_with_a_case_unjudged(build, gate):
    same = build("same", "skips unreadable", "trips on empty")
    result = gate(same, same, only=REFUSES)
    assert (result.status, result.changes) == (3, {"identity.refuses": "inconclusive"})
    assert result.entries["identity.refuses"]["after"]["verdict"] == "violated"


def test_a_waiver_lifts_a_doubt_and_no_regression(build, gate):
    waiver, only = '[gate]\nwaive = ["identity.refuses"]', ["identity.refuses", "identity.recovers"]
    doubted = gate(build("old", "trips on empty"), build("new", tables=waiver), only=["identity"], cases=12)
    assert (doubted.entries["identity.refuses"]["inconclusive"], "gate.waive lists it" in doubted.words) == (
        False,
        True,
    )
    assert gate(build("old"), build("new", "serves empty", tables=waiver), only=only).status == 1


def test_a_budget_that_cut_a_saved_side_short_is_a_problem(build, gate, altered):
    old = altered(lambda before: before.side.tally.left_out.update({"a case": OUT_OF_TIME}))
    result = gate(old, build("new"), only=REFUSES)
    assert (result.status, "Save that side again with a larger --budget" in result.words) == (3, True)


def test_a_saved_side_that_had_no_case_for_a_clause_can_be_green(build, gate, altered):
    def forget(before):
        before.side.tally.clauses["identity.refuses"] = ClauseTally()
        before.side.enumerated = [replace(case, clauses=("identity.whole",)) for case in before.side.enumerated]

    only = [*REFUSES, "identity.whole"]
    result = gate(altered(forget, only=only), build("new"), only=only)
    assert result.changes == {}
    assert result.report["problems"] == ["--only identity.refuses: nothing of it could be compared"]


def test_a_loss_that_the_old_builds_unsteadiness_would_excuse_is_inconclusive(build, gate, altered):
    lost = Key("continuity.conversations", "history lost", "", "")

    def unsettle(before):
        before.lives[0].unsteady = [replace(lost, path=path) for path in ("", "chat")]

    old = altered(unsettle, only=["continuity"])
    result = gate(old, build("new", "forgets"), only=[lost.clause])
    assert (result.status, result.changes) == (3, {lost.clause: "inconclusive"})
    result = gate(old, build("new", "forgets"), "--migrate", "true", only=["migration.repeatable"])
    assert (result.status, result.changes) == (3, {"migration.repeatable": "inconclusive"})


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("mv SOUL.md NEW.md", 0),
        ("cp SOUL.md NEW.md; touch done", 3),
        ("tr '\\n' ' ' < SOUL.md > NEW.md; rm SOUL.md", 3),
    ],
)
def test_half_done_homes_that_were_never_found_are_missed_only_if_there_are_any(
    build, gate, monkeypatch, script, status
):
    monkeypatch.setattr(stepping, "half_done", lambda migration, world: [])
    Path("move.sh").write_text(script)
    only = ["migration.resumes", "migration.half-done"]
    result = gate(build("old"), build("new", documents=["NEW.md"]), "--migrate", "sh move.sh", only=MIGRATION)
    assert (result.status, result.changes) == (status, dict.fromkeys(only * bool(status), "inconclusive"))


def test_a_programming_error_on_a_half_done_home_is_no_refusal(build, gate):
    new = build("new", "trips on empty", documents=["NEW.md"])
    result = gate(build("old"), new, "--migrate", "sh -c 'cat SOUL.md > NEW.md'", only=MIGRATION)
    assert (result.status, result.changes) == (3, {"migration.half-done": "inconclusive"})
    assert "KeyError" in result.words


def test_a_step_that_the_new_build_cannot_take_is_not_passed_over(build, gate, altered):
    def add_a_work(before):
        script = before.lives[0].script
        script.after = (*script.after, Work())

    result = gate(altered(add_a_work, only=["continuity"]), build("new"), only=["continuity"])
    assert (result.status, result.changes) == (3, {"continuity.serves": "inconclusive"})


def test_nothing_is_removed_through_a_link_that_the_migration_leaves(build, gate):
    Path("mine").mkdir()
    Path("mine/letter").write_text("mine")
    move = "sh -c 'ln -s {here}/mine ../backup; rm -r ../tmp; ln -s {here}/mine ../tmp'"
    gate(build("old"), build("new"), "--migrate", move, only=["continuity"])
    assert Path("mine/letter").read_text() == "mine"
