"""A check, a replay, a merge or a pytest session."""

from collections.abc import Iterator
from pathlib import Path

from invariants.engine.verdicts import ClauseResult, Report, Verdict
from invariants.report.causes import cause, notes, problem_cards, problem_entries, replay_command
from invariants.report.days import calendar
from invariants.report.markup import Content, Markup, tag
from invariants.report.outline import Entry, Outline, Result, in_words
from invariants.report.page import badge, card, fold, prose, section
from invariants.report.terminal import counted, violation_lines
from invariants.report.timeline import ABOUT_MARKS

_RESULTS: dict[Verdict, Result] = {
    "held": "passed",
    "accepted": "passed",
    "violated": "failure",
    "inconclusive": "error",
    "not_applicable": "skipped",
}


def outline(report: Report, out: Path) -> Outline:
    assertions = sum(clause.assertions for clause in report.clauses)
    extent = f"{counted(assertions, 'assertion')} in {counted(report.cases, 'case')}"
    entries = [_entry(clause, report, out) for clause in report.clauses]
    entries += problem_entries(report.problems)
    violated = [clause for clause in report.clauses if clause.findings]
    sections = [
        section(
            "What broke",
            (_violation(clause, report, out, clause is violated[0]) for clause in violated),
            lead=ABOUT_MARKS,
        ),
        section("What could not be judged", _doubts(report), problem_cards(report.problems)),
        section("Every clause", _invariants(report.clauses)),
        section(
            "The weave",
            tag("div.panel", calendar(report.days)) if report.days else None,
            lead="The days of one simulated life, as the system recorded them.",
        ),
        notes(report.notes, report.left_out),
    ]
    return Outline(report.command, report.status, _headline(report), extent, entries, sections, report.notes)


def _headline(report: Report) -> str:
    return "Partial run: " * report.partial + _outcome(report)


def _outcome(report: Report) -> str:
    verdicts = [clause.verdict for clause in report.clauses]
    for verdict in ("violated", "inconclusive"):
        if verdict in verdicts:
            return f"{counted(verdicts.count(verdict), 'clause')} {verdict}"
    if report.status:
        return "The run is inconclusive"
    accepted = f", {verdicts.count('accepted')} accepted as violated" * ("accepted" in verdicts)
    return f"{counted(verdicts.count('held'), 'clause')} held{accepted}"


def _entry(clause: ClauseResult, report: Report, out: Path) -> Entry:
    if clause.findings:
        message, detail = clause.findings[0].message, "\n".join(violation_lines(clause, out, report.config))
    else:
        message = clause.cause or "; ".join([_counts(clause), *_remarks(clause)])
        detail = clause.cause and f"{in_words(clause.verdict)}: {clause.cause}"
    return Entry(clause.id.partition(".")[0], clause.id, clause.verdict, _RESULTS[clause.verdict], message, detail)


def _counts(clause: ClauseResult) -> str:
    return f"{counted(clause.assertions, 'assertion')} in {counted(clause.cases, 'case')}"


def _remarks(clause: ClauseResult) -> Iterator[str]:
    if clause.relaxed:
        yield f"relaxed by: {', '.join(clause.relaxed)}"
    if clause.unreached:
        yield f"never reached: {', '.join(clause.unreached)}"
    yield from (f"accepted because: {reason}" for reason in dict.fromkeys(reason for _, reason in clause.accepted))


def _violation(clause: ClauseResult, report: Report, out: Path, first: bool) -> Markup:
    causes = [
        cause(finding, replay_command(finding, out, report.config), opened=first and not number)
        for number, finding in enumerate(clause.findings)
    ]
    doubt = tag("p.quiet", "Besides, ", prose(clause.cause)) if clause.cause else None
    promise = tag("p.promise", prose(clause.promise))
    return card("violated", tag("code", clause.id), promise, causes, doubt, anchor=clause.id)


def _doubts(report: Report) -> Iterator[Markup]:
    by_cause: dict[str, list[str]] = {}
    for clause in report.clauses:
        if clause.verdict == "inconclusive":
            by_cause.setdefault(clause.cause, []).append(clause.id)
    for why, ids in by_cause.items():
        title = tag("code", ids[0]) if len(ids) == 1 else counted(len(ids), "clause")
        yield card("inconclusive", title, tag("p.verbatim", why), tag("p.quiet", ", ".join(ids)) if ids[1:] else None)


def _invariants(clauses: list[ClauseResult]) -> Iterator[Content]:
    groups: dict[str, list[ClauseResult]] = {}
    for clause in clauses:
        groups.setdefault(clause.id.partition(".")[0], []).append(clause)
    unclaimed = []
    for name, own in groups.items():
        if any(clause.claimed or clause.verdict != "not_applicable" for clause in own):
            yield tag("h3.group", name), tag("ul.rows", map(_row, own))
        else:
            unclaimed += own
    if unclaimed:
        title = f"{counted(len(unclaimed), 'clause')} of invariants that the config does not claim"
        yield fold(title, tag("ul.rows", map(_row, unclaimed)))


def _row(clause: ClauseResult) -> Markup:
    name = tag("code", clause.id)
    remarks = [clause.cause] * (clause.verdict == "not_applicable") + list(_remarks(clause))
    return tag(
        "li",
        badge(clause.verdict),
        tag(
            "div",
            tag("a", name, href=f"#{clause.id}") if clause.findings else name,
            tag("p", prose(clause.promise)),
            (tag("p.remark", prose(remark)) for remark in remarks),
        ),
        tag("span.count", _counts(clause)) if clause.assertions else None,
    )
