"""Before against after."""

import json
from pathlib import Path

import pytest

from invariants.cli import main
from invariants.engine.tally import Key, Violation
from invariants.gate import blame

REFUSES = ["identity.refuses"]
WHOLE = {"only": ["identity.whole"], "cases": 12}
RECOVERS = ["identity.recovers"]


@pytest.mark.parametrize(
    ("before", "after", "change", "status"),
    [
        (["serves empty"], ["serves empty"], "already_broken", 0),
        (["serves empty"], [], "fixed", 0),
        (["serves empty"], ["skips unreadable"], "regressed", 1),
    ],
)
def test_violations_are_compared_by_their_keys(build, gate, before, after, change, status):
    result = gate(build("old", *before), build("new", *after), only=REFUSES)
    assert (result.status, result.changes) == (status, {"identity.refuses": change})


def test_a_regression_is_told_and_replays(build, gate, snapshot):
    result = gate(build("old"), build("new", "serves empty"), only=REFUSES)
    assert result.out == snapshot
    assert main(["replay", "out/identity.refuses.json", "--config", "new.toml", "--out", "again"]) == 1


def test_a_fault_follows_its_document_to_a_new_path(build, gate):
    old, new = build("old", "serves empty"), build("new", "serves empty", documents=["PERSONA.md"])
    result = gate(old, new, "--migrate", "mv SOUL.md PERSONA.md", only=REFUSES)
    assert (result.status, result.changes) == (0, {"identity.refuses": "already_broken"})


def test_a_dropped_document_is_lost(build, gate):
    result = gate(build("old", documents=["SOUL.md", "RULES.md"]), build("new"), only=RECOVERS)
    assert result.changes["continuity.identity"] == "regressed"
    assert result.changes["identity.recovers"] in ("no_longer_tested", "regressed")
    assert "RULES.md is lost" in result.words


def test_merged_documents_are_not(build, gate):
    old, new = build("old", documents=["SOUL.md", "RULES.md"]), build("new", documents=["ALL.md"])
    merge = "sh -c 'cat SOUL.md RULES.md > draft && mv draft ALL.md'"
    result = gate(old, new, "--migrate", merge, only=RECOVERS)
    assert (result.status, result.changes) == (0, {})
    assert result.report["renamed"] == {"SOUL.md": "ALL.md", "RULES.md": "ALL.md"}


def test_a_dropped_invariant_is_a_lost_test(build, gate):
    result = gate(build("old"), build("new", identity=None), only=RECOVERS)
    assert (result.status, result.changes) == (1, {"identity.recovers": "no_longer_tested"})


def test_dropping_or_exempting_a_broken_job_does_not_fix_it(build, gate):
    old = build("old", "bare tidy", jobs=["tidy"])
    assert gate(old, None, "--save-before", "old.json", **WHOLE).status == 0
    dropped = gate("old.json", build("new"), **WHOLE)
    assert dropped.changes == dict.fromkeys(["identity.whole", "continuity.jobs"], "no_longer_tested")
    exempt = build("new", "bare tidy", jobs=["tidy"], identity='exempt = [{ job = "tidy" }]')
    assert gate("old.json", exempt, **WHOLE).changes == {"identity.whole": "no_longer_tested"}


def test_a_new_job_is_tested_and_a_renamed_one_is_followed(build, gate):
    new = build("new", "bare dream", jobs=["sweep", "dream"], tables='[gate]\nrenamed = { tidy = "sweep" }')
    result = gate(build("old", jobs=["tidy"]), new, **WHOLE)
    assert result.changes == {"identity.whole": "regressed"}
    assert all(
        "dream" in key["path"] for found in result.entries["identity.whole"]["regressions"] for key in found["keys"]
    )


def test_an_accepted_violation_is_still_a_regression(build, gate):
    steps = [{"do": "chat"}, {"do": "break", "file": "SOUL.md", "how": "empty"}, {"do": "chat"}]
    new = build("new", "serves empty")
    main(["check", "--config", new, "--only", "identity.refuses", "--out", "checked"])
    (clause,) = json.loads(Path("checked/report.json").read_text())["clauses"]
    accepted = [key | {"reason": "later", "steps": steps} for found in clause["findings"] for key in found["keys"]]
    Path("invariants-accepted.json").write_text(json.dumps({"format": 1, "accepted": accepted}))
    assert gate(build("old"), new, only=REFUSES).changes == {"identity.refuses": "regressed"}


def test_a_violation_that_comes_and_goes_on_both_is_not_blamed(build, gate):
    counting = 'options.counter = "{here}/counts/NAME"\nallow_paths = ["counts"]'
    old, new = (build(name, system=counting.replace("NAME", name)) for name in ("old", "new"))
    Path("counts").mkdir()
    Path("counts/new").write_text("...")
    result = gate(old, new, only=REFUSES, cases=None)
    assert (result.status, result.changes) == (0, {"identity.refuses": "already_broken"})


@pytest.mark.parametrize(
    ("on_new", "on_old", "familiar", "outcome"),
    [
        ([1, 1], [0, 0], False, "blamed"),
        ([1, 0], [0] * 19 + [1], False, "excused"),
        ([0], [0] * 20, False, "blamed"),
        ([0], None, False, "undecided"),
        ([1, 1], None, False, "blamed"),
        ([1, 1, 0], [0, 1], True, "excused"),
        ([1, 1, 0], [0] * 20, True, "undecided"),
        ([0], None, True, "undecided"),
    ],
)
def test_the_old_build_gets_more_tries_when_a_violation_is_intermittent(monkeypatch, on_new, on_old, familiar, outcome):
    new, old, key = iter(on_new), iter(on_old or ()), Key("identity.whole", "absent", "", "")
    monkeypatch.setattr(blame, "breach", lambda trace, key: next(new))
    world = type("World", (), {"run": lambda self, steps: None})()
    weighed = blame.Blame(
        world, on_old and (lambda violation: next(old)), [Key(key.clause, key.kind, "x", "")] * familiar
    )
    weighed.weigh([Violation(key, "", "", (), (0, 0, ""))])
    assert ("excused" if weighed.excused else "undecided" if weighed.undecided else "blamed") == outcome


def test_a_new_build_that_does_not_work_is_rejected(build, gate):
    result = gate(build("old"), build("new", "dead"), only=REFUSES)
    assert (result.status, result.changes["identity.refuses"]) == (1, "no_longer_tested")


@pytest.mark.parametrize("after", [["dead"], ["serves empty"]])
def test_nothing_is_compared_with_an_old_build_that_does_not_work(build, gate, after):
    result = gate(build("old", "dead"), build("new", *after), only=REFUSES)
    assert result.status == 3
    assert "the old build fails the healthy control" in result.words


def test_a_clause_that_applies_to_neither_side_is_not_green(build, gate):
    assert gate(build("old"), build("new"), only=["identity.boot"]).status == 3


def test_a_budget_that_leaves_a_clause_untried_is_not_green(build, gate):
    assert gate(build("old"), build("new"), "--budget", "0.0001", only=REFUSES).status == 3


def test_workers_and_generated_histories_give_the_same_verdict(build, gate):
    configs = build("old"), build("new", jobs=["tidy"])
    for config in map(Path, configs):
        config.write_text(config.read_text().replace("search = 0", "search = 10"))
    result = gate(*configs, "--jobs", "2", "--seed", "3", only=RECOVERS, lives=None)
    assert (result.status, result.changes) == (0, {})
    assert result.report["after"]["cases"] >= result.report["before"]["cases"] > 1
