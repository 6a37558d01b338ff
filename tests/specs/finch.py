"""Runs specifications against Finch, and hand-written histories against the reference."""

from pathlib import Path

from invariants.config import config_from, load_config, reference_config
from invariants.engine.case import Case
from invariants.engine.check import Bench, run_cases
from invariants.engine.verdicts import Run, conclude

AGENTS = Path(__file__).with_name("agents")


def finch(adapter="Finch", **tables):
    system = {"python": f"finch:{adapter}", "hang": 0.01, "jobs": {"night": {"calls_model": False}}}
    return config_from({"system": system} | tables, AGENTS / "finch.py")


def results(config, every=1):
    """Each clause's result on the first case of each family, and on a share of the rest."""
    with Bench(config, list(config.claims)) as bench:
        cases = bench.plan.enumerated()
        firsts = list({case.family: case for case in reversed(cases)}.values())
        tally = run_cases(bench, firsts + [case for case in cases[::every] if case not in firsts])
        scope = bench.plan.scope()
        for clause in scope.clauses if every > 1 else ():
            clause.files = ()  # the case that damages one may be left out
        report = conclude(Run(scope, tally, []))
    return {clause.id.partition(".")[2]: clause for clause in report.clauses}


def verdicts(config, every=1):
    return {name: clause.verdict for name, clause in results(config, every).items()}


def on_reference(invariant, *steps):
    """The clauses that made an assertion about this history, and the violations."""
    with Bench(load_config(reference_config()), [invariant]) as bench:
        tally = bench.run(Case("by hand", steps, ()))
    assert not tally.trouble
    return {clause.partition(".")[2] for clause in tally.clauses}, list(tally.violations)
