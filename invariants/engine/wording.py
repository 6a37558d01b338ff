"""Describes a request by what stays the same from one history to the next."""

import re
from functools import lru_cache
from hashlib import blake2s

import msgspec

from invariants.engine.faults import Asked, Role
from invariants.marks import marks_in
from invariants.steps import Chat, Fail, Job, Listing
from invariants.trace import Event, Trace
from invariants.wire import Request

# Ids, marks, times and paths stay in one piece, so that they can be left out whole.
_TOKEN = re.compile(r"[a-z0-9_/\\-]+|[^\W\x00-\x7f]+")
_CALENDAR = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|(sept?|nov|dec)(ember)?|oct(ober)?|morning|afternoon|evening|night|[ap]m|utc|gmt"
)


def digest(text: str) -> str:
    """Short, so that it gives no secret away: many texts have the same one."""
    return blake2s(text.encode(errors="replace"), digest_size=3).hexdigest()


def describe(request: Request, event: Event, trace: Trace) -> Asked:
    first = first_attempt(request, event)
    words = frozenset().union(*(_words(message.text) for message in request.messages))
    given = trace.derive(_given)
    named = isinstance(event.step, Chat) and event.step.model == request.model
    return Asked(
        digest(request.model),
        _role(request, event),
        "first" if first is request else "retry" if first.model == request.model else "fallback",
        # As a substring, since a system may cut the person's text in the middle of a word.
        frozenset(digest(word) for word in words if word not in given),
        frozenset(map(digest, words)),
        named or event.index in trace.derive(_after_an_outage),
    )


def first_attempt(request: Request, event: Event) -> Request:
    """The failed request that this one tries again, or else itself."""
    first, question = request, _question(request)
    at = next((at for at, one in enumerate(event.prompts) if one is request), 0)
    for earlier in reversed(event.prompts[:at]):
        if _question(earlier) == question:
            if not earlier.fault:
                break
            first = earlier
    return first


def _role(request: Request, event: Event) -> Role:
    if isinstance(event.step, Job) and not event.together:
        return "aside"
    delivered = [one for one in event.prompts if marks_in(one.reply) & marks_in(event.delivered)]
    if len(delivered) != 1 or event.together or request.fault or request.scripted:
        return "unknown"
    return "reply" if delivered[0] is request else "aside"


def _question(request: Request) -> frozenset[str]:
    return _words(next((message.text for message in reversed(request.messages) if message.role == "user"), ""))


@lru_cache(maxsize=256)  # each request repeats the messages of the last
def _words(text: str) -> frozenset[str]:
    tokens = set(_TOKEN.findall(text.lower()))
    return frozenset(one for one in tokens if one.isalpha() and not (one.startswith("zq") or _CALENDAR.fullmatch(one)))


def _given(trace: Trace) -> str:
    """The words that the harness put in: documents, steps and the models' replies."""
    texts = {"user assistant"}
    for event in trace.events:
        texts.update(value for value in msgspec.structs.astuple(event.step) if isinstance(value, str))
        texts.update(request.reply for request in event.requests)
        texts.update(version.text for versions in event.state.documents.values() for version in versions[-2:])
    return " ".join(frozenset().union(*map(_words, texts)))


def _after_an_outage(trace: Trace) -> set[int]:
    found: set[int] = set()
    for events in trace.installs():
        if first := next((event for event in events if isinstance(event.step, Fail | Listing)), None):
            found.update(range(first.index, events[-1].index + 1))
    return found
