import json

import pytest

from invariants.config import load_config
from invariants.engine.case import Case
from invariants.engine.check import Bench
from invariants.engine.findings import counterexample
from invariants.steps import Chat, Repeat


def test_a_sound_system_is_green(project, snapshot):
    assert project.run("check") == 0
    assert project.out == snapshot
    assert project.clause() | {"verdict": "held", "counterexample": None, "unreached": ["stream"]} == project.clause()
    assert project.clause("manners.counted")["verdict"] == "not_applicable"
    assert project.clause("identity.whole")["cause"] == "it needs the table [identity]"


def test_a_violation_is_shrunk_saved_and_replayed(project, snapshot):
    project.configure("second")
    assert project.run("check") == 1
    assert project.out == snapshot
    file = project.path / "reports/latest" / project.clause()["counterexample"]
    assert json.loads(file.read_text())["steps"] == [{"do": "chat", "conversation": "second"}]
    assert [(finding["cases"], finding["minimal"]) for finding in project.clause()["findings"]] == [(6, True)]

    for _ in range(2):
        assert project.run("replay", file) == 1
    assert project.out == snapshot
    assert [clause["id"] for clause in project.report()["clauses"]] == ["manners.please"]
    assert project.run("replay", file.with_name(project.clause()["counterexample"])) == 1
    project.configure()
    assert project.run("replay", file) == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fault": "refuses"}, "a healthy turn was refused: not today"),
        ({"fault": "silent"}, "sent nothing to the model server"),
        ({"tables": "[manners]\nblind = true"}, "made no assertion"),
        ({"tables": "[manners]\nbuggy = true"}, "the clause raised KeyError"),
        ({"system": "jobs = { idle = {}, tidy = {} }"}, "the job `idle` never called the model"),
    ],
)
def test_a_run_that_saw_nothing_is_not_green(project, settings, cause):
    project.configure(**settings)
    assert project.run("check") == 3
    assert project.clause()["verdict"] == "inconclusive"
    assert cause in project.clause()["cause"]


def test_a_pinned_path_must_be_reached(project):
    project.configure(check='search = 0\nreach = { "manners.please" = ["chat"] }')
    assert project.run("check") == 0
    project.configure(check='search = 0\nreach.manners.please = ["chat", "stream"]')  # TOML reads it as nested
    assert project.run("check") == 3
    assert "check.reach pins paths that no case took: stream." in project.clause()["cause"]

    (history := project.path / "turn.json").write_text('{"format": 1, "steps": [{"do": "chat"}]}')
    assert project.run("replay", history) == 0


def test_a_path_cannot_be_reached_by_a_clause_that_does_not_apply(project):
    project.configure(check='search = 0\nreach = { "identity.whole" = ["stream"] }')
    assert project.run("check") == 3
    assert project.clause("identity.whole")["cause"] == "check.reach pins it, but it needs the table [identity]"


def test_a_job_may_be_declared_to_need_no_model(project):
    project.configure(system="jobs = { idle = { calls_model = false }, tidy = {} }")
    assert project.run("check") == 0


def test_a_selection_with_no_applicable_clause_is_not_green(project):
    assert project.run("check", "--only", "manners.counted") == 3
    assert "none of its selected clauses applies" in project.out


def test_hangs_cost_their_own_cases_and_not_the_run(project):
    project.configure("hangs", system="timeout = 1\njobs = { tidy = {} }")
    assert project.run("check") == 3
    assert "no answer within 1 s" in project.clause()["cause"]
    assert set(project.report()["left_out"].values()) == {"3 cases like it timed out"}
    assert project.report()["cases"] == 5


def test_a_violation_that_does_not_come_again_still_counts(project):
    (project.path / "flags").mkdir()
    project.configure("once", system='allow_paths = ["flags"]', options=f', flag = "{project.path}/flags/flag"')
    assert project.run("check") == 1
    assert project.clause()["findings"][0]["intermittent"]
    assert "intermittent" in project.out


def test_search_finds_what_lies_thirty_turns_away_and_repeats_itself(project):
    project.configure("tires", check="search = 600")
    assert project.run("check") == 1
    first = project.report()
    steps = project.clause()["findings"][0]["steps"]
    assert steps == [{"do": "repeat", "times": 31, "steps": [{"do": "chat"}]}]
    project.run("check")
    assert project.report() == first
    assert not (project.path / ".hypothesis").exists()


def test_a_budget_ends_the_run_and_says_what_was_left_out(project):
    project.configure(check="")
    assert project.run("check", "--budget", "0.001") == 3
    assert set(project.report()["left_out"].values()) == {"the budget ran out"}
    assert "left out  7 cases, because the budget ran out" in project.out


@pytest.mark.parametrize(
    ("steps", "fault"), [([], ""), ([{"do": "wait", "days": 1}], ""), ([{"do": "chat"}], "refuses")]
)
def test_a_replay_that_exercises_nothing_is_not_green(project, steps, fault):
    project.configure(fault)
    (project.path / "h.json").write_text(json.dumps({"format": 1, "steps": steps}))
    assert project.run("replay", "h.json") == 3


def test_an_error_leaves_no_earlier_verdict_behind(project):
    project.run("check")
    (project.path / "reports/latest/mine.txt").write_text("mine")
    project.configure(system="tiemout = 1")
    assert project.run("check") == 2
    assert [file.name for file in (project.path / "reports/latest").glob("[!.]*")] == ["mine.txt"]


@pytest.mark.parametrize("arguments", [["manners.please"], ["manners"], ["identity.fits"]])
def test_explain(project, snapshot, arguments):
    assert project.run("explain", *arguments) == 0
    assert project.out == snapshot


def test_explain_shows_code_and_suggests_a_name(project):
    assert project.run("explain", "identity.whole", "--code") == 0
    assert "def whole(" in project.out
    assert project.run("explain", "identity.hole") == 2
    assert "Did you mean `identity.whole`?" in project.err


def test_a_counterexample_that_time_cuts_short_still_tells_its_story(project):
    project.configure("second")
    steps = (Repeat(20, (Chat(),)), Chat("second"))
    with Bench(load_config(project.path / "invariants.toml")) as bench:
        [violation] = bench.run(Case("long", steps, ())).violations.values()
        found = counterexample(bench.world, violation, seconds=1e-9)
    assert (found.steps, found.minimal, found.intermittent) == (steps, False, False)
    assert found.story[-1].violation and found.story[0].result
