"""Turns what the lives found into a verdict on each property of the move."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from invariants.changes import compare
from invariants.engine.tally import Key
from invariants.engine.verdicts import ClauseResult, Finding, Verdict
from invariants.gate.aging import Aged
from invariants.gate.crossing import Crossed, Loss, unsteadiness
from invariants.gate.names import Names, Outline, outline_of, same_threshold
from invariants.gate.result import ClauseChange, Part
from invariants.gate.selection import PROPERTIES, Selection, invariant_of
from invariants.system import System, need_in_words


def properties(
    old: Outline, new: System, names: Names, lives: Sequence[Aged], crossed: Crossed, selection: Selection
) -> Iterator[ClauseChange]:
    unsteady = {key for aged in lives for key in aged.unsteady}
    for id, (promise, _, needs, uses) in PROPERTIES.items():
        part: Part = "migration" if invariant_of(id) == "migration" else "continuity"
        if not selection.has_property(id) or (part == "migration" and not crossed.assertions["migration.runs"]):
            continue
        losses = [loss for loss in crossed.losses if loss.key.clause == id]
        keys = {loss.key for loss in losses}
        entry = ClauseChange(id, compare(keys & unsteady, keys), part, promise)
        entry.regressions = findings(loss for loss in losses if loss.key not in unsteady)
        entry.still_broken = sorted(keys & unsteady)
        assertions = len(old.jobs) if id == "continuity.jobs" else crossed.assertions[id]
        dropped = [need_in_words(need) for need in uses if _had(old, need) and not new.offers(need)]
        if id == "continuity.jobs":
            dropped = [f"the job `{job}` (a new name goes in gate.renamed)" for job, to in names.jobs.items() if not to]
        if dropped:
            entry.cause = f"the new side no longer has {' or '.join(dropped)}"
            entry.change = "regressed" if entry.regressions else "no_longer_tested"
        elif entry.still_broken:
            entry.doubt(unsteadiness(entry.still_broken[0]))
        elif id in crossed.doubts:
            entry.doubt(crossed.doubts[id])
        elif id == "continuity.adaptation" and _had(old, "profile") and not same_threshold(old, outline_of(new)):
            entry.doubt(
                "the two configs set different thresholds, so progress toward the threshold was not compared. "
                "Change the threshold in a move of its own"
            )
        elif not assertions:
            stopped = not crossed.lived or any(loss.key.kind == "failed" for loss in crossed.losses)
            entry.cause = "no scenario went on far enough" if stopped else f"it needs {needs}"
        entry.compared = bool(assertions)
        verdict: Verdict = "violated" if losses else "held" if assertions else "not_applicable"
        verdict = "inconclusive" if entry.inconclusive else verdict
        entry.after = ClauseResult(
            id, verdict, assertions, None, promise, True, len(crossed.lived), entry.cause, [], findings(losses), []
        )
        yield entry


def watched(losses: Iterable[Loss], excused: Collection[Key], clause: str) -> list[Finding]:
    """What one clause found across the move, and neither in the twins nor on the old side's own cases."""
    return findings(loss for loss in losses if loss.key.clause == clause and loss.key not in excused)


def findings(losses: Iterable[Loss]) -> list[Finding]:
    """One for each kind, told by the shortest life that shows it. A real home's has no story, and comes last."""
    kinds: dict[str, list[Loss]] = {}
    for loss in losses:
        kinds.setdefault(loss.key.kind, []).append(loss)
    found = []
    for kind, own in kinds.items():
        first = min(own, key=lambda loss: (len(loss.story) == 1, len(loss.story), loss.life))
        keys, lives = sorted({loss.key for loss in own}), len({loss.life for loss in own})
        found.append(Finding(kind, first.message, keys, lives, first.life, "", (), first.story, False, False))
    return found


def _had(old: Outline, need: str) -> bool:
    return bool(old.folder) if need == "system.folder" else need in old.capabilities
