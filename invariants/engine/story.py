"""Tells a history, and what came of it, in words."""

import re

from msgspec import Struct
from msgspec.structs import replace

from invariants import steps as s
from invariants.history import History
from invariants.marks import MARK
from invariants.protocol import Day
from invariants.report.text import shorten, spaced_out
from invariants.spec import Assertion
from invariants.system import options_of
from invariants.trace import Event, Trace
from invariants.wire import Request

_MOST_REQUESTS, _MOST_MESSAGES, _MOST_DAYS, _EXCERPT = 4, 6, 120, 420

_FILE_FAULTS: dict[s.FileFault, str] = {
    "missing": "remove {}",
    "empty": "empty {}",
    "blank": "leave only white space in {}",
    "undecodable": "put one cp1252 quote in {}",
    "utf16": "save {} as UTF-16",
    "unreadable": "make {} unreadable",
    "folder": "put a folder in place of {}",
    "dangling": "make {} a dangling link",
    "cut": "cut {} in half",
    "altered": "change one character of {}",
    "scaffold": "leave only a heading and a comment in {}",
    "zeroed": "fill {} with null bytes",
    "corrupt": "fill {} with garbage",
    "unmounted": "unmount {}, leaving an empty folder",
    "evicted": "evict {} to the cloud, leaving a stub",
}


class Sent(Struct, omit_defaults=True):
    """One request, short enough for a report."""

    model: str
    characters: int
    messages: list[tuple[str, str]]  # role and excerpt
    fault: str | None = None
    holds_evidence: bool = False  # anywhere in the whole request
    unshown: int = 0  # further messages


class Moment(Struct, omit_defaults=True):
    """One step as written. For a repeat, what came of its last act, or of the one that broke the clause."""

    step: str
    result: str = ""
    sent: list[Sent] = []
    violation: str = ""
    evidence: str = ""  # the missing or leaked text
    unshown: int = 0  # further requests
    days: list[Day] = []  # the weave, as a look found it


def tell(steps: History, trace: Trace | None = None, broken: Assertion | None = None) -> list[Moment]:
    moments = [Moment(describe(step)) for step in steps]
    events = trace.events if trace else []
    telling = {event.position: event for event in events if _has_news(event)}
    if broken:
        event = events[broken.event]
        telling[event.position] = event
        moments[event.position].violation = shorten(broken.message, 400)
        moments[event.position].evidence = broken.evidence[:300]
    for position, moment in enumerate(moments):
        if position not in telling:
            continue
        event = telling[position]
        evidence = spaced_out(moment.evidence)
        moment.result = _result(event, evidence)
        requests = [request for request in event.requests if request.kind != "listing"]
        moment.sent = [_sent(request, evidence) for request in _most_telling(requests, evidence)]
        moment.unshown = len(requests) - len(moment.sent)
        moment.days = _days(event.views.get("days", []), moment.violation)
    return moments


