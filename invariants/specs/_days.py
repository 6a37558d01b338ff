"""Works out, for `weave`, what each row may show, and sets it beside what each look found."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import force_setattr

from invariants.api import Event, System, Table, Trace
from invariants.protocol import Day
from invariants.settings import Text
from invariants.specs._calendar import Calendar, is_own
from invariants.specs._routine import Routine
from invariants.steps import Chat


class Settings(Table, frozen=True):
    job: Text | None = None
    rebuild_job: Text | None = None
    unanswered: bool | None = None  # whether every turn that got no answer is presence, or none is
    counts_outages: bool = True  # a turn that the model failed is presence
    open_day: bool = False  # a turn sent while the clock stands in a closed day counts on the open one

    def __post_init__(self) -> None:
        if self.unanswered and not self.counts_outages:
            raise ValueError("`unanswered = true` counts every turn, so `counts_outages` cannot be false; drop one")
        if self.unanswered is False:
            force_setattr(self, "counts_outages", False)

    def must_count(self, refused: Event) -> bool:
        outage = not refused.together and any(request.fault for request in refused.prompts)
        # With a file broken, there may have been nowhere to write it down.
        return bool(self.unanswered or (outage and self.counts_outages)) and not refused.state.broken


def night(system: System) -> Routine:
    return Routine.of(system, system.config.claims["weave"].job, "nightly")


@dataclass(slots=True)
class Row:
    shown: Day
    closed: bool  # and its day has elapsed
    least: int
    most: int


@dataclass
class Sighting:
    event: Event
    rows: list[Day]
    news: list[Row]  # those that differ, or may have to, from the look before
    earliest: date
    latest: date
    first: date | None  # every day from this one
    due: date  # to the one before this must have its closed row
    turns: int  # the most that all rows may add up to


@dataclass
class _Ledger:
    settings: Settings
    calendar: Calendar = field(default_factory=Calendar)
    least: Counter[date] = field(default_factory=Counter)
    most: Counter[date] = field(default_factory=Counter)
    turns: int = 0
    first: date | None = None
    due: date = date.min
    judged: dict[date, Row] = field(default_factory=dict)

    def count(self, event: Event) -> None:
        today = event.now.date()
        if event.refused and self.settings.unanswered is False:
            return
        days = self.calendar.open_days(today)
        if not self.settings.open_day:
            days.add(today)
        self.most.update(days)
        self.turns += 1
        if event.answered or (event.refused and self.settings.must_count(event)):
            self.calendar.open(today)
            if len(days) == 1:
                (day,) = days
                self.least[day] += 1
                self.first = self.first or day

    def close(self, today: date) -> None:
        if self.first:
            self.calendar.open(today)
            self.due = max(self.due, today)

    def look(self, event: Event) -> Sighting:
        latest, news = self.calendar.latest, []
        for shown in event.views["days"]:
            closed = shown.closed and shown.day < latest
            row = Row(shown, closed, self.least[shown.day] if closed else 0, self.most[shown.day])
            if self.judged.get(shown.day) != row:
                self.judged[shown.day] = row
                news.append(row)
        earliest = self.calendar.earliest
        return Sighting(event, event.views["days"], news, earliest, latest, self.first, self.due, self.turns)


def sightings(trace: Trace) -> list[Sighting]:
    if next(trace.seen("days"), None) is None:
        return []
    routine, found = night(trace.system), []
    nights = routine.completions(trace)
    for events in trace.installs():
        ledger = _Ledger(trace.system.config.claims["weave"])
        for event in events:
            ledger.calendar.show(event)
            if isinstance(event.step, Chat) and is_own(event.step):
                ledger.count(event)
                if event.answered and not routine.jobs:  # with no job, only a turn can close a day
                    ledger.close(event.now.date())
            elif event.index in nights:
                ledger.close(event.now.date())
            elif "days" in event.views:
                found.append(ledger.look(event))
    return found
