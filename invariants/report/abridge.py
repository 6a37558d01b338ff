"""Keeps a report small however much went wrong. Every cause stays listed, and its history file stays whole."""

from itertools import zip_longest

from msgspec.structs import replace

from invariants.engine.story import Moment
from invariants.engine.verdicts import Finding, Report
from invariants.report.serialise import as_json
from invariants.report.text import shorten

_STORY_BYTES = 600_000  # of JSON, for all of a report's stories; a page can take five times that to escape them


def abridged(report: Report) -> Report:
    """Each clause's first cause gets its share of the room before any clause's second."""
    clauses = [replace(clause, findings=[]) for clause in report.clauses]
    room = _STORY_BYTES
    for layer in zip_longest(*(clause.findings for clause in report.clauses)):
        for clause, finding in zip(clauses, layer, strict=True):
            if finding:
                told, size = _told_within(finding, min(room, _STORY_BYTES // 10))
                clause.findings.append(told)
                room -= size
    return replace(report, clauses=clauses)


def gist(story: list[Moment]) -> list[Moment]:
    """Every step, with the requests and days of only the one that broke the clause."""
    return [moment if moment.violation else Moment(moment.step, moment.result) for moment in story]


def _told_within(finding: Finding, room: int) -> tuple[Finding, int]:
    whole = replace(finding, message=shorten(finding.message, 400))
    outline = [Moment(moment.step, violation=moment.violation) for moment in whole.story]
    for steps, story in ((whole.steps, whole.story), ((), gist(whole.story)), ((), outline)):
        if (size := len(as_json((steps, story)))) <= room:
            return replace(whole, steps=steps, story=story), size
    return replace(whole, message=shorten(whole.message, 160), steps=(), story=[]), 0
