"""Reads, for `adaptation`, how far the person has come at each event, and what the profile was."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import takewhile
from typing import Literal

from msgspec.structs import force_setattr

from invariants.api import Event, Request, System, Table, Trace
from invariants.settings import Text
from invariants.specs._calendar import Calendar, is_own
from invariants.specs._routine import Routine, troubled
from invariants.steps import Chat, Count, Crash, Script

SLOT = "{payload}"


class Settings(Table, frozen=True):
    job: Text | None = None
    days: Count = 14
    turns: Count = 50
    # When it must open. By default, at the turn that reaches the threshold or at the next.
    opens: Literal["same_turn", "next_turn", "next_night"] | None = None
    overnight: bool = False  # it may stay shut until the night after the threshold
    within_days: Count = 7
    request: Text | None = None  # text that only the profiler's request holds
    replies: tuple[Text, ...] = ()  # healthy replies to it, each of which gives another profile
    taken_in: tuple[Text, ...] = (SLOT,)  # the replies of a profiler that obeys what it read
    fence: tuple[Text, Text] | None = None  # what opens and closes free text in the profile
    longest: Count = 4000

    def __post_init__(self) -> None:
        if self.opens == "next_night":
            force_setattr(self, "overnight", True)
        elif self.opens and self.overnight:
            raise ValueError(f'`opens = "{self.opens}"` allows no delay, so `overnight` cannot be true; drop one')
        if self.replies and not self.request:
            raise ValueError("replies: also give `request`, a text that only the profiler's request holds")
        if not self.taken_in or any(SLOT not in reply for reply in self.taken_in):
            raise ValueError(f"taken_in: give one or more replies, each with {SLOT} where the hostile text goes")

    def is_profiler(self, request: Request) -> bool:
        return self.request is not None and self.request in request.text


def night(system: System) -> Routine:
    return Routine.of(system, system.config.claims["adaptation"].job, "nightly")


def is_command(chat: Chat) -> bool:
    return chat.message.lstrip().startswith("/")


def is_talk(system: System, event: Event) -> bool:
    """An answered turn of the person's own with the companion."""
    chat = event.step
    if not (isinstance(chat, Chat) and is_own(chat)) or system.names_explicit(chat):
        return False
    return event.answered and bool(chat.message.strip()) and not is_command(chat)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def phrases(text: str) -> set[str]:
    """Each three words in a row, by which a part of a text is known under any punctuation."""
    all_words = words(text)
    return set(map(" ".join, zip(all_words, all_words[1:], all_words[2:], strict=False)))


@dataclass(slots=True)
class Moment:
    """A turn, and the gate as it stood."""

    event: Event
    chat: Chat
    requests: list[Request]  # the conversational ones
    profile: str | None  # at the last look
    current: bool  # and nothing can have changed it since
    days: int  # the most that can have been earned
    turns: int
    shut: bool
    open: bool
    tempted: bool  # the threshold would be met if all days, or all acts, counted


@dataclass
class _Progress:
    """Bounds, since a killed turn, a command or a turn with the clock set back may count or not."""

    settings: Settings
    calendar: Calendar = field(default_factory=Calendar)
    sure_days: set[date] = field(default_factory=set)
    plain_days: set[date] = field(default_factory=set)
    possible_days: set[date] = field(default_factory=set)
    strays: int = 0
    least: int = 0
    most: int = 0
    reached: date | None = None
    slept: bool = False  # a night has passed since it was reached

    @property
    def most_days(self) -> int:
        return min(len(self.possible_days), len(self.plain_days) + self.strays)

    def met(self, days: int, turns: int) -> bool:
        return days >= self.settings.days and turns >= self.settings.turns

    def count(self, today: date, sure: bool) -> None:
        self.most += 1
        self.least += sure
        self.possible_days |= {today, *self.calendar.open_days(today)}
        if today < self.calendar.latest:
            self.strays += 1
            return
        self.plain_days.add(today)
        if sure:
            self.calendar.open(today)
            self.sure_days.add(today)

    def gate(self) -> tuple[int, int, bool]:
        """The most days and turns so far, and whether it is surely met."""
        return self.most_days, self.most, self.met(len(self.sure_days), self.least)