def describe(step: s.Step) -> str:
    match step:
        case s.Chat():
            place = "a new conversation" if step.conversation == "{new}" else step.conversation
            options = [f"in {place}"] * (step.conversation != s.Chat().conversation)
            options += [_option(name, getattr(step, name)) for name in options_of(step)]
            return f"chat {_quote(step.message)}" + (f" ({', '.join(options)})" if options else "")
        case s.Job():
            return f"run the job {step.name}"
        case s.Boot():
            return f"boot {step.agent}"
        case s.Direct():
            parts = [str(message.get("role")) for message in step.messages]
            parts += ["tools"] * step.tools + ["thinking"] * step.thinking
            return f"call the model adapter with {', '.join(parts)}"
        case s.Seal():
            return "seal the documents"
        case s.Work():
            return "make a work"
        case s.Remember():
            return f'remember {step.file} as "{shorten(step.text, 80)}"'  # its marks stay, since they name the file
        case s.Recall():
            return f"recall {_quote(step.query)}"
        case s.Install():
            return f"install afresh with seed {step.seed}" + f", hash seed {step.hash_seed}" * bool(step.hash_seed)
        case s.Restart():
            changes = [_option(name, getattr(step, name)) for name in step.__struct_fields__ if getattr(step, name)]
            return "restart" + (f" ({', '.join(changes)})" if changes else "")
        case s.Crash(tears=str()):
            return f"{describe(replace(step, tears=None))}, leaving half a line in {step.tears}"
        case s.Crash():
            when = "when it reaches the model" if step.at == "model" else f"after write {step.at}"
            if step.during:
                return f"{describe(step.during)}, killed {when}"
            return "kill it" if step.at == "model" else f"start it, killed {when}"
        case s.Together():
            return f"at once: {describe(step.first)}, and {describe(step.second)}"
        case s.Wait():
            amounts = {unit: getattr(step, unit) for unit in step.__struct_fields__}
            span = " and ".join(f"{abs(n)} {unit[:-1] if abs(n) == 1 else unit}" for unit, n in amounts.items() if n)
            return f"set the clock back {span}" if min(amounts.values()) < 0 else f"let {span or 'no time'} pass"
        case s.Clock():
            changes = [f"move to {step.zone}"] * bool(step.zone) + [f"set the clock to {step.at}"] * bool(step.at)
            return " and ".join(changes)
        case s.Break():
            return _FILE_FAULTS[step.how].format(step.file)
        case s.Mend():
            return f"mend {step.file}"
        case s.Edit():
            return f"save new text in {step.file}" + f" ({step.style})" * (step.style != "plain")
        case s.Write():
            return f"the user saves {step.file}" + " by replacement" * step.replace
        case s.Delete():
            return f"the user deletes {step.file}"
        case s.Fail():
            model = step.model or ("the first model asked" if step.first else "every ordinary model")
            return f"make {model} fail ({step.how}{f', {step.times} x' if step.times else ''})"
        case s.Heal():
            return "heal the models"
        case s.Script():
            reply = _quote("|".join(step.chunks)) + "".join(f" and call {call.name}" for call in step.tool_calls)
            return f"have {step.model or 'the model'} reply {reply}" + (f" to {_quote(step.when)}" if step.when else "")
        case s.Listing():
            return f"list only {', '.join(step.models) or 'nothing'}"
        case s.Look():
            return f"look at {', '.join(step.views)}"
        case s.Repeat():
            return f"{step.times} times: {'; '.join(map(describe, step.steps))}"


def _option(name: str, value: object) -> str:
    return name if value is True else f"{name.replace('_', ' ')} {shorten(str(value), 30)}"


def _quote(text: str) -> str:
    words = MARK.sub("", text[:400].replace("{mark}", ""))
    return f'"{shorten(words, 48)}"' + f" [{len(text):,} characters]" * (len(text) > 400)


def _has_news(event: Event) -> bool:
    return bool(event.outcome or event.requests or not event.effect or "days" in event.views)


def _result(event: Event, evidence: re.Pattern[str]) -> str:
    if event.outcome is None:
        return "" if event.effect else "no effect"
    text = _excerpt(event.text, evidence, 280) if evidence.search(event.text) else event.text[-2000:]
    result = event.outcome.status + (f": {shorten(text, 300)}" if text.strip() else "")
    if evidence.search(event.delivered) and not evidence.search(event.text):
        result += f"; delivered: {shorten(_excerpt(event.delivered, evidence, 280), 300)}"
    return result


def _most_telling(requests: list[Request], evidence: re.Pattern[str]) -> list[Request]:
    """The last few, and always the first that holds the evidence and the first that lacks it: one is the breach."""
    latest_first = range(len(requests))[::-1]
    first_of_its_kind = {bool(evidence.search(requests[n].text)): n for n in latest_first}
    shown = list(dict.fromkeys([*first_of_its_kind.values(), *latest_first]))[:_MOST_REQUESTS]
    return [requests[n] for n in sorted(shown)]


def _sent(request: Request, evidence: re.Pattern[str]) -> Sent:
    messages = request.messages
    telling = [n for n, message in enumerate(messages) if evidence.search(message.text)][:1]
    shown = sorted({0, *telling, *range(len(messages))[2 - _MOST_MESSAGES :]}) if messages else []
    return Sent(
        shorten(request.model or request.endpoint, 100),
        sum(len(message.text) for message in messages),
        [(messages[n].role, _excerpt(messages[n].text, evidence, _EXCERPT)) for n in shown],
        request.fault,
        holds_evidence=bool(evidence.search(request.text)),
        unshown=len(messages) - len(shown),
    )


def _excerpt(text: str, evidence: re.Pattern[str], size: int) -> str:
    found = evidence.search(text) if len(text) > size else None
    start = max(found.start() - max(size - len(found[0]), 0) // 2, 0) if found else 0
    return "…" * bool(start) + text[start : start + size] + "…" * (start + size < len(text))


def _days(days: list[Day], violation: str) -> list[Day]:
    """The rows around the first that the violation names, or else the latest."""
    named = next((n for n, row in enumerate(days) if str(row.day) in violation), len(days))
    start = max(min(named - _MOST_DAYS // 2, len(days) - _MOST_DAYS), 0)
    return [replace(row, note=shorten(row.note, 80)) for row in days[start : start + _MOST_DAYS]]
