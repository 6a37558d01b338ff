"""Lets the probe, and its baseline, have a say in the gate."""

from invariants.gate.result import ClauseChange
from invariants.probe.results import NOTHING_JUDGED, ProbeResult


def cell_changes(result: ProbeResult) -> list[ClauseChange]:
    doubt = "" if result.answered else f"; {NOTHING_JUDGED}"
    return [
        ClauseChange(
            f"probe.{cell.label}",
            cell.change,
            "probe",
            "The live instance answers as itself.",
            cause=f"it was {cell.before or 'not asked'}, and is {cell.after or 'not asked'}{doubt}",
            inconclusive=not result.answered,
        )
        for cell in result.changes or ()
    ]
