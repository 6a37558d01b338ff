"""The before side as a file, for the day when the old build is gone."""

import base64
import lzma
import os
from hashlib import sha256
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from invariants import redaction
from invariants.errors import UsageError
from invariants.gate import snapshot
from invariants.gate.aging import Aged
from invariants.gate.names import Outline
from invariants.gate.sides import Side
from invariants.history import check_limits
from invariants.inputs import read_json
from invariants.probe import storage
from invariants.protocol import OPERATIONS, VIEWS
from invariants.redaction.stand_ins import restored, withheld
from invariants.steps import Chat, Direct
from invariants.trace import Event

FORMAT = 1
_MAX_BYTES = 1 << 30
_VIEWS: dict[str, Any] = VIEWS | {"disk": dict[str, set[str]], "files": dict[str, str]}


class Before(Struct):
    """All that the gate needs of the old build. Readers ignore unknown fields, so a later release may add some."""

    at: str
    outline: Outline
    side: Side
    lives: list[Aged]
    stand_ins: int = 0  # how many secrets of a saved side could not be put back


class _Content(Struct):
    before: Before
    zones: list[str]  # of every moment in turn, since JSON keeps only the offset
    salt: bytes = b""
    withheld: list[str] = []  # a tag for each secret that was swapped for a stand-in


class _File(Struct):
    format: int
    at: str
    sha256: str
    content: str  # JSON, compressed as xz, in base 64


def is_saved(path: Path) -> bool:
    """TOML cannot begin with a brace."""
    if not os.path.isfile(path):  # a pipe would never open
        return False
    try:
        with path.open("rb") as file:
            return path.suffix == ".json" or file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    except OSError:
        return False


def require_room(path: Path, overwrite: bool) -> None:
    storage.require_room(path, _File, overwrite)


def save(path: Path, before: Before, overwrite: bool) -> None:
    """A real home stays out of it, and so does every secret."""
    before = replace(before, lives=[aged for aged in before.lives if not aged.private])
    before, tags = withheld(before, redaction.current(), salt := os.urandom(16))
    content = _Content(before, [str(timed.now.tzinfo) for timed in _timed(before)], salt, tags)
    text = base64.b64encode(lzma.compress(msgspec.json.encode(content, order="deterministic"), preset=2)).decode()
    storage.store(path, _File(FORMAT, before.at, _checksum(before.at, text), text), overwrite)


def load(path: Path) -> Before:
    """Load the new build's config first: the secrets that it has too are put back."""
    file = read_json(path, _File, FORMAT)
    try:
        if file.sha256 != _checksum(file.at, file.content):
            raise ValueError("its checksum does not match")
        data = lzma.LZMADecompressor(memlimit=_MAX_BYTES).decompress(base64.b64decode(file.content), _MAX_BYTES)
        content = msgspec.json.decode(data, type=_Content)
        for timed, zone in zip(_timed(content.before), content.zones, strict=True):
            timed.now = timed.now.astimezone(ZoneInfo(zone))
            if isinstance(timed, Event):
                _shape(timed)
        if not content.before.lives:
            raise ValueError("it holds no life")
        for aged in content.before.lives:
            if not snapshot.is_sound(aged.home):
                raise ValueError("a home in it has a file out of place")
            check_limits(aged.steps, path)
    except (ValueError, KeyError, OSError, RecursionError, lzma.LZMAError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path}: the saved before side is damaged: {error}. Restore it, or save it again.") from None
    for case in content.before.side.enumerated + content.before.side.generated:
        check_limits(case.steps, path)
    before, missing = restored(content.before, redaction.current(), content.salt, content.withheld)
    return replace(before, stand_ins=missing)


def _checksum(at: str, content: str) -> str:
    return sha256(f"{at}\n{content}".encode()).hexdigest()


def _timed(before: Before) -> list[Any]:
    return [timed for aged in before.lives for timed in (aged.past, *aged.past.events, *aged.twin)]


def _shape(event: Event) -> None:
    """Views and results are typed by their operation, which JSON does not know."""
    event.views = {view: msgspec.convert(found, _VIEWS[view]) for view, found in event.views.items()}
    if event.outcome and event.answered and not isinstance(event.step, Chat | Direct):
        event.outcome.value = msgspec.convert(event.outcome.value, OPERATIONS[event.step.do].result)
