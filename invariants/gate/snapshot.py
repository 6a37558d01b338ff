"""A home held as plain data, so that it can be put back any number of times, here or by a later run."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from invariants.gate.spellings import respelled
from invariants.world import copies
from invariants.world.copies import Entry as Entry
from invariants.world.tree import ensure_folder, or_trouble, remove

Snapshot = list[Entry]

# The files of the last one taken. A migration is caught in dozens of states, which must not each hold a whole home.
_last: dict[bytes, bytes] = {}


def occupants(root: Path) -> dict[str, Path]:
    """The home, and whatever a system or a migration has put beside it."""
    ensure_folder(root)
    return {path.name: path for path in sorted(root.iterdir()) if path.name not in copies.HARNESS_OWN}


def take(tops: Mapping[str, Path]) -> Snapshot:
    """What cannot be read, or is too much, raises `OSError`."""
    entries = copies.copy_of(tops, copies.MAX_BYTES).entries
    snapshot = [replace(entry, data=_last.get(entry.data, entry.data)) for entry in entries]
    _last.clear()
    _last.update((entry.data, entry.data) for entry in snapshot)
    return snapshot


@or_trouble("the home could not be copied")
def of_world(root: Path) -> Snapshot:
    return take(occupants(root))


@or_trouble("the home could not be put back")
def restore(snapshot: Snapshot, root: Path) -> None:
    for path in occupants(root).values():
        remove(path)
    copies.lay_out(snapshot, root)


def is_sound(snapshot: Snapshot) -> bool:
    """Each entry is named once, after the folder that holds it."""
    kinds: dict[bytes, str] = {b"": "folder"}
    for entry in snapshot:
        if entry.path in kinds or kinds.get(os.path.dirname(entry.path)) != "folder":
            return False
        if os.path.normpath(entry.path) != entry.path:
            return False
        kinds[entry.path] = entry.kind
    return True


def reworded(snapshot: Snapshot, changes: Mapping[str, str]) -> Snapshot:
    """Replace paths and addresses in text files, as their owner would on a new machine."""
    if not (wanted := {old: new for old, new in changes.items() if old != new}):
        return snapshot
    change = respelled(wanted)
    return [
        replace(entry, data=change(entry.data)) if entry.kind == "file" and b"\0" not in entry.data else entry
        for entry in snapshot
    ]


def contents(snapshot: Snapshot) -> list[tuple[bytes, str, bytes]]:
    return [(entry.path, entry.kind, entry.data) for entry in snapshot]


def one_change_apart(before: Snapshot, after: Snapshot) -> bool:
    """Whether a single write, rename or deletion could have made the difference."""
    old, new = ({path: rest for path, *rest in contents(snapshot)} for snapshot in (before, after))
    gone = {path: old[path] for path in old if path not in new}
    made = {path: new[path] for path in new if new[path] != old.get(path)}
    if any(sum(os.path.dirname(path) not in paths for path in paths) > 1 for paths in (gone, made)):
        return False
    return not (gone and made) or sorted(gone.values()) == sorted(made.values())
