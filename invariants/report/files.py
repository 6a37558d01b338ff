"""Writes a result into the `--out` folder. Each kind's code is imported only by the command that has such a result.

Secrets are hidden before anything is cut or marked up. That makes a copy, so the caller's result is not abridged.
"""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

from invariants.history import dump_history
from invariants.redaction import hidden
from invariants.report.folder import OutFolder
from invariants.report.junit import junit
from invariants.report.outline import Outline
from invariants.report.page import page
from invariants.report.serialise import as_json
from invariants.report.summary import add_to_step_summary, summary
from invariants.report.text import printable

if TYPE_CHECKING:
    from invariants.engine.verdicts import Finding, Report
    from invariants.falsify.run import FalsifyReport
    from invariants.gate.result import GateReport
    from invariants.probe.results import ProbeResult


def write_report(report: Report, out: OutFolder) -> None:
    from invariants.report.abridge import abridge
    from invariants.report.kinds.check import outline

    report = hidden(report)
    for clause in report.clauses:
        _write_histories(clause.id, clause.findings, out)
    abridge(clause.findings for clause in report.clauses)
    _write(outline(report, out.path), out, "report.json", report)


def write_gate(report: GateReport, out: OutFolder) -> None:
    from invariants.report.abridge import abridge
    from invariants.report.kinds.gate import outline

    report, known = hidden(report), []
    for change in report.clauses:
        known += (sides := [side.findings for side in (change.after, change.before) if side])
        _write_histories(change.id, chain(change.regressions, *sides), out)
    abridge((change.regressions for change in report.clauses), known)
    _write(outline(report, out.path), out, "gate.json", report)


def write_probe(result: ProbeResult, out: OutFolder) -> None:
    from invariants.report.kinds.probe import outline

    result = hidden(result)
    _write(outline(result), out, "probe.json", result)


def write_falsify(report: FalsifyReport, out: OutFolder) -> None:
    from invariants.report.kinds.falsify import outline

    report = hidden(report)
    _write(outline(report), out, "falsify.json", report)


def _write(outline: Outline, out: OutFolder, name: str, result: object) -> None:
    """The JSON comes last, so that whoever finds it finds the rest."""
    out.write("report.html", page(outline))
    out.write("junit.xml", junit(outline))
    out.write("summary.md", summary(outline))
    out.write(name, as_json(result))
    add_to_step_summary(outline)


def _write_histories(clause: str, findings: Iterable[Finding], out: OutFolder) -> None:
    for finding in findings:
        if finding.counterexample:
            chance = " (intermittent: a replay may not show it)" * finding.intermittent
            note = printable(f"{clause}: {finding.message[:300]}{chance}")
            out.write(finding.counterexample, dump_history(finding.steps, note))
