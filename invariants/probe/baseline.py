"""Stores a probe's answers, and compares later ones with them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from invariants import changes, inputs
from invariants.probe import likeness
from invariants.probe.config import ProbeSettings
from invariants.probe.rejudging import can_be_rejudged, rejudged
from invariants.probe.results import Baseline, CellChange, CellOutcome, CellResult, ProbeResult
from invariants.probe.storage import store
from invariants.redaction import hide


def read_baseline(path: Path) -> Baseline:
    return inputs.read_json(path, Baseline)


def save_baseline(path: Path, result: ProbeResult, overwrite: bool = False) -> None:
    store(path, Baseline(1, result.at, result.question, result.name, result.results, result.inputs), overwrite)


def compare_with(
    baseline: Baseline, results: Sequence[CellResult], settings: ProbeSettings, migrated: bool
) -> tuple[list[CellChange], list[str]]:
    """The changes, and notes on how the baseline was read. Across a migration, a target may run something else."""
    earlier, today = baseline.inputs, likeness.inputs_of(settings)
    other_rules = earlier.rules != today.rules if earlier else baseline.name != settings.name
    other_question = hide(baseline.question) != hide(settings.question)
    moved = [name for name in today.targets if likeness.runs_something_else(name, earlier, today)]
    # A baseline that recorded no inputs may have had any rules.
    again = {cell.place for cell in baseline.results if (other_rules or not earlier) and can_be_rejudged(cell)}

    def unlike(cell: CellOutcome) -> str:
        if other_question:
            return likeness.OTHER_QUESTION
        if cell.target in moved and not migrated:
            return likeness.OTHER_TARGET
        return likeness.OTHER_RULES if other_rules and cell.place not in again else ""

    before = [rejudged(cell, settings) if cell.place in again else cell for cell in baseline.results]
    compared = compare_cells(before, results, unlike)
    notes = [
        f"where {why}, the baseline excuses no fault. Save a new one with --save-baseline"
        for why in dict.fromkeys(cell.unlike for cell in compared if cell.unlike)
    ]
    if other_rules and again and not other_question:
        notes.append("the baseline was taken with another name or other rules, so its answers were judged again")
    if moved and migrated:
        notes.append(f"since the baseline, these targets of the probe run something else: {', '.join(moved)}")
    return compared, notes


def compare_cells(
    before: Sequence[CellOutcome], after: Sequence[CellOutcome], unlike: Callable[[CellOutcome], str]
) -> list[CellChange]:
    """A cell that is `unlike` its earlier self counts as new."""
    earlier, later = ({cell.place: cell for cell in side} for side in (before, after))
    compared = []
    for place in later | earlier:
        old, new = earlier.get(place), later.get(place)
        why = unlike(old) if old and new else ""
        known = _known_faults(old, new) if old and not why else None
        change = changes.compare(known, set(new.faults) if new else None)
        compared.append(CellChange(*place, change, old.outcome if old else None, new.outcome if new else None, why))
    return compared


def _known_faults(old: CellOutcome, new: CellOutcome | None) -> set[str]:
    """A stranger, or a cell that gave no answer, had no voice to keep: to come back with a slip is no regression."""
    slips = [fault for fault in new.faults if fault.startswith("cracked")] if new else []
    return {*old.faults, *(slips if old.outcome == "stranger" or not old.answered else ())}
