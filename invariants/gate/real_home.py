"""Starts a scenario from a copy of someone's real home. The original is read once, and never written to."""

import os
from datetime import datetime
from itertools import product
from pathlib import Path

from invariants.errors import Trouble, UsageError
from invariants.gate import snapshot
from invariants.gate.lives import Script, real_life
from invariants.gate.names import Outline
from invariants.gate.snapshot import Entry, Snapshot
from invariants.gate.spellings import naming_a_file_in
from invariants.inputs import read_bytes
from invariants.trace import State, Version
from invariants.world.copies import Copy, copy_of, writable
from invariants.world.life import Past
from invariants.world.tree import in_words
from invariants.world.world import World

MAX_BYTES = 1 << 30


def read(origin: Path) -> Copy:
    if not origin.is_dir():
        raise UsageError(f"--home {origin}: not a folder. Name the folder that {{home}} stands for.")
    try:
        real = copy_of({"home": origin.resolve()}, MAX_BYTES)
    except OSError as error:
        remedy = "Make it readable" if isinstance(error, PermissionError) else "Leave out what is not the home's state"
        raise UsageError(f"--home {origin}: {in_words(error)}. {remedy}.") from None
    return Copy(list(map(writable, real.entries)), real.sources | {os.path.abspath(origin): "home"})


def require_protected(real: Copy, origin: Path, world: World) -> None:
    """A system may find its way back to the original, so only the confinement keeps that safe."""
    confinement, place = world.confinement, f"--home {origin}: the system of {world.config.path}"
    if not confinement.binds:
        raise UsageError(
            f"{place} would run unconfined, and could write to the original or to a real server. "
            "Gate where `invariants doctor` does not say so, or leave --home out."
        )
    for allowed, source in product(confinement.open_paths, map(Path, real.sources)):
        if allowed.is_relative_to(source) or source.is_relative_to(allowed):
            raise UsageError(f"{place} may use {allowed}, so it could write to the original. Gate a copy elsewhere.")


def adopt(world: World, outline: Outline, real: Copy, origin: Path) -> tuple[Script, Snapshot, Past]:
    from tzlocal import get_localzone

    home = {entry.path: entry for entry in _relocated(real, world.root, origin)}
    for entry in _pointing_at_the_mock(world):
        home |= {
            os.fsencode(up): Entry(os.fsencode(up), "folder") for up in _parents(entry) if os.fsencode(up) not in home
        }
        home[entry.path] = entry
    if not snapshot.is_sound(adopted := list(home.values())):
        raise UsageError(f"--home {origin}: it has a file or link where system.template has a folder. Move it aside.")
    try:
        snapshot.restore(adopted, world.root)
    except Trouble:  # its words would name the home's files
        raise UsageError(f"--home {origin}: a path in it is too long for a copy, or TMPDIR is full.") from None
    documents: dict[str, tuple[Version, ...]] = {
        name: (Version(_text(world.home.path, name, origin), "plain", -1),) for name in outline.documents
    }
    now = datetime.now(get_localzone()).replace(microsecond=0)
    return real_life(outline), adopted, Past([], State(host=world.launcher.host, documents=documents), now, 0)


def _relocated(real: Copy, root: Path, origin: Path) -> Snapshot:
    """The system must find the copy, not the original, by a path that it wrote down."""
    names_the_original = naming_a_file_in(real.sources)
    for entry in real.entries:
        if b"\0" in entry.data and names_the_original(entry.data):
            raise UsageError(
                f"--home {origin}: {os.fsdecode(entry.path).removeprefix('home/')} is a binary file that holds the "
                "path of that folder, or of one that it links to, so the system would use the original. "
                "Gate a copy of the home, on another machine or in a container."
            )
    return snapshot.reworded(real.entries, {source: str(root / name) for source, name in real.sources.items()})


def _pointing_at_the_mock(world: World) -> list[Entry]:
    """The template's files that name the model server take the place of the real ones, which name a real server."""
    addresses = (world.server.url.encode(), world.server.explicit_url.encode())
    return [entry for entry in world.home.template if any(address in entry.data for address in addresses)]


def _parents(entry: Entry) -> list[Path]:
    return list(Path(os.fsdecode(entry.path)).parents)[-2::-1]


def _text(home: Path, document: str, origin: Path) -> str:
    try:
        text = read_bytes(home / document).decode("utf-8-sig")
    except OSError, UnicodeDecodeError:
        text = ""
    if not text.strip():
        raise UsageError(f"--home {origin}: {document} is missing, empty or not UTF-8. Is this the old build's home?")
    return text
