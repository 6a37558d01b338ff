"""A run's verdicts, for a terminal of 80 columns or a log."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from invariants.engine.story import Moment
from invariants.engine.verdicts import ClauseResult, Finding, Report, Verdict
from invariants.report.text import printable, shorten

WIDTH = 80
_MOST_FINDINGS, _MOST_MOMENTS, _MOST_LISTED = 3, 20, 5


def wrapped(text: str, first: str = "", rest: str | None = None) -> str:
    """Foreign text keeps its line breaks, and loses its escapes."""
    rest = " " * len(first) if rest is None else rest
    lines = printable(text).split("\n")
    indents = [first, *[rest] * (len(lines) - 1)]
    return "\n".join(
        textwrap.fill(line, WIDTH, initial_indent=indent, subsequent_indent=rest, break_on_hyphens=False)
        for line, indent in zip(lines, indents, strict=True)
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def render(report: Report, out: Path) -> str:
    """The verdicts first, and the failures last, where the eye ends up."""
    claimed = [clause for clause in report.clauses if clause.claimed or clause.verdict != "not_applicable"]
    blocks = [
        "\n".join(_inapplicable(clause) for clause in claimed if clause.verdict == "not_applicable"),
        "\n".join(line for clause in claimed if clause.verdict != "not_applicable" for line in _verdict_lines(clause)),
    ]
    blocks += ["\n".join(_asides(report))]
    doubted: dict[str, list[str]] = {}
    for clause in claimed:
        if clause.verdict == "inconclusive":
            doubted.setdefault(clause.cause, []).append(clause.id)
    blocks += [f"{wrapped(', '.join(ids), 'inconclusive  ')}\n{wrapped(why, '  ')}" for why, ids in doubted.items()]
    blocks += ["\n".join(violation_lines(clause, out, report.config)) for clause in claimed if clause.findings]
    blocks += [wrapped(problem, "problem  ") for problem in report.problems]
    blocks += [wrapped(summary(report))]
    return "\n\n".join(filter(None, blocks))


def summary(report: Report) -> str:
    verdicts = Counter(
        clause.verdict for clause in report.clauses if clause.claimed or clause.verdict == "inconclusive"
    )
    order: tuple[Verdict, ...] = ("violated", "inconclusive", "accepted", "held", "not_applicable")
    parts = [f"{verdicts[verdict]} {verdict.replace('_', ' ')}" for verdict in order if verdict in verdicts]
    assertions = sum(clause.assertions for clause in report.clauses)
    return (
        f"{', '.join(parts) or 'nothing judged'}: {counted(assertions, 'assertion')} in {counted(report.cases, 'case')}"
    )


def violation_lines(clause: ClauseResult, out: Path, config_option: str) -> Iterator[str]:
    yield wrapped(f"{clause.id}  {clause.promise}", "violated  ", "  ")
    for number, finding in enumerate(clause.findings[:_MOST_FINDINGS]):
        if number:
            yield "  and also:"
        yield from story_lines(finding.story)
        yield from (wrapped(remark, "  ") for remark in _remarks(finding))
        file = shlex.quote(str(out / finding.counterexample))
        yield printable(f"  replay: invariants replay {file} {config_option}".rstrip())
    if others := clause.findings[_MOST_FINDINGS:]:
        yield wrapped(f"and in the report: {_some(finding.kind for finding in others)}", "  ")


def story_lines(story: list[Moment]) -> Iterator[str]:
    hidden = range(_MOST_MOMENTS // 2, len(story) - _MOST_MOMENTS // 2)
    for number, moment in enumerate(story):
        if number in hidden and not moment.violation:
            if number == hidden.start:
                yield f"     ... {counted(len(hidden), 'step')} ..."
            continue
        yield wrapped(shorten(moment.step, 600), f"  {number + 1}. ")
        if moment.violation or moment.result.startswith(("refused", "killed", "failed")):
            yield wrapped(moment.violation or shorten(moment.result, 140), "     -> ")


def _remarks(finding: Finding) -> Iterator[str]:
    if finding.intermittent:
        yield "intermittent: it did not happen on every run of this history"
    if len(finding.keys) > 1:
        ways = (" ".join(filter(None, (key.subject, key.path and f"({key.path})"))) for key in finding.keys)
        yield f"seen in {len(finding.keys)} ways: {_some(ways, 3)}"


def _head(clause: ClauseResult) -> str:
    return f"{clause.verdict:<15} {clause.id:<27} "


def _inapplicable(clause: ClauseResult) -> str:
    return wrapped(clause.cause.removeprefix("it "), _head(clause))


def _verdict_lines(clause: ClauseResult) -> Iterator[str]:
    yield _head(clause) + counted(clause.assertions, "assertion")
    if clause.relaxed:
        yield wrapped(f"relaxed by: {', '.join(clause.relaxed)}", " " * 18)
    if clause.unreached and clause.verdict in ("held", "accepted"):
        yield wrapped(f"never reached: {', '.join(clause.unreached)}", " " * 18)
    for reason in dict.fromkeys(reason for _, reason in clause.accepted):
        yield wrapped(f"because: {reason}", " " * 18)


def _asides(report: Report) -> Iterator[str]:
    yield from (wrapped(note, "note  ") for note in report.notes[: 2 * _MOST_LISTED])
    if more := report.notes[2 * _MOST_LISTED :]:
        yield f"note  and {len(more)} more in the report"
    by_reason: dict[str, list[str]] = {}
    for case, why in report.left_out.items():
        by_reason.setdefault(why, []).append(case)
    for why, cases in by_reason.items():
        yield wrapped(f"{counted(len(cases), 'case')}, because {why}: {_some(cases, 2)}", "left out  ")


def _some(items: Iterable[str], most: int = _MOST_LISTED) -> str:
    names = list(items)
    return "; ".join(names[:most]) + (f"; and {len(names) - most} more" if len(names) > most else "")
