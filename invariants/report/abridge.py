"""Keeps a report small however much went wrong. Every cause stays listed, and its history file stays whole."""

from collections.abc import Iterable

from msgspec.structs import replace

from invariants.engine.story import Moment
from invariants.engine.verdicts import Finding
from invariants.report.serialise import as_json
from invariants.report.text import shorten

_STORY_BYTES = 600_000  # of JSON, for all of a report's stories; a page can take five times that to escape them


def abridge(*tiers: Iterable[list[Finding]]) -> None:
    """Shorten the findings in these lists. Within a tier, each list's first gets its room before any list's second."""
    room = _STORY_BYTES
    for lists in tiers:
        places = [(number, findings) for findings in lists for number in range(len(findings))]
        for number, findings in sorted(places, key=lambda place: place[0]):
            findings[number], size = _told_within(findings[number], min(room, _STORY_BYTES // 10))
            room -= size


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
