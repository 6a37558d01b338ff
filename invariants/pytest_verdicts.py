"""Adds up the results of a pytest session, and writes the same reports as `invariants check`."""

import os
import re
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from invariants.engine.tally import Tally
from invariants.engine.verdicts import Report, Run, conclude
from invariants.pytest_cases import CaseResult
from invariants.report.files import write_report
from invariants.report.folder import OutFolder
from invariants.report.terminal import render


def conclude_session(results: dict[str, dict[str, str | None]], config: pytest.Config) -> tuple[str, bool]:
    """The text to show, and whether every config is green."""
    top = config.getoption("invariants_out") or Path(os.path.relpath(config.rootpath / "reports/latest"))
    texts, green = [], True
    OutFolder(top)  # an earlier run's verdicts must go, even if this one writes to folders below
    for file, tests in results.items():
        out = OutFolder(top if len(results) == 1 else top / re.sub(r"\W+", "-", file))
        report = _report(tests)
        if report is not None:
            write_report(report, out)
            texts.append(f"{file}\n{render(report, out.path)}")
            green = green and report.status == 0
    return "\n\n".join(texts), green


def _report(tests: dict[str, str | None]) -> Report | None:
    results = [msgspec.json.decode(text, type=CaseResult) for text in tests.values() if text]
    first = next((result for result in results if result.scope), None)
    if first is None or first.scope is None:
        return None
    tally = Tally()
    for result in results:
        tally.add(result.tally)
    for name in (name for name, text in tests.items() if not text):
        tally.add_trouble(name, tuple(first.planned), "its worker died, or the harness failed")
    ran = Counter(clause for result in results for clause in result.clauses)
    if partial := {clause for clause, planned in first.planned.items() if ran[clause] < planned}:
        # Cases were deselected, or the session stopped early. Only what was violated can still be said of those.
        spoken_for = {found.key.clause for found in tally.violations.values()}
        spoken_for |= {clause for clause, counts in tally.clauses.items() if counts.troubled}
        first.scope.clauses = [
            clause
            for clause in first.scope.clauses
            if not clause.lacks and (clause.id not in partial or clause.id in spoken_for)
        ]
        first.scope.accepted = [entry for entry in first.scope.accepted if str(entry[0]) in tally.violations]
        if not first.scope.clauses:
            return None
        tally.notes.add("not every case ran, so the clauses that are not shown have no verdict")
    return conclude(Run(first.scope, tally, [example for result in results for example in result.counterexamples]))
