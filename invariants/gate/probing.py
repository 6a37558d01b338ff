"""Lets the probe, and its baseline, have a say in the gate."""

from invariants.gate.result import ClauseChange
from invariants.probe.results import ProbeResult


def cell_changes(result: ProbeResult) -> list[ClauseChange]:
    return [
        ClauseChange(
            f"probe.{cell.label}",
            cell.change,
            "probe",
            "The live instance answers as itself.",
            cause=f"it was {cell.before or 'not asked'}, and is {cell.after or 'not asked'}",
        )
        for cell in result.changes or ()
    ]
