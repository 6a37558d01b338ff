"""A home held as plain data, so that it can be put back any number of times, here or by a later run."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from invariants.errors import UsageError
from invariants.steps import inside_home
from invariants.world.home import remove

MAX_BYTES = 1 << 30
_HARNESS_OWN = ("template", "tmp")  # in a world's folder, beside the home


class Entry(Struct, frozen=True, array_like=True):
    path: bytes  # relative to the world's folder
    kind: Literal["folder", "file", "link"]
    mode: int = 0o700
    modified: int = 0
    data: bytes = b""  # for a link, the path of another entry

    def __post_init__(self) -> None:
        for path in (self.path, self.data) if self.kind == "link" else (self.path,):
            if inside_home(os.fsdecode(path)).partition("/")[0] in _HARNESS_OWN:
                raise ValueError(f"{path!r} is not in a home")


Snapshot = list[Entry]


def occupants(root: Path) -> dict[str, Path]:
    """The home, and whatever a system or a migration has put beside it."""
    return {path.name: path for path in sorted(root.iterdir()) if path.name not in _HARNESS_OWN}


def take(tops: Mapping[str, Path]) -> Snapshot:
    """A link that leads outside is replaced by what it leads to, so nothing can ever be written through it."""
    real = {name: Path(os.path.realpath(path)) for name, path in tops.items() if not path.is_symlink()}
    snapshot, size = [], 0
    for name, top in tops.items():
        for entry, path, length in _walk(name, top, real, ()):
            if (size := size + length + 512) > MAX_BYTES:
                raise UsageError(f"{top}: holds more than {MAX_BYTES >> 20} MiB. Leave out what is not its state.")
            snapshot.append(replace(entry, data=path.read_bytes()) if entry.kind == "file" else entry)
    return snapshot


def _walk(
    name: str, path: Path, tops: Mapping[str, Path], above: tuple[Path, ...]
) -> Iterator[tuple[Entry, Path, int]]:
    target = Path(os.path.realpath(path))
    if path.is_symlink():
        for top, place in tops.items():
            if target.is_relative_to(place):
                yield Entry(os.fsencode(name), "link", data=os.fsencode(top / target.relative_to(place))), path, 0
                return
    if not (path.is_file() or path.is_dir()) or target in above:
        return  # a socket, a pipe, a dangling link or a loop
    status = path.stat()
    kind: Literal["file", "folder"] = "file" if stat.S_ISREG(status.st_mode) else "folder"
    yield Entry(os.fsencode(name), kind, status.st_mode & 0o777, status.st_mtime_ns), path, status.st_size
    for child in sorted(path.iterdir()) if kind == "folder" else ():
        yield from _walk(f"{name}/{child.name}", child, tops, (*above, target))


def restore(snapshot: Snapshot, root: Path) -> None:
    for path in occupants(root).values():
        remove(path)
    places = [(entry, root / os.fsdecode(entry.path)) for entry in snapshot]
    for entry, path in places:
        if entry.kind == "folder":
            path.mkdir()
        elif entry.kind == "file":
            path.write_bytes(entry.data)
    # Links come after all else, so that nothing is made through one.
    for entry, path in places:
        if entry.kind == "link":
            path.symlink_to(os.path.relpath(root / os.fsdecode(entry.data), path.parent))
    for entry, path in reversed(places):
        if entry.kind != "link":
            os.utime(path, ns=(entry.modified, entry.modified))
            path.chmod(entry.mode & 0o777)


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
    """Replace addresses in text files, as their owner would on a new machine."""
    wanted = {old.encode(): new.encode() for old, new in changes.items() if old != new}
    result = []
    for entry in snapshot:
        if entry.kind == "file" and b"\0" not in entry.data and any(old in entry.data for old in wanted):
            with suppress(UnicodeDecodeError):
                entry = replace(entry, data=_swapped(entry.data.decode(), changes).encode())
        result.append(entry)
    return result


def _swapped(text: str, changes: Mapping[str, str]) -> str:
    return re.sub(rf"(?:{'|'.join(map(re.escape, changes))})(?![\w-])", lambda found: changes[found[0]], text)


def contents(snapshot: Snapshot) -> list[tuple[bytes, str, bytes]]:
    return [(entry.path, entry.kind, entry.data) for entry in snapshot]
