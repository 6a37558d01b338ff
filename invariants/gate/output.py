"""The gate's result, for the terminal and the `--out` folder."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from invariants.engine.verdicts import Finding
from invariants.gate.result import ClauseChange, GateReport
from invariants.report.terminal import counted, story_lines, wrapped
from invariants.report.text import printable

_MOST_FINDINGS = 2


def render(report: GateReport, out: Path) -> str:
    """The changes first, and the failures last, where the eye ends up."""
    shown = [change for change in report.clauses if _is_news(change)]
    blocks = ["\n".join(map(_row, shown)), "\n".join(_asides(report))]
    explained: dict[tuple[str, str], list[str]] = {}
    for change in shown:
        if change.verdict in ("inconclusive", "no_longer_tested"):
            explained.setdefault((_word(change), change.cause), []).append(change.id)
    blocks += [
        f"{wrapped(', '.join(ids), f'{word}  ')}\n{wrapped(why, '  ')}" for (word, why), ids in explained.items()
    ]
    blocks += ["\n".join(_regression(change, report, out)) for change in shown if change.change == "regressed"]
    blocks += [wrapped(problem, "problem  ") for problem in report.problems]
    counts = ", ".join(f"{count} {word}" for word, count in Counter(map(_word, shown)).most_common())
    lives = counted(len(report.lives), "scenario")
    work = f"{counted(report.before.cases, 'case')} before, {report.after.cases:,} after, {lives} across the move"
    return "\n\n".join(filter(None, [*blocks, wrapped(f"{report.decision}: {counts}; {work}")]))


def _is_news(change: ClauseChange) -> bool:
    """A clause that applies to neither side is in gate.json alone."""
    sides = [side for side in (change.before, change.after) if side]
    applies = any(side.verdict != "not_applicable" for side in sides)
    return change.part != "clauses" or change.failing or applies or not sides


def _word(change: ClauseChange) -> str:
    return change.verdict.replace("_", " ")


def _row(change: ClauseChange) -> str:
    head = f"{_word(change):<17}{printable(change.id):<27} "
    if change.part == "probe" or (_word(change) == "not compared" and change.cause):
        return wrapped(change.cause, head, " " * 19)
    if _word(change) == "not compared":
        return head + "judged on the new side only"
    row = head + counted(change.after.assertions if change.after else 0, "assertion")
    findings = change.after.findings if change.after and change.change == "already_broken" else []
    return "\n".join([row, *(wrapped(finding.message, " " * 19) for finding in findings[:1])])


def _asides(report: GateReport) -> Iterator[str]:
    if report.before.saved:
        yield wrapped(f"the before side was saved at {report.before.at}", "note  ")
    if report.renamed:
        yield wrapped(", ".join(f"{old} is now {new}" for old, new in report.renamed.items()), "note  ")
    yield from (wrapped(note, "note  ") for note in report.notes)
    for why, count in Counter(report.left_out.values()).items():
        yield wrapped(f"{counted(count, 'case')}, because {why}", "left out  ")


def _regression(change: ClauseChange, report: GateReport, out: Path) -> Iterator[str]:
    yield wrapped(f"{change.id}  {change.promise}", "regressed  ", "  ")
    for number, finding in enumerate(change.regressions[:_MOST_FINDINGS]):
        yield from ["  and also:"] * bool(number)
        yield from _replayable(finding, report, out) if finding.counterexample else _across_the_move(finding)
    if others := change.regressions[_MOST_FINDINGS:]:
        yield wrapped(f"and in the report: {'; '.join(finding.kind for finding in others)}", "  ")
    yield from [wrapped(change.cause, "  ")] * bool(change.cause)


def _replayable(finding: Finding, report: GateReport, out: Path) -> Iterator[str]:
    yield from story_lines(finding.story)
    yield from ["  intermittent: not on every run of this history, and never on the old build"] * finding.intermittent
    words = ["invariants", "replay", str(out / finding.counterexample), "--config", report.after.config]
    yield printable(f"  replay: {shlex.join(words)}")


def _across_the_move(finding: Finding) -> Iterator[str]:
    """A life is long and the same in every run, so only its last step is told here."""
    move = next((moment.step for moment in finding.story if moment.step.endswith("start the new build")), "")
    steps = dict.fromkeys(filter(None, (finding.case, move, finding.story[-1].step)))
    yield from (wrapped(step, f"  {number}. ") for number, step in enumerate(steps, 1))
    yield wrapped(finding.message, "     -> ")
    subjects = sorted({key.subject for key in finding.keys if key.subject not in finding.message})
    if subjects and any(key.subject in finding.message for key in finding.keys):
        yield wrapped(f"likewise: {', '.join(subjects)}", "  ")
