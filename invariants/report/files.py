"""Writes a result into the `--out` folder. Each kind's code is imported only by the command that has such a result."""

from typing import TYPE_CHECKING

from invariants.history import dump_history
from invariants.report.folder import OutFolder
from invariants.report.junit import junit
from invariants.report.outline import Outline
from invariants.report.page import page
from invariants.report.serialise import as_json
from invariants.report.summary import add_to_step_summary, summary
from invariants.report.text import printable

if TYPE_CHECKING:
    from invariants.engine.verdicts import Report
    from invariants.falsify.run import FalsifyReport
    from invariants.probe.results import ProbeResult


def write_report(report: "Report", out: OutFolder) -> None:
    from invariants.report.abridge import abridged
    from invariants.report.kinds.check import outline

    for clause in report.clauses:
        for finding in clause.findings:
            note = printable(f"{clause.id}: {finding.message[:300]}")
            out.write(finding.counterexample, dump_history(finding.steps, note))
    report = abridged(report)
    _write(outline(report, out.path), out, "report.json", report)


def write_probe(result: "ProbeResult", out: OutFolder) -> None:
    from invariants.report.kinds.probe import outline

    _write(outline(result), out, "probe.json", result)


def write_falsify(report: "FalsifyReport", out: OutFolder) -> None:
    from invariants.report.kinds.falsify import outline

    _write(outline(report), out, "falsify.json", report)


def _write(outline: Outline, out: OutFolder, name: str, result: object) -> None:
    """The JSON comes last, so that whoever finds it finds the rest."""
    out.write("report.html", page(outline))
    out.write("junit.xml", junit(outline))
    out.write("summary.md", summary(outline))
    out.write(name, as_json(result))
    add_to_step_summary(outline)
