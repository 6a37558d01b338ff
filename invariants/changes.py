"""The one comparison of before with after, shared by the gate and the probe."""

from collections.abc import Hashable, Set
from typing import Literal

Change = Literal["unchanged", "regressed", "fixed", "already_broken", "no_longer_tested"]

FAILING: frozenset[Change] = frozenset({"regressed", "no_longer_tested"})


def compare(before: Set[Hashable] | None, after: Set[Hashable] | None) -> Change:
    """Compare the keys of what is broken on each side. `None` is a side that was not tested."""
    if after is None:
        return "unchanged" if before is None else "no_longer_tested"
    if any(key not in (before or ()) for key in after):
        return "regressed"
    if after:
        return "already_broken"
    return "fixed" if before else "unchanged"
