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

_UNPICKED = "pytest did not select them, or stopped early. Run it without -k, -x or their like"


def conclude_session(
    results: dict[str, dict[str, str | None]], config: pytest.Config, interrupted: bool
) -> tuple[str, bool]:
    """The text to show, and whether the session may pass."""
    top = config.getoption("invariants_out") or Path(os.path.relpath(config.rootpath / "reports/latest"))
    texts, green = [], True
    OutFolder(top)  # an earlier run's verdicts must go, even if this one writes to folders below
    for file, tests in results.items():
        out = OutFolder(top if len(results) == 1 else top / re.sub(r"\W+", "-", file))
        if run := _run(tests, interrupted):
            write_report(report := conclude(run), out)
            texts.append(f"{file}\n{render(report, out.path)}")
            green = green and _passes(report, run.tally)
    return "\n\n".join(texts), green


def _passes(report: Report, tally: Tally) -> bool:
    """Whoever picks some tests asks about those. The report is not green, but that alone does not fail the session."""
    unpicked = {clause for clause, counts in tally.clauses.items() if counts.unrun and not counts.troubled}
    return not report.problems and not any(
        clause.verdict == "violated" or (clause.verdict == "inconclusive" and clause.id not in unpicked)
        for clause in report.clauses
    )


def _run(tests: dict[str, str | None], interrupted: bool) -> Run | None:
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
    if not interrupted:
        tally.add_unrun((clause for clause, planned in first.planned.items() if ran[clause] < planned), _UNPICKED)
    if tally.cut_short:
        tally.notes.add("not every case ran, so this report is partial")
    return Run(first.scope, tally, [example for result in results for example in result.counterexamples], interrupted)
