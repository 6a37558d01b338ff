"""A verdict shows what the config asked less of, and what it gave no way to test."""

import json

import pytest

from invariants.cli import main
from invariants.config import load_config, reference_config
from invariants.engine.check import Bench
from tests.specs.diarist.run import diarist
from tests.specs.finch import AGENTS, finch, results

DIARIST = AGENTS.with_name("diarist")
FINCH = 'python = "finch:{}"\nhang = 0.01'
KEEPER = 'python = "diarist:Diarist"\nfolder = "notes"\njobs.nightly = {{}}\noptions.{} = true'
SOON = "[adaptation]\ndays = 3\nturns = 7"


@pytest.fixture
def check(tmp_path, capsys):
    for source in (AGENTS / "finch.py", DIARIST / "diarist.py"):
        source.copy_into(tmp_path)

    def check(system, table, clause):
        config, out = tmp_path / "invariants.toml", tmp_path / "out"
        config.write_text(f"[system]\n{system}\n[check]\nsearch = 0\n{table}\n")
        capsys.readouterr()
        status = main(["check", "--config", str(config), "--only", clause, "--jobs", "1", "--out", str(out)])
        [result] = json.loads((out / "report.json").read_text())["clauses"]
        pages = [(out / name).read_text() for name in ("report.html", "junit.xml", "summary.md")]
        return (status, result["verdict"], result["relaxed"]), [capsys.readouterr().out, *pages]

    return check


@pytest.mark.parametrize(
    ("system", "table", "line", "clause", "setting"),
    [
        (KEEPER.format("trusting"), "[memory]", "tells_unmounted = false", "memory.fails-closed", "tells_unmounted"),
        (KEEPER.format("forgetful"), "[weave]", "unanswered = false", "weave.true-counts", "counts_outages"),
        (KEEPER.format("patient"), SOON, "overnight = true", "adaptation.granted", "overnight"),
        (FINCH.format("Trusting"), "[safeguard]", "finish_reason = false", "safeguard.fails-closed", "finish_reason"),
    ],
    ids=["memory", "weave", "adaptation", "safeguard"],
)
def test_what_the_default_catches_holds_once_relaxed_and_says_so(check, system, table, line, clause, setting):
    assert check(system, table, clause)[0] == (1, "violated", [])
    result, pages = check(system, f"{table}\n{line}", clause)
    name = f"{clause.partition('.')[0]}.{setting}"
    assert result == (0, "held", [name])
    assert [f"relaxed by: {name}" in page.replace("\\", "") for page in pages] == [True] * 4


def relaxed(config):
    with Bench(config) as bench:
        return {clause.id: clause.relaxed for clause in bench.plan.scope().clauses if clause.relaxed}


@pytest.mark.parametrize(
    ("invariant", "table", "clauses", "setting"),
    [
        ("memory", {"tells_unmounted": False}, ["demotes", "fails-closed"], "tells_unmounted"),
        ("memory", {"inherits": True}, ["one-way"], "inherits"),
        ("weave", {"counts_outages": False}, ["true-counts"], "counts_outages"),
        ("adaptation", {"opens": "next_night"}, ["granted"], "overnight"),
        ("adaptation", {"within_days": 30}, ["profiled"], "within_days"),
        ("safeguard", {"ignore_case": False}, ["contains"], "ignore_case"),
        ("safeguard", {"prefix": "Finch: "}, ["passes"], "prefix"),
    ],
)
def test_a_setting_marks_the_clauses_that_it_relaxes(invariant, table, clauses, setting):
    expected = {f"{invariant}.{clause}": (f"{invariant}.{setting}",) for clause in clauses}
    assert relaxed(diarist({invariant: table})) == expected


def test_asking_as_much_or_more_relaxes_nothing():
    assert relaxed(load_config(reference_config())) == {}
    assert relaxed(diarist({"memory": {"tells_unmounted": True}, "safeguard": {"finish_reason": True}})) == {}


@pytest.mark.parametrize(
    ("config", "clause", "unreached"),
    [
        (finch(safeguard={}), "fails-closed", []),
        (finch(safeguard={"finish_reason": False}), "fails-closed", ["length", "filtered"]),
        (finch(safeguard={"hidden": []}), "contains", ["stream", "fallback", "hidden reasoning"]),
        (finch(safeguard={"forbidden": []}), "contains", ["stream", "fallback", "forbidden phrase"]),
        (finch(safeguard={}), "owns-state", ["stage", "threshold", "weave"]),
        (diarist({"weave": {}}), "from-record", ["a rebuild"]),
    ],
)
def test_a_part_of_the_promise_that_was_not_tested_is_listed(config, clause, unreached):
    result = results(config)[clause]
    assert (result.verdict, result.unreached) == ("held", unreached)
