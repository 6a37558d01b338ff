"""A check, a replay, a merge or a pytest session."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from invariants.engine.verdicts import ClauseResult, Finding, Report, Verdict
from invariants.report.days import calendar
from invariants.report.markup import Content, Markup, join, tag
from invariants.report.outline import Entry, Outline, Result
from invariants.report.page import badge, bullets, card, fold, prose, section
from invariants.report.terminal import counted, violation_lines
from invariants.report.text import shorten
from invariants.report.timeline import timeline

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
    entries += [
        Entry("run", f"problem {number}", "problem", "error", problem, problem)
        for number, problem in enumerate(report.problems, 1)
    ]
    violated = [clause for clause in report.clauses if clause.findings]
    sections = [
        section("What broke", (_violation(clause, report, out, clause is violated[0]) for clause in violated)),
        section("What could not be judged", _doubts(report)),
        section("Every clause", _invariants(report.clauses)),
        section(
            "The weave",
            tag("div.panel", calendar(report.days)) if report.days else None,
            lead="The days of one simulated life, as the system recorded them.",
        ),
        section("Notes", bullets(report.notes), _left_out(report.left_out)),
    ]
    return Outline(report.command, report.status, _headline(report), extent, entries, sections)


def _headline(report: Report) -> str:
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
        detail = clause.cause
    return Entry(clause.id.partition(".")[0], clause.id, clause.verdict, _RESULTS[clause.verdict], message, detail)


def _counts(clause: ClauseResult) -> str:
    return f"{counted(clause.assertions, 'assertion')} in {counted(clause.cases, 'case')}"


def _remarks(clause: ClauseResult) -> Iterator[str]:
    if clause.unreached:
        yield f"never reached: {', '.join(clause.unreached)}"
    yield from (f"accepted because: {reason}" for reason in dict.fromkeys(reason for _, reason in clause.accepted))


def _violation(clause: ClauseResult, report: Report, out: Path, first: bool) -> Markup:
    causes = [
        _cause(finding, out, report.config, opened=first and not number)
        for number, finding in enumerate(clause.findings)
    ]
    doubt = tag("p.quiet", "Besides, ", prose(clause.cause)) if clause.cause else None
    promise = tag("p.promise", prose(clause.promise))
    return card("violated", tag("code", clause.id), promise, causes, doubt, anchor=clause.id)


def _cause(finding: Finding, out: Path, config_option: str, opened: bool) -> Markup:
    facts = [shorten(finding.kind, 80), f"seen {counted(finding.cases, 'time')}"]
    if finding.story:
        facts.append(counted(len(finding.story), "step") + ", each needed" * finding.minimal)
    facts += ["intermittent"] * finding.intermittent
    ways = [" ".join(filter(None, (key.subject, key.path and f"({key.path})"))) for key in finding.keys]
    command = f"invariants replay {shlex.quote(str(out / finding.counterexample))} {config_option}".rstrip()
    return tag(
        "div.cause",
        fold(
            [finding.message, tag("small", " · ".join(facts))],
            timeline(finding.story) or tag("p.quiet", "The report has no room for this story. A replay tells it."),
            fold(f"Seen in {len(ways):,} ways", bullets(ways)) if len(ways) > 1 else None,
            tag("p.replay", "Replay ", tag("a", "this history", href=quote(finding.counterexample)), ":"),
            tag("pre.command", command),
            opened=opened,
        ),
    )


def _doubts(report: Report) -> Iterator[Markup]:
    by_cause: dict[str, list[str]] = {}
    for clause in report.clauses:
        if clause.verdict == "inconclusive":
            by_cause.setdefault(clause.cause, []).append(clause.id)
    for cause, ids in by_cause.items():
        title = tag("code", ids[0]) if len(ids) == 1 else counted(len(ids), "clause")
        yield card("inconclusive", title, tag("p.verbatim", cause), tag("p.quiet", ", ".join(ids)) if ids[1:] else None)
    yield from (card("problem", "with the run", tag("p.verbatim", problem)) for problem in report.problems)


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


def _left_out(left_out: dict[str, str]) -> Markup:
    by_reason: dict[str, list[str]] = {}
    for case, why in left_out.items():
        by_reason.setdefault(why, []).append(case)
    return join(
        fold(prose(f"{counted(len(cases), 'case')} left out, because {why}"), bullets(cases))
        for why, cases in by_reason.items()
    )
