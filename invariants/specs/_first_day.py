"""Reads, for `signature`, each install's first day: what was said on it, and from when it has surely closed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

import msgspec
from msgspec.structs import replace

from invariants.api import Event, System, Trace, marks_in
from invariants.specs._installs import KeptInFile, intact_installs
from invariants.steps import Chat, Heal, Install, Job, Look, Remember, Script, Write


class Settings(KeptInFile, frozen=True):
    job: str | None = None  # the job that closes a day; without one, the first turn of a later day does
    turn_closes: bool = False  # such a turn does so too, though there is a job


@dataclass(slots=True)
class FirstDay:
    day: date
    before: list[Event]  # up to the day's end
    during: list[Event]  # those of them that surely fell on it
    after: list[Event]
    closing: Event | None = None  # the act that closed it, or the look that found it closed
    words: tuple[tuple[str, str | None, str], ...] = ()  # what is hashed: each message, attachment and reply
    setting: bytes | None = None  # all else that it might be hashed from; None if that is not known
    signed: list[tuple[Event, str | None]] = field(default_factory=list)  # the looks at the signature, after the day

    @property
    def closed(self) -> list[Event]:
        return [event for event in self.after if self.closing and event.index >= self.closing.index]


def first_days(trace: Trace) -> list[FirstDay]:
    if not trace.events or all(event.now.date() == trace.events[0].now.date() for event in trace.events):
        return []
    days = (_first_day(events, trace.system) for events in trace.derive(intact_installs))
    return [day for day in days if day and day.after]


def is_own_turn(event: Event, system: System) -> bool:
    """An ordinary turn that the person sent."""
    chat = event.step
    return isinstance(chat, Chat) and not (system.names_explicit(chat) or chat.speaker or chat.automated)


def text_of(first: FirstDay, system: System) -> dict[str, str]:
    """The marks of the day's text, each with what it stood in. One that also came from elsewhere may stay."""
    # What these jobs have the model write is about the person, and is kept by design.
    learning = {getattr(system.config.claims.get(name), "job", None) for name in ("signature", "adaptation")}
    text: dict[str, str] = {}
    for event in first.during:
        step = event.step
        if isinstance(step, Chat):
            text |= dict.fromkeys(marks_in(f"{step.message} {step.attachment}"), "a message")
        for request in event.prompts:
            about_the_day = isinstance(step, Chat) or not text.keys().isdisjoint(marks_in(request.text))
            if about_the_day and not (isinstance(step, Job) and step.name in learning):
                text |= dict.fromkeys(marks_in(request.reply) - text.keys(), "a reply")
    during = {event.index for event in first.during}
    for event in (*first.before, *first.after):
        for words in _other_sources(event, event.index in during):
            for mark in marks_in(words):
                text.pop(mark, None)
    return text


def _other_sources(event: Event, during: bool) -> Iterator[str]:
    if isinstance(event.step, Write | Remember):
        yield f"{event.step.file} {event.step.text}"
    if not during:
        yield from (request.reply for request in event.requests if request.scripted)
        if isinstance(event.step, Chat):
            yield f"{event.step.message} {event.step.attachment} {event.step.addendum}"


def _first_day(events: list[Event], system: System) -> FirstDay | None:
    founding = next((event for event in events if event.answered and is_own_turn(event, system)), None)
    if not founding:
        return None
    day, zone = founding.now.date(), founding.now.tzinfo
    earlier = [event for event in events if event.index < founding.index and _reaches_system(event)]
    if any(event.now.date() > day or (event.now.date() < day and _may_found(event, system)) for event in earlier):
        return None  # the clock was set back, or an earlier day may be the first
    first = FirstDay(day, [], [], [])
    for event in events:
        # After a change of zone, a system may count its days in either.
        dates = {event.now.date(), event.now.astimezone(zone).date()}
        if first.after or (event.index > founding.index and max(dates) > day and _reaches_system(event)):
            first.after.append(event)
        else:
            first.before.append(event)
            if dates == {day}:
                first.during.append(event)
    later = [event for event in first.after if min(event.now.date(), event.now.astimezone(zone).date()) > day]
    first.closing = _closing(later, system)
    since = later[0].index if later else events[-1].index + 1
    first.signed = [(e, e.views["signature"]) for e in first.after if e.index >= since and "signature" in e.views]
    if later and len(later) == len(first.after):  # else the clock came back, and the day may have gone on
        _describe(first, system)
    return first


def _reaches_system(event: Event) -> bool:
    return event.outcome is not None or isinstance(event.step, Look)


def _may_found(event: Event, system: System) -> bool:
    return isinstance(event.step, Chat) and not event.refused and not system.names_explicit(event.step)


def _closing(later: list[Event], system: System) -> Event | None:
    """After a kill, only a whole closing act shows that the erasure has had its chance."""
    settings: Settings = system.config.claims["signature"]
    by_turn = settings.turn_closes or not settings.job
    interrupted = False
    for event in later:
        interrupted |= event.step.do == "crash" or (event.refused and bool(event.state.broken))
        closes = (
            event.step.name == settings.job if isinstance(event.step, Job) else by_turn and is_own_turn(event, system)
        )
        if event.state.broken or event.together:
            continue
        if (closes and event.answered) or (event.views.get("signature") and not interrupted):
            return event
    return None


def _describe(first: FirstDay, system: System) -> None:
    """Split the day into its conversation and everything else, so that installs can be compared."""
    during = {event.index for event in first.during}
    words = []
    setting: list[object] = [first.before[0].state.seed, first.after[0].now.date()]
    for event in first.before:
        step = event.step
        if event.together or step.do == "crash":
            return
        if isinstance(step, Install | Script | Heal | Look):
            continue
        replies = [request.reply for request in event.prompts]
        if isinstance(step, Chat) and system.names_explicit(step):
            step, replies = replace(step, message=""), []
        elif isinstance(step, Chat) and event.answered and event.index in during and is_own_turn(event, system):
            words.append((step.message, step.attachment, event.delivered))
            step = replace(step, message="", attachment=None)
            replies = [reply for reply in replies if reply.strip() not in event.delivered]
        setting.append((step, event.now, event.answered, replies))
    first.words, first.setting = tuple(words), msgspec.json.encode(setting)
