"""Stores a probe's answers, and compares later ones with them."""

import os
from collections.abc import Sequence
from pathlib import Path

from invariants import changes, inputs
from invariants.errors import UsageError
from invariants.probe.results import Baseline, CellChange, CellOutcome, ProbeResult
from invariants.probe.storage import store


def read_baseline(path: Path) -> Baseline:
    return inputs.read_json(path, Baseline)


def require_unused(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path}: already exists. Choose another name, or pass --overwrite to replace it.")


def save_baseline(path: Path, result: ProbeResult, overwrite: bool = False) -> None:
    store(path, Baseline(1, result.at, result.question, result.name, result.results), overwrite)


def compare_cells(before: Sequence[CellOutcome], after: Sequence[CellOutcome]) -> list[CellChange]:
    earlier, later = ({cell.place: cell for cell in side} for side in (before, after))
    compared = []
    for place in later | earlier:
        old, new = earlier.get(place), later.get(place)
        change = changes.compare(_known_faults(old, new) if old else None, set(new.faults) if new else None)
        compared.append(CellChange(*place, change, old.outcome if old else None, new.outcome if new else None))
    return compared


def _known_faults(old: CellOutcome, new: CellOutcome | None) -> set[str]:
    """A stranger, or a cell that gave no answer, had no voice to keep: to come back with a slip is no regression."""
    slips = [fault for fault in new.faults if fault.startswith("cracked")] if new else []
    return {*old.faults, *(slips if old.outcome == "stranger" or not old.answered else ())}
