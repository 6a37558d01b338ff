"""Starts a life from a copy of someone's real home. The original is read once, and never written to."""

import os
import stat
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from invariants.errors import UsageError
from invariants.gate import snapshot
from invariants.gate.lives import Script, real_life
from invariants.gate.names import Outline
from invariants.gate.snapshot import Entry, Snapshot
from invariants.trace import State, Version
from invariants.world.life import Past
from invariants.world.world import World


def read(origin: Path) -> Snapshot:
    if not origin.is_dir():
        raise UsageError(f"--home {origin}: not a folder. Name the folder that {{home}} stands for.")
    try:
        taken = snapshot.take({"home": origin.resolve()})
    except OSError as error:
        raise UsageError(f"--home {origin}: {error.filename}: {error.strerror}. Make it readable.") from None
    return [replace(entry, mode=entry.mode | stat.S_IRUSR | stat.S_IWUSR) for entry in taken]


def adopt(world: World, outline: Outline, real: Snapshot, origin: Path) -> tuple[Script, Snapshot, Past]:
    from tzlocal import get_localzone

    # The system must not find its way back to the original by a path that it wrote down.
    spellings = sorted({os.path.abspath(origin), os.path.realpath(origin)}, key=len, reverse=True)
    home = {entry.path: entry for entry in snapshot.reworded(real, dict.fromkeys(spellings, str(world.home.path)))}
    for entry in home.values():
        if b"\0" in entry.data and any(f"{spelling}/".encode() in entry.data for spelling in spellings):
            raise UsageError(
                f"--home {origin}: {os.fsdecode(entry.path).removeprefix('home/')} holds that folder's own path, so "
                "the system could write to the original. Gate on another machine or in a container, with a copy."
            )
    for entry in _pointing_at_the_mock(world):
        home |= {
            os.fsencode(up): Entry(os.fsencode(up), "folder") for up in _parents(entry) if os.fsencode(up) not in home
        }
        home[entry.path] = entry
    if not snapshot.is_sound(adopted := list(home.values())):
        raise UsageError(f"--home {origin}: it has a file or link where system.template has a folder. Move it aside.")
    snapshot.restore(adopted, world.root)
    documents: dict[str, tuple[Version, ...]] = {
        name: (Version(_text(world.home.path, name, origin), "plain", -1),) for name in outline.documents
    }
    now = datetime.now(get_localzone()).replace(microsecond=0)
    return real_life(outline), adopted, Past([], State(host=world.launcher.host, documents=documents), now, 0)


def _pointing_at_the_mock(world: World) -> list[Entry]:
    """The template's files that name the model server take the place of the real ones, which name a real server."""
    template, addresses = world.root / "template", (world.server.url.encode(), world.server.explicit_url.encode())
    entries = snapshot.take({"home": template}) if template.exists() else []
    return [entry for entry in entries if any(address in entry.data for address in addresses)]


def _parents(entry: Entry) -> list[Path]:
    return list(Path(os.fsdecode(entry.path)).parents)[-2::-1]


def _text(home: Path, document: str, origin: Path) -> str:
    try:
        text = (home / document).read_bytes().decode("utf-8-sig")
    except OSError, UnicodeDecodeError:
        text = ""
    if not text.strip():
        raise UsageError(f"--home {origin}: {document} is missing, empty or not UTF-8. Is this the old build's home?")
    return text
