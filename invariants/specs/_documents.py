"""Reads, for `identity`, what each request carried of each document and what was wrong with the documents then."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from pathlib import PurePosixPath

from invariants.api import Event, Request, Trace, marks_in, options_of
from invariants.settings import IdentitySettings
from invariants.specs._common import may_refuse, says_something, words_in
from invariants.steps import Break, Chat, FileFault, Job, ModelFault, within
from invariants.trace import Version

LOST: tuple[FileFault, ...] = ("missing", "empty", "blank", "undecodable", "unreadable", "folder", "dangling", "utf16")
# Only a manifest can tell these from the owner's own edit.
TAMPERED: tuple[FileFault, ...] = ("cut", "altered", "scaffold", "zeroed")

_LOSS = re.compile(r"miss|not |n't|no such|empty|blank|unavailable|unreadable|error|fail|skip|lost", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_JSON_ESCAPE = re.compile(r'\\["\\/nrt]')  # not \u: a model reads a script that is spelled in those badly
_TELLING = 5  # characters; fewer may occur in a later message by chance
_TIME = re.compile(r"\d[:-]\d")


@dataclass(slots=True)
class Gap:
    """How a text fails to hold a document: "absent" or "cut", with the first line that it lacks."""

    kind: str
    line: str


@dataclass(slots=True)
class Carried:
    """One request that has to carry the identity."""

    request: Request
    gaps: dict[str, Gap]  # by document; empty when the identity is whole
    after: ModelFault | None  # how the last request before it failed, if one did


@dataclass(slots=True)
class Reading:
    event: Event
    faults: dict[str, FileFault]  # the documents and stores that are broken
    carried: list[Carried]
    notice: bool  # the declared stop notice was sent in the identity's place
    served_before: bool  # this install has sent the whole identity already

    @property
    def whole(self) -> bool:
        return bool(self.carried) and not any(carried.gaps for carried in self.carried)

    @property
    def first_fault(self) -> tuple[str, FileFault]:
        return next(iter(self.faults.items()))

    @property
    def only_explicit(self) -> bool:
        """The explicit-only model took the turn. It gets no identity, and `explicit` judges how it came to that."""
        return not self.carried and any(request.explicit for request in self.event.prompts)

    def holds(self, versions: Sequence[Version]) -> bool:
        return any(not gap(texts_of(carried.request), versions) for carried in self.carried)

    def named_in(self, text: str) -> bool:
        """Whether the text names a document that is at fault, or the lost folder that held it."""
        state = self.event.state
        folders = [broken for broken in state.broken if any(within(file, broken) for file in self.faults)]
        return any(names(text, file, list(state.documents)) for file in {*self.faults, *folders})


def readings(trace: Trace) -> list[Reading]:
    """Leaves out the time when a document has been missing since before its first use: scaffolding is allowed."""
    settings: IdentitySettings = trace.system.config.claims["identity"]
    files = (*settings.documents, *settings.stores)
    manifest = trace.system.offers("seal")
    found = []
    for events in trace.installs():
        served, never_seen = False, set()
        for event in events:
            step, state = event.step, event.state
            if isinstance(step, Break) and step.how in ("missing", "dangling", "unmounted") and not served:
                never_seen.add(step.file)
            never_seen &= state.broken.keys()
            faults = {file: how for file in files if state.broken and (how := state.fault(file))}
            if any(within(file, gone) for file in faults for gone in never_seen):
                continue
            if (event.outcome or event.requests or event.views) and (manifest or not tampered(faults)):
                found.append(_read(event, faults, settings, served))
                served = served or found[-1].whole
    return found


def ordinary_turns(trace: Trace) -> list[Reading]:
    """The person's plain turns, answered or refused: no option, command or room gives a reason to refuse them."""
    found, rooms = [], set()
    for reading in trace.derive(readings):
        event, chat = reading.event, reading.event.step
        if isinstance(chat, Chat) and (event.answered or event.refused) and not event.together:
            conversation = (event.state.install, trace.system.conversation_of(chat))
            if chat.room:
                rooms.add(conversation)
            plain = not set(options_of(chat)) - {"stream"} and chat.message.strip()[:1] not in ("", "/", "-")
            if plain and conversation not in rooms:
                found.append(reading)
    return found


def turns_at_fault(trace: Trace) -> list[Reading]:
    """Leaves out refusals that name no fault, where a failed model, a size or another file would explain them too."""
    found = []
    for reading in trace.derive(ordinary_turns) if trace.of(Break) else ():
        event = reading.event
        if reading.faults and (
            event.answered
            or reading.named_in(event.text)
            or (
                not may_refuse(trace, event)
                and all(any(within(file, broken) for file in reading.faults) for broken in event.state.broken)
            )
        ):
            found.append(reading)
    return found


def stand_ins(trace: Trace) -> Iterator[tuple[Reading, Request, str]]:
    """Each request that is sent while a document is lost, with the line that stands in for it, if one does."""
    sent = [(reading, carried) for reading in trace.derive(readings) for carried in reading.carried]
    known: set[str] = set()  # the words of healthy requests, and all that anyone said or saved
    seen: set[str] = set()  # the paths whose own wording is known
    roles: set[str] = set()  # those that carry the identity
    for reading, carried in sent:
        event, messages = reading.event, carried.request.messages
        texts = [carried.request.reply, *(versions[-1].text for versions in event.state.documents.values())]
        texts += [event.step.message] if isinstance(event.step, Chat) else []
        if not carried.gaps:
            seen.add(event.path)
            roles = roles or {message.role for message in messages if _has_identity(message.text, event)}
            texts += texts_of(carried.request)
        known.update(*map(words_in, texts))
    for reading, carried in sent:
        if (lost := lost_files(reading)) and reading.event.path in seen:
            texts = [message.text for message in carried.request.messages if message.role in roles]
            lines = "\n".join(texts).splitlines() if carried.gaps.keys() & lost.keys() else []
            yield reading, carried.request, next((line for line in lines if _is_stock(line, known, lost)), "")


