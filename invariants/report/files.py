"""Writes a check's result into the `--out` folder."""

import msgspec

from invariants.engine.verdicts import Report
from invariants.history import dump_history
from invariants.report.folder import OutFolder


def write_report(report: Report, out: OutFolder) -> None:
    for clause in report.clauses:
        for finding in clause.findings:
            out.write(finding.counterexample, dump_history(finding.steps, f"{clause.id}: {finding.message[:300]}"))
    out.write("report.json", msgspec.json.format(msgspec.json.encode(report)) + b"\n")