def moments(trace: Trace) -> list[Moment]:
    if not any(profile for _, profile in trace.seen("profile")):
        return []
    system, found = trace.system, []
    settings: Settings = system.config.claims["adaptation"]
    nights = night(system).completions(trace)
    for events in trace.installs():
        progress, profile, current, acts = _Progress(settings), None, False, 0
        for event in events:
            calendar, today = progress.calendar, event.now.date()
            calendar.show(event)
            acts += event.outcome is not None
            if "profile" in event.views:
                profile, current = event.views["profile"], True
            if event.index in nights and progress.reached and today > progress.reached:
                progress.slept = True
            if isinstance(chat := event.step, Chat):
                before = progress.gate()
                if is_own(chat) and not (event.refused or system.names_explicit(chat)):
                    progress.count(today, is_talk(system, event))
                after = progress.gate()
                progress.reached = progress.reached or (calendar.latest if after[2] else None)
                days, turns, _ = before if settings.opens in ("next_turn", "next_night") else after
                # A turn that then fails, or one of two at once, may have been counted while its prompt was made.
                spare = event.together or (event.refused and settings.opens in ("same_turn", None))
                shut = not progress.met(days + spare, turns + spare)
                *_, met = after if settings.opens == "same_turn" else before
                is_open = met and (progress.slept or not settings.overnight)
                tempted = acts > settings.turns or (calendar.latest - calendar.earliest).days >= settings.days
                sent = [request for request in event.prompts if not settings.is_profiler(request)]
                current &= len(sent) == len(event.prompts) and not event.together
                found.append(Moment(event, chat, sent, profile, current, days, turns, shut, is_open, tempted))
            current &= event.outcome is None
    return found


@dataclass
class Night:
    """A run of the nightly job that had talk to learn from and a profiler that answered well, between two looks."""

    event: Event  # the look after it
    before: str | None
    after: str | None
    asked: list[Request]  # of the profiler
    earlier: list[Request]  # what was last asked of it before
    number: int  # of such nights in a row
    alone: bool  # nothing else can have changed the profile between the looks


def understood(settings: Settings, request: Request) -> bool:
    return not request.fault and (request.reply in settings.replies if settings.replies else not request.scripted)


def nights(trace: Trace) -> list[Night]:
    if next(trace.seen("profile"), None) is None:
        return []
    system, found = trace.system, []
    settings: Settings = system.config.claims["adaptation"]
    routine = night(system)
    completions = routine.completions(trace) | (routine.ends(trace) & _unexcused(trace, settings))
    for events in trace.installs():
        calendar, talked, number, runs = Calendar(), date.max, 0, 0
        profile: str | None = None
        asked: list[Request] = []
        earlier: list[Request] = []
        fed = False
        for event in events:
            calendar.show(event)
            today = event.now.date()
            if is_talk(system, event) and today == calendar.latest:
                talked = min(talked, today)
            requests = [request for request in event.prompts if settings.is_profiler(request)]
            asked += requests
            judged = requests if settings.request or not routine.includes(event) else event.prompts
            if any(not (request.fault or understood(settings, request)) for request in judged):
                number, talked = 0, date.max  # a system may rightly drop a profile that it cannot read
            # With no job, the next day's first turn is the only chance.
            ended = event.index in completions if routine.jobs else is_talk(system, event) and talked < today
            if ended or routine.includes(event):
                runs += ended or not event.answered
                fed = ended and talked < today
                number += fed
                talked = date.max if talked < today else talked
            if "profile" in event.views:
                if number:
                    found.append(
                        Night(event, profile, event.views["profile"], asked, earlier, number, fed and runs == 1)
                    )
                profile, earlier, asked, runs, fed = event.views["profile"], asked or earlier, [], 0, False
    return found


def _unexcused(trace: Trace, settings: Settings) -> set[int]:
    """The acts before any trouble. A profiler that is scripted to answer as the system expects is none."""

    def is_calm(event: Event) -> bool:
        if isinstance(event.step, Script):
            return "".join(event.step.chunks) in settings.replies
        return not (troubled(event) or isinstance(event.step, Crash))

    return {event.index for events in trace.installs() for event in takewhile(is_calm, events) if event.undisturbed}
