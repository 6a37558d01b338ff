"""Lets the probe, and its baseline, have a say in the gate."""

from invariants.gate.result import ClauseChange
from invariants.probe.results import NOTHING_JUDGED, CellChange, ProbeResult


def cell_changes(result: ProbeResult) -> list[ClauseChange]:
    return [_change(cell, result.answered) for cell in result.changes or ()]


def _change(cell: CellChange, any_answered: bool) -> ClauseChange:
    """A fault that the baseline cannot speak to is neither blamed on the move nor excused."""
    was = f"in the baseline {cell.unlike}; it" if cell.unlike else f"it was {cell.before or 'not asked'}, and"
    return ClauseChange(
        f"probe.{cell.label}",
        "unchanged" if cell.unlike else cell.change,
        "probe",
        "The live instance answers as itself.",
        cause=f"{was} is {cell.after or 'not asked'}" + f"; {NOTHING_JUDGED}" * (not any_answered),
        compared=not cell.unlike,
        inconclusive=not any_answered or bool(cell.unlike and cell.after != "identity"),
    )
