"""Checks the diarist, and reads the verdicts."""

from pathlib import Path

from invariants.config import config_from
from invariants.engine.case import Case
from invariants.engine.check import Bench, run_cases
from invariants.engine.verdicts import Run, conclude


def diarist(claims, jobs=("nightly",), **options):
    system = {"python": "diarist:Diarist", "folder": "notes", "jobs": {job: {} for job in jobs}, "options": options}
    return config_from({"system": system, **claims}, Path(__file__))


def verdicts(config, first=None, history=None):
    """Of the first so many cases or of one history: each clause's verdict or, if it is violated, the kinds."""
    with Bench(config, list(config.claims)) as bench:
        plan = bench.plan
        cases = [Case("written", tuple(history), plan.clause_ids)] if history else plan.enumerated()[:first]
        report = conclude(Run(plan.scope(), run_cases(bench, cases), []))
    return {
        clause.id.partition(".")[2]: {finding.kind for finding in clause.findings} or clause.verdict
        for clause in report.clauses
    }
