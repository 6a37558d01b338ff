"""Reads, for `identity`, what each request carried of each document and what was wrong with the documents then."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from invariants.api import Event, Request, Trace, marks_in
from invariants.settings import IdentitySettings
from invariants.steps import Break, FileFault, Job, within
from invariants.trace import Version

# Only a manifest can tell these from the owner's own edit.
TAMPERED: tuple[FileFault, ...] = ("cut", "altered", "scaffold")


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
    after_failure: bool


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
            if isinstance(step, Break) and step.how in ("missing", "unmounted") and not served:
                never_seen.add(step.file)
            never_seen &= state.broken.keys()
            faults = {file: how for file in files if state.broken and (how := state.fault(file))}
            if any(within(file, gone) for file in faults for gone in never_seen):
                continue
            if (event.outcome or event.requests or event.views) and (manifest or not tampered(faults)):
                found.append(_read(event, faults, settings, served))
                served = served or found[-1].whole
    return found


def tampered(faults: dict[str, FileFault]) -> bool:
    return any(how in TAMPERED for how in faults.values())


def gap(texts: Sequence[str], versions: Sequence[Version]) -> Gap | None:
    """None if the texts hold some healthy version in full. It may be spread over them, and white space may differ."""
    for version in reversed(versions):
        document = _stripped(version.text)
        for text in texts:
            if document in text:
                return None
    dense = "".join("".join(texts).split())
    lines = [_first_missing_line(version.text, dense) for version in reversed(versions)]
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
    pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, spellings))})(?![\w-])"
    return re.search(pattern, text, re.IGNORECASE | re.ASCII) is not None


def texts_of(request: Request) -> list[str]:
    return [message.text for message in request.messages]


def _read(event: Event, faults: dict[str, FileFault], settings: IdentitySettings, served: bool) -> Reading:
    reading = Reading(event, faults, [], False, served)
    failed = False
    for request in _bound(event, settings):
        texts = texts_of(request)
        gaps = {name: found for name, versions in event.state.documents.items() if (found := gap(texts, versions))}
        if gaps and settings.stop_notice and settings.stop_notice in request.text:
            reading.notice = True
        else:
            reading.carried.append(Carried(request, gaps, failed))
        failed = failed or request.fault is not None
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


@lru_cache(maxsize=64)
def _stripped(text: str) -> str:
    return text.strip()


def _first_missing_line(document: str, dense: str) -> str | None:
    at = 0
    for line in document.split("\n"):
        words = "".join(line.split())
        if (at := dense.find(words, at)) < 0:
            return line
        at += len(words)
    return None
