"""What the gate could not compare. Each such thing keeps it from accepting the move, unless the user waives it."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence

from invariants.engine.tally import OUT_OF_TIME, Tally
from invariants.gate.aging import WITHHELD, Aged
from invariants.gate.result import ClauseChange
from invariants.report.terminal import counted


def unlived(aged: Aged) -> str:
    cause = WITHHELD if aged.private else aged.trouble
    return f'scenario "{aged.script.name}" could not be run on the old build, before the migration: {cause}'


def of_the_old_build(lives: Sequence[Aged], waived: Collection[str]) -> tuple[list[str], list[str]]:
    """The problems, and the mere notes, that its scenarios give."""
    troubled = [aged for aged in lives if aged.trouble]
    harmless = [aged for aged in troubled if aged.rightly_refused or aged.script.name in waived]
    causes: dict[str, list[Aged]] = {}
    for aged in troubled:
        if aged not in harmless:
            causes.setdefault(aged.trouble, []).append(aged)
    problems = []
    for first, *others in causes.values():
        likewise = f" (likewise {counted(len(others), 'other scenario')})" * bool(others)
        names = json.dumps([aged.script.name for aged in (first, *others)])
        remedy = f"Mend that, or do without the comparison by adding to [gate]: waive = {names}"
        problems.append(f"{unlived(first)}{likewise}\n{remedy}")
    problems += (f"on the old build, {text}" for aged in lives if aged not in harmless for text in aged.unseen)
    return problems, [unlived(aged) for aged in harmless]


def of_the_budget(before: Tally, saved: bool) -> Iterator[str]:
    if OUT_OF_TIME in before.left_out.values():
        remedy = "Save that side again with" if saved else "Give the gate"
        yield f"the budget ran out before the old build had run all its cases. {remedy} a larger --budget, or none"


def settle(changes: Iterable[ClauseChange], waived: Collection[str]) -> None:
    """A waiver lifts a doubt, and never a regression."""
    for change in changes:
        if change.verdict == "inconclusive" and change.id in waived:
            change.inconclusive, change.compared = False, False
            change.change, change.cause = "unchanged", f"gate.waive lists it: {change.cause}"
        elif change.verdict == "inconclusive":
            change.cause += "\nTo do without this comparison, list its id in gate.waive."
