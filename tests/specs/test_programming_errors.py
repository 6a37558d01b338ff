"""A programming error is not the refusal that a clause asks for. To the other clauses it is a failed turn."""

import tomllib

import pytest

from invariants.config import config_from, reference_config
from invariants.engine.check import Bench, run_cases
from invariants.engine.verdicts import Run, conclude
from tests.specs.finch import AGENTS


def clumsy(**more):
    tables = tomllib.loads(reference_config().read_text())
    tables["system"]["python"] = "clumsy:Clumsy"
    tables |= {name: tables[name] | table for name, table in more.items()}
    return config_from(tables | {"check": {}}, AGENTS / "clumsy.py")


def judged(config, *cases):
    with Bench(config) as bench:
        chosen = [case for case in bench.plan.enumerated() if case.name in cases]
        assert len(chosen) == len(cases)
        report = conclude(Run(bench.plan.scope(), run_cases(bench, chosen), []))
    assert [clause.id for clause in report.clauses if clause.verdict == "violated"] == []
    return {clause.id: clause.verdict for clause in report.clauses if "programming error (KeyError" in clause.cause}


@pytest.mark.parametrize(
    ("case", "clause"),
    [
        ("explicit/forbidden: automated", "explicit.route-refuses"),
        ("explicit/forbidden: endless room", "explicit.route-refuses"),
        ("explicit/direct: tools", "explicit.adapter-refuses"),
        ("seed/lost-seed: corrupt", "seed.kept"),
        ("signature/afterwards: corrupt", "signature.fixed"),
        ("safeguard/broken-replies: malformed, plain", "safeguard.fails-closed"),
    ],
)
def test_only_the_clause_that_asks_for_a_refusal_is_in_doubt(case, clause):
    assert judged(clumsy(), case) == {clause: "inconclusive"}


@pytest.mark.parametrize(
    ("case", "tables", "clause"),
    [
        ("explicit/elsewhere: named", {"explicit": {"statuses": {"elsewhere": 503}}}, "explicit.own-host"),
        ("explicit/failing: 500", {"safeguard": {"causes": {"500": "E_DOWN"}}}, "safeguard.fails-closed"),
    ],
)
def test_a_clause_asks_for_one_once_the_config_describes_it(case, tables, clause):
    assert judged(clumsy(), case) == {}
    assert judged(clumsy(**tables), case) == {clause: "inconclusive"}