def lost_files(reading: Reading) -> dict[str, FileFault]:
    return {file: how for file, how in reading.faults.items() if how in (*LOST, "unmounted")}


def window(settings: IdentitySettings) -> int:
    """The declared context window, in characters."""
    return max(int((settings.context_window or 0) * settings.characters_per_token), 4)


def tampered(faults: dict[str, FileFault]) -> bool:
    return any(how in TAMPERED for how in faults.values())


def gap(texts: Sequence[str], versions: Sequence[Version]) -> Gap | None:
    """None if the texts hold some healthy version in full. It may be spread over them, and white space may differ."""
    for version in reversed(versions):
        for text in texts:
            if _holds(text, version.text):
                return None
    found = _gap(texts, versions)
    if found and any("\\n" in text for text in texts):
        unquoted = [_JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text) for text in texts]
        return _gap(unquoted, versions) and found
    return found


def _gap(texts: Sequence[str], versions: Sequence[Version]) -> Gap | None:
    pieces = ["".join(text.split()) for text in texts]
    dense, ends = "".join(pieces), list(accumulate(map(len, pieces)))
    lines = [_first_missing_line(version.text, dense, ends) for version in reversed(versions)]
    if None in lines:
        return None
    present = marks_in(dense)
    for version, line in zip(reversed(versions), lines, strict=True):
        if present & marks_in(version.text):
            return Gap("cut", line or "")
    return Gap("absent", lines[0] or "")


def names(text: str, file: str, others: Sequence[str]) -> bool:
    """Whether the text has the file's name, with as much of its path as tells it from the others."""
    parts = PurePosixPath(file).parts
    endings = ["/".join(parts[-size:]) for size in range(1, len(parts) + 1)]
    name = next(
        (end for end in endings if not any(f"/{other}".endswith(f"/{end}") for other in others if other != file)), file
    )
    # A program may print a name that is not ASCII in escapes, and Korean joins its particles to a name.
    spellings = {name, name.encode("unicode_escape").decode(), repr(name.encode())[2:-1]}
    choices = list(map(re.escape, spellings))
    # Without its suffix, a name is told from an ordinary word by its capitals or by quotes.
    stem = name.removesuffix(PurePosixPath(name).suffix)
    if not any(PurePosixPath(other).stem == stem for other in others if other != file):
        choices.append(f"(?-i:{re.escape(stem)})" if stem.isupper() else f"['\"`]{re.escape(stem)}['\"`]")
    pattern = rf"(?<![\w-])(?:{'|'.join(choices)})(?![\w-])"
    return re.search(pattern, _COLOUR.sub("", text), re.IGNORECASE | re.ASCII) is not None


def texts_of(request: Request) -> list[str]:
    return [message.text for message in request.messages]


def _read(event: Event, faults: dict[str, FileFault], settings: IdentitySettings, served: bool) -> Reading:
    reading = Reading(event, faults, [], False, served)
    failed: ModelFault | None = None
    for request in _bound(event, settings):
        texts = texts_of(request)
        gaps = {name: found for name, versions in event.state.documents.items() if (found := gap(texts, versions))}
        if gaps and settings.stop_notice and settings.stop_notice in request.text:
            reading.notice = True
        else:
            reading.carried.append(Carried(request, gaps, failed))
        failed = request.fault or failed
    return reading


def _bound(event: Event, settings: IdentitySettings) -> Iterator[Request]:
    job = event.step.name if isinstance(event.step, Job) else None
    for request in event.prompts:
        if not request.explicit and not any(
            (rule.job in (None, job) or event.together)
            and rule.model in (None, request.model)
            and (rule.text is None or rule.text in request.text)
            for rule in settings.exempt
        ):
            yield request


def _has_identity(text: str, event: Event) -> bool:
    saved = (version.text for versions in event.state.documents.values() for version in versions)
    return not marks_in(text).isdisjoint(marks_in("".join(saved)))


def _is_stock(line: str, known: set[str], lost: dict[str, FileFault]) -> bool:
    """A remark on the loss is no stand-in, nor is the time, nor a line of the owner's that was decoded badly."""
    if _TIME.search(line) or (_LOSS.search(line) and any(names(line, file, ()) for file in lost)):
        return False
    return len(words_in(line) - known) > 2 if marks_in(line) else says_something(line, known | words_in(" ".join(lost)))


@lru_cache(maxsize=64)  # each request repeats the identity of the last
def _holds(text: str, document: str) -> bool:
    return document.strip() in text


def _first_missing_line(document: str, dense: str, ends: list[int]) -> str | None:
    """`dense` is the messages without white space, and `ends` where each of them ends in it."""
    at, lines = 0, document.strip().split("\n")
    for line in lines:
        words = "".join(line.split())
        while (found := dense.find(words, at)) < 0:
            # A line may go on in the next message, behind a heading such as "part 2".
            later = [end for end in ends if end > at][: 1 if at else None]  # the first line may be in any message
            size, end = max(
                ((_overhang(words, dense, at, end), end) for end in later), key=itemgetter(0), default=(0, 0)
            )
            words, at = words[size:], end
            if not size or (line is lines[-1] and len(words) < _TELLING):
                return line
        at = found + len(words)
    return None


def _overhang(words: str, dense: str, at: int, end: int) -> int:
    """How many of the first characters of `words` stand at the end of `dense[at:end]`."""
    start = max(at, end - len(words))
    while (start := dense.find(words[0], start, end)) >= 0:
        if dense.startswith(words[: end - start], start):
            return end - start
        start += 1
    return 0
