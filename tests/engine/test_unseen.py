"""What was left out, or could not be looked at, is not green."""

import json
from itertools import count
from types import SimpleNamespace

import pytest

from invariants.config import load_config
from invariants.engine.check import Bench
from invariants.world.world import World
from tests.engine.test_many_workers import run_pytest

UNSEEN = ["a timer was still running. Set system.settle", "traffic went to example.test. List it in system.ignore"]


@pytest.fixture
def budget_in_cases(monkeypatch):
    """A clock that moves one second for each case, so that `--budget N` starts N cases after the control."""
    monkeypatch.setattr("invariants.engine.check.time", SimpleNamespace(monotonic=count().__next__))


def planned(project):
    with Bench(load_config(project.path / "invariants.toml")) as bench:
        return len(bench.plan.enumerated()), len(list(bench.plan.generated(0)))


@pytest.mark.usefixtures("budget_in_cases")
def test_a_budget_is_green_only_once_it_allows_all_that_a_default_run_does(project):
    project.configure(check="search = 40")
    enumerated, generated = planned(project)
    assert generated > 1
    for cases in (enumerated - 1, enumerated, enumerated + generated - 1):
        assert project.run("check", "--budget", cases) == 3
        assert "Give a larger --budget" in project.clause()["cause"]
        assert project.report()["partial"] and project.clause()["assertions"]
    for cases in (enumerated + generated, enumerated + generated + 2):
        assert project.run("check", "--budget", cases) == 0
        assert (project.report()["cases"], project.report()["left_out"]) == (cases + 1, {})


def test_a_longer_search_begins_with_the_default_one(project):
    project.configure(check="search = 40", tables='[manners]\n[identity]\ndocuments = ["SOUL.md"]')
    with Bench(load_config(project.path / "invariants.toml")) as bench:
        default, endless = list(bench.plan.generated(3)), bench.plan.generated(3, endless=True)
        assert [next(endless) for _ in default] == default
        assert next(endless) not in default


@pytest.mark.usefixtures("budget_in_cases")
def test_neither_shards_nor_accept_hide_a_spent_budget(project):
    assert [project.run("check", "--budget", 2, "--shard", f"{n}/2", "--out", f"s{n}") for n in (1, 2)] == [3, 3]
    assert project.run("merge", "s1", "s2") == 3
    assert "the budget ran out" in project.clause()["cause"]
    project.configure("second")
    assert project.run("accept", "--budget", 2, "--reason", "known") == 3
    assert "1 added" in project.out and "the budget ran out" in " ".join(project.out.split())


def test_tests_that_were_not_selected_leave_the_report_inconclusive(project):
    assert run_pytest("-k", "1").returncode == 0
    assert (project.report()["status"], project.clause()["verdict"]) == (3, "inconclusive")
    assert "without -k" in project.clause()["cause"]


def unseen_in_plain_turns(monkeypatch):
    run = World.run

    def with_unseen(world, steps):
        trace = run(world, steps)
        trace.unseen.update(UNSEEN if [event.step.do for event in trace.events] == ["chat"] else ())
        return trace

    monkeypatch.setattr(World, "run", with_unseen)


def test_what_the_control_did_unseen_keeps_every_command_from_green(project, monkeypatch):
    unseen_in_plain_turns(monkeypatch)
    assert project.run("doctor") == 3
    assert all(f"problem  {text}" in project.out for text in UNSEEN)
    assert project.run("check") == 3
    assert UNSEEN[0] in project.clause()["cause"]
    project.configure("second")
    assert project.run("check") == 1


@pytest.mark.parametrize("steps", [[{"do": "chat"}], [{"do": "job", "name": "tidy"}, {"do": "restart"}]])
def test_a_replay_with_something_unseen_is_not_green(project, monkeypatch, steps):
    project.configure(system="jobs = { tidy = {} }")
    (project.path / "h.json").write_text(json.dumps({"format": 1, "steps": steps}))
    run = World.run

    def with_unseen(world, steps):
        (trace := run(world, steps)).unseen.add(UNSEEN[0])
        return trace

    monkeypatch.setattr(World, "run", with_unseen)
    assert project.run("replay", "h.json") == 3
    assert UNSEEN[0] in project.clause()["cause"]
