"""A migration's gate: before beside after."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from invariants.engine.verdicts import ClauseResult, Finding
from invariants.gate.result import ClauseChange, GateReport, SideSummary
from invariants.report.causes import cause, notes, problem_cards, problem_entries, replay_command
from invariants.report.markup import Content, Markup, tag
from invariants.report.outline import Entry, Outline, Result, in_words
from invariants.report.page import badge, bullets, card, fold, grid, prose, section
from invariants.report.terminal import counted, story_lines, wrapped
from invariants.report.text import shorten

_PARTS = {
    "clauses": "Before against after",
    "continuity": "What the move carried over",
    "migration": "The migration itself",
    "probe": "The live instances",
}
_MOST_STORIES = 3


def outline(report: GateReport, out: Path) -> Outline:
    failing = [change for change in report.clauses if change.failing]
    doubted = [change for change in report.clauses if change.verdict == "inconclusive"]
    broken = [change for change in report.clauses if change.verdict == "already_broken"]
    sections = [
        section("What the move broke", (_card(change, report, out, change is failing[0]) for change in failing)),
        section(
            "What could not be judged",
            (_card(change, report, out) for change in doubted),
            problem_cards(report.problems),
        ),
        section("The move", _move(report)),
        [
            section(title, _table(title, [change for change in report.clauses if change.part == part]))
            for part, title in _PARTS.items()
        ],
        section(
            "Already broken",
            (_card(change, report, out) for change in broken),
            lead="The old build does the same, so the move is not blamed.",
        ),
        notes(report.notes, report.left_out),
    ]
    entries = [*(_entry(change, report, out) for change in report.clauses), *problem_entries(report.problems)]
    extent = f"{counted(report.before.cases, 'case')} before, {report.after.cases:,} after"
    if report.lives:
        extent += f", and {counted(len(report.lives), 'scenario')} across the move"
    return Outline(
        "gate", report.status, f"The migration is {report.decision}", extent, entries, sections, report.notes
    )


def _has_sides(change: ClauseChange) -> bool:
    """A property of the move is judged once, across it."""
    return change.part == "clauses"


def _command(finding: Finding, report: GateReport, out: Path) -> str:
    return replay_command(finding, out, f"--config {shlex.quote(report.after.config)}")


def _entry(change: ClauseChange, report: GateReport, out: Path) -> Entry:
    verdict = change.verdict
    results: dict[str, Result] = {"inconclusive": "error", "not_compared": "skipped", "already_broken": "skipped"}
    result = "failure" if change.failing else results.get(verdict, "passed")
    sides = [in_words(side.verdict) if side else "not there" for side in (change.before, change.after)]
    usual = f"{sides[0]} before, {sides[1]} after" if _has_sides(change) else change.promise
    message = change.regressions[0].message if change.regressions else change.cause or usual
    detail = "\n".join(_detail(change, report, out)) if result in ("failure", "error") else ""
    return Entry(change.part, change.id, verdict, result, message, detail)


def _detail(change: ClauseChange, report: GateReport, out: Path) -> Iterator[str]:
    yield wrapped(shorten(f"{change.id}: {change.promise}", 600), f"{in_words(change.verdict)}  ", "  ")
    if change.cause:
        yield wrapped(change.cause[:2000], "  ")
    for finding in change.regressions[:_MOST_STORIES]:
        yield from story_lines(finding.story)
        if not any(moment.violation for moment in finding.story):
            yield wrapped(finding.message, "     -> ")
        if command := _command(finding, report, out):
            yield f"  replay: {command}"


def _card(change: ClauseChange, report: GateReport, out: Path, first: bool = False) -> Markup:
    findings = change.regressions or (change.after.findings if change.after else [])
    sides = (("Before", change.before), ("After", change.after))
    compared = tag("div.sides", (tag("div", tag("h4", name), _side(side), _seen(side)) for name, side in sides))
    return card(
        change.verdict,
        tag("code", change.id),
        tag("p.promise", prose(change.promise)),
        compared if _has_sides(change) else None,
        change.cause and tag("p.verbatim", change.cause),
        (cause(one, _command(one, report, out), first and not number) for number, one in enumerate(findings)),
        anchor=change.id,
    )


def _side(side: ClauseResult | None) -> Content:
    if side is None:
        return tag("small", "not there")
    return badge(side.verdict), tag("small", counted(side.assertions, "assertion")) if side.assertions else None


def _seen(side: ClauseResult | None) -> Content:
    return bullets((finding.message for finding in side.findings), 3) if side else None


def _move(report: GateReport) -> Markup:
    renamed = [f"{old} is now {new}" for old, new in report.renamed.items()]
    return tag(
        "div.card",
        tag("div.sides", _build("Before", report.before), _build("After", report.after)),
        report.migrate and [tag("p.replay", "Migrated with"), tag("pre.command", report.migrate)],
        fold("The scenarios that were run across it", bullets(report.lives)) if report.lives else None,
        fold("What goes by another name now", bullets(renamed)) if renamed else None,
    )


def _build(name: str, side: SideSummary) -> Markup:
    when = f"{counted(side.cases, 'case')}, {'saved' if side.saved else 'run'} at {side.at}"
    return tag("div", tag("h4", name), tag("p", tag("code", side.config)), tag("small", when))


def _table(title: str, changes: list[ClauseChange]) -> Content:
    sided = any(map(_has_sides, changes))
    headings = ["Clause", "Change", "Before", "After"] if sided else ["What", "Change", "Promise"]
    compared = [change for change in changes if change.verdict != "not_compared"]
    others = [f"`{one.id}` {one.cause}" for one in changes if one.verdict == "not_compared"]
    return (
        grid("changes", title, headings, (_row(change, sided) for change in compared)) if compared else None,
        fold(f"{len(others)} not compared", bullets(others, len(others))) if others else None,
    )


def _row(change: ClauseChange, sided: bool) -> Iterator[Markup]:
    verdict, name = change.verdict, tag("code", change.id)
    has_card = verdict not in ("unchanged", "fixed")
    yield tag("th", tag("a", name, href=f"#{change.id}") if has_card else name, scope="row")
    yield tag("td", badge(verdict), None if has_card else change.cause and tag("small", shorten(change.cause, 300)))
    if sided:
        yield tag("td", _side(change.before), data_label="Before")
        yield tag("td", _side(change.after), data_label="After")
    else:
        yield tag("td.wide", prose(change.promise))
