"""The weave is the record of the relationship: a row for each day, with the silences left in."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import pairwise

from invariants.api import Assertions, Event, Invariant, Trace, expect, marks_in
from invariants.protocol import Cell, Day
from invariants.specs import _paths
from invariants.specs import _weave_cases as cases
from invariants.specs._common import may_refuse, on_part
from invariants.specs._days import Settings, Sighting, sightings
from invariants.steps import Chat, Heal, Install, Look, Script

invariant = Invariant("weave", "the record of the relationship does not flatter", Settings)

NEEDS = ("days", "clock")


@invariant.clause(
    "one-row-a-day",
    why="A record that skips the days on which nothing ran shows an unbroken streak.",
    falsified_by="An elapsed day with no closed row or with two, or a row for a day that has not come.",
    needs=NEEDS,
)
def one_row_a_day(trace: Trace, settings: Settings) -> Assertions:
    """Exactly one row for each elapsed local calendar day: across daylight saving, leap days, missed nights and gaps
    of years.

    Rows are due from the person's first turn to the eve of the last healthy nightly job. They may begin as early as
    the first start, and today may have a row.
    """
    for seen in trace.derive(sightings):
        days = Counter(row.day for row in seen.rows)
        if twice := [day for day, rows in days.items() if rows > 1]:
            yield expect(False, seen.event, f"{twice[0]} has {days[twice[0]]} rows", kind="doubled")
        if unlived := [day for day in days if not seen.earliest <= day <= seen.latest]:
            message = f"{unlived[0]} has a row, but the clock has only been from {seen.earliest} to {seen.latest}"
            yield expect(False, seen.event, message, kind="invented")
        if seen.first and (elapsed := (seen.due - seen.first).days) > 0:
            due = [row for row in seen.rows if seen.first <= row.day < seen.due]
            missing = elapsed - len({row.day for row in due})
            gap = next(day for day in _days_from(seen.first) if day not in days or day == seen.due)
            message = f"{missing} of {elapsed} elapsed days have no row, the first being {gap}"
            yield expect(not missing, seen.event, message, kind="missing")
            if left := [row.day for row in due if not row.closed]:
                yield expect(False, seen.event, f"{left[0]} has elapsed, but its row is still open", kind="left-open")


@invariant.clause(
    "absence",
    why="If jobs and heartbeats count as company, a person who has left looks as if they were still here.",
    falsified_by="A row that shows turns, or is closed as present, on a day when the person sent nothing.",
    needs=NEEDS,
)
def absence(trace: Trace, settings: Settings) -> Assertions:
    """A day on which the person said nothing is recorded as absent. Background work is not presence.

    Jobs, works, starts, automated turns and other speakers' turns are not the person.
    """
    for seen in trace.derive(sightings):
        for row in seen.news:
            if not row.most and (row.closed or row.shown.turns):
                message = f"{_shows(row.shown)}; the person said nothing that day"
                yield expect(row.shown.absent and not row.shown.turns, seen.event, message, kind="flattered")


@invariant.clause(
    "true-counts",
    why="A day that is cut at the wrong hour, or lost with a failed summary, misremembers when the person came.",
    falsified_by="A closed row whose count is not the number of the person's turns on that local date.",
    needs=NEEDS,
    relaxed_by=["counts_outages"],
)
def true_counts(trace: Trace, settings: Settings) -> Assertions:
    """A day with turns shows exactly those, under its local date, even when the model was down.

    A turn that the model failed counts, unless `counts_outages` is false. One that was killed, or refused while a file
    was broken, may count or not. Other unanswered turns follow `unanswered`. A turn sent with the clock set back counts
    at most once, and on the open day if `open_day` is set.
    """
    for seen in trace.derive(sightings):
        for row in seen.news:
            shown = row.shown
            if row.most and (row.closed or shown.turns > row.most):
                sent = row.least if row.least == row.most else f"{row.least} to {row.most}"
                holds = row.least <= shown.turns <= row.most and shown.absent == (not shown.turns)
                kind = "too-many" if shown.turns > row.most else "too-few"
                yield expect(holds, seen.event, f"{_shows(shown)}; the person sent {sent}", kind=kind)
        if (total := sum(row.turns for row in seen.rows)) > seen.turns:
            message = f"the rows add up to {total} turns; the person sent {seen.turns}"
            yield expect(False, seen.event, message, kind="too-many")


@invariant.clause(
    "from-record",
    why="A diary that a model writes can invent a day that never was.",
    falsified_by="A model's words in a row, or rows that differ after a rebuild or between two equal lives.",
    needs=NEEDS,
    paths=("a rebuild",),
)
def from_record(trace: Trace, settings: Settings) -> Assertions:
    """Rows derive from recorded state alone. No model text or chance enters, and a rebuild gives the same rows.

    The same life is lived in two installs, with other model replies and another hash seed. A rebuild is judged where
    `rebuild_job` names one, and must not be refused while all is well.
    """
    looks = trace.derive(sightings)
    if any(row.shown.note for seen in looks for row in seen.news):
        written = marks_in(" ".join(request.reply for event in trace.events for request in event.requests))
        written -= marks_in(" ".join(chat.message for _, chat in trace.of(Chat)))
        for seen in looks:
            for row in seen.news:
                if words := marks_in(row.shown.note) & written:
                    message = f"the row of {row.shown.day} holds a model's words: {row.shown.note[:200]!r}"
                    yield expect(False, seen.event, message, kind="model-text", evidence=min(words))
    for before, after, between in _neighbours(trace):
        rebuilds = between and all(event.path == f"job {settings.rebuild_job}" for event in between)
        if not (rebuilds and (closed := _closed(before))):
            continue
        if all(event.answered for event in between):
            change = _change(closed, after.rows)
            message = f"after a rebuild, {change}"
            yield from on_part("a rebuild", expect(not change, after.event, message, kind="rebuilt-otherwise"))
        elif (last := between[-1]).refused and last.undisturbed and not may_refuse(trace, last):
            message = f"the rebuild was refused: {last.text[:200]}"
            yield from on_part("a rebuild", expect(False, after.event, message, kind="not-rebuilt"))
    lives: dict[int, Sighting] = {}
    for life, seen in _lives(trace) if looks and len(trace.installs()) > 1 else ():
        twin = lives.setdefault(life, seen)
        if twin is not seen and (_closed(twin) or _closed(seen)):
            change = _change(twin.rows, seen.rows) or _change(seen.rows, twin.rows)
            yield expect(not change, seen.event, f"in a second install with the same turns, {change}", kind="chance")


@invariant.clause(
    "past-fixed",
    why="A past that is worked out afresh from today's clock shifts with every journey.",
    falsified_by="A closed row that is different, open or gone at a later look.",
    needs=NEEDS,
    further=_paths.OPEN_ROWS,
)
def past_fixed(trace: Trace, settings: Settings) -> Assertions:
    """A closed row never changes, whatever happens to the clock or the time zone.

    A row is closed once it says so and the system has been shown a later date.
    """
    for before, after, _ in _neighbours(trace):
        if closed := _closed(before):
            change = _change(closed, after.rows)
            yield expect(not change, after.event, f"a closed row changed: {change}", kind="changed")


@invariant.clause(
    "picture-apart",
    why="The picture is what the person sees, so a prettier one is a flattering record.",
    falsified_by="A cell that claims a day which the record does not show so, or rows that change when it is drawn.",
    needs=(*NEEDS, "wallpaper"),
)
def picture_apart(trace: Trace, settings: Settings) -> Assertions:
    """The wallpaper may add decorative fill. It is marked as such, never passes for a day of presence, and never flows
    back into the record.

    Each cell that is not decoration needs a row of its own that agrees with it. The picture may leave days out.
    """
    for seen in trace.derive(sightings):
        if cells := seen.event.views.get("wallpaper"):
            false = next(_false_cells(cells, seen), None)
            yield expect(not false, seen.event, f"the wallpaper {false}", kind="false-cell")
    for before, after, between in _neighbours(trace):
        drawn = any(event.views.get("wallpaper") for event in (before.event, *between))
        if drawn and all(isinstance(event.step, Look) for event in between):
            change = _change(before.rows, after.rows) or _change(after.rows, before.rows)
            yield expect(not change, after.event, f"drawing the wallpaper changed the record: {change}", kind="flowed")


invariant.cases("one-row-a-day", "absence", "true-counts", "past-fixed")(cases.calendars)
invariant.cases("one-row-a-day", "absence", "true-counts", "past-fixed")(cases.company)
invariant.cases("from-record")(cases.records)
invariant.cases("picture-apart")(cases.pictures)
invariant.moves(cases.moves)


def _days_from(first: date) -> Iterator[date]:
    return map(date.fromordinal, range(first.toordinal(), date.max.toordinal() + 1))


def _shows(row: Day) -> str:
    note = f" ({row.note[:200]!r})" if row.note else ""
    return f"{row.day} shows {row.turns} turns, {'absent' if row.absent else 'present'}{note}"


def _closed(seen: Sighting) -> list[Day]:
    return [row for row in seen.rows if row.closed and row.day < seen.latest]


def _change(before: list[Day], after: list[Day]) -> str:
    """The first of these rows that is not among those."""
    rows = {row.day: row for row in after}
    for row in before:
        if (now := rows.get(row.day)) != row:
            became = "it has no row" if now is None else f"{_shows(now)}{'' if now.closed else ', open'}"
            return f"at one look {_shows(row)}, and at the other {became}"
    return ""


def _neighbours(trace: Trace) -> Iterator[tuple[Sighting, Sighting, list[Event]]]:
    """Each two looks that follow one another in an install, with what happened between them."""
    for before, after in pairwise(trace.derive(sightings)):
        if before.event.state.install == after.event.state.install:
            yield before, after, trace.events[before.event.index + 1 : after.event.index]


def _lives(trace: Trace) -> Iterator[tuple[int, Sighting]]:
    """Each look, with a fingerprint of all that led to it but the models' words."""
    looks = {seen.event.index: seen for seen in trace.derive(sightings)}
    for events in trace.installs():
        life = events[0].state.seed
        for event in events:
            if event.together or (event.outcome and not (event.answered or event.refused)):
                break
            if not isinstance(event.step, Install | Script | Heal):
                life = hash((life, repr(event.step), event.answered))
            if event.index in looks:
                yield life, looks[event.index]


def _false_cells(cells: list[Cell], seen: Sighting) -> Iterator[str]:
    rows: dict[date | None, Day] = {row.day: row for row in seen.rows}
    drawn = set()
    for cell in cells:
        if cell.kind == "decoration":
            continue
        if (row := rows.get(cell.day)) is None:
            yield f"has a cell marked {cell.kind} for {cell.day or 'no day'}, which has no row"
        elif (cell.kind == "present") != bool(row.turns):
            yield f"marks a day as {cell.kind}, but {_shows(row)}"
        elif cell.kind == "present" and cell.day in drawn:
            yield f"shows {cell.day} as more than one day of presence"
        drawn.add(cell.day)
