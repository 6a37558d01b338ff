"""Folders held as plain data: a template, a real home, or a home at the moment of a migration."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from invariants.drivers.adapter_worker.walking import MAX_ENTRIES, too_many, walk
from invariants.inputs import read_bytes, too_large

MAX_BYTES = 256 << 20
HARNESS_OWN = ("tmp",)  # in a world's folder, beside the home


class Entry(Struct, frozen=True, array_like=True):
    path: bytes  # relative to the world's folder
    kind: Literal["folder", "file", "link"]
    mode: int = 0o700
    modified: int = 0
    data: bytes = b""  # for a link, the path of another entry

    def __post_init__(self) -> None:
        for path in (self.path, self.data) if self.kind == "link" else (self.path,):
            parts = path.split(b"/")
            if {b"", b".", b".."}.intersection(parts) or b"\0" in path or os.fsdecode(parts[0]) in HARNESS_OWN:
                raise ValueError(f"{path!r} is not a path inside a home")


class Copy(Struct):
    entries: list[Entry]  # each folder before its contents
    sources: dict[str, str]  # the real path of each top, and of what links brought in from outside: its entry's path


def copy_of(tops: Mapping[str, Path], limit: int) -> Copy:
    """No link in the copy leads out of it, so nothing can ever be written through one.

    What is outside is copied in place of the first link to it. Other links stay links, so they can neither loop nor
    multiply. Pipes, sockets, devices and links to nothing outside are left out. Any failure is an `OSError`.
    """
    sources: dict[str, str] = {}
    listed, size = [], 0
    for entry, path, length in _list(tops, sources):  # first, so that a refusal is quick
        listed.append((entry, path))
        if len(listed) > MAX_ENTRIES:
            raise too_many(listed[0][1])
        if (size := size + length) > limit:
            raise too_large(path if length > limit else listed[0][1], limit)
    entries, size = [], 0
    for entry, path in listed:
        entries.append(replace(entry, data=read_bytes(path, limit)) if entry.kind == "file" else entry)
        if (size := size + len(entries[-1].data)) > limit:
            raise too_large(listed[0][1], limit)
    return Copy(entries, sources)


def _list(tops: Mapping[str, Path], sources: dict[str, str]) -> Iterator[tuple[Entry, str, int]]:
    """Each entry without a file's data, with its source and its size. It fills `sources`."""
    real = {name: os.path.realpath(path) for name, path in tops.items() if not path.is_symlink()}
    sources |= {path: name for name, path in real.items()}
    links = deque((name, str(path)) for name, path in tops.items() if name not in real)
    for name, path in real.items():
        yield from _list_tree(name, path, sources, links)
    while links:
        name, path = links.popleft()
        target = os.path.realpath(path)
        if known := _name_of(target, sources):
            yield _link(name, known), path, 0
        elif os.path.isfile(target) or os.path.isdir(target):
            sources[target] = name
            yield from _list_tree(name, target, sources, links)


def _list_tree(
    top_name: str, top: str, sources: Mapping[str, str], links: deque[tuple[str, str]]
) -> Iterator[tuple[Entry, str, int]]:
    below = (found.path for found in walk(top, unopened=sources)) if os.path.isdir(top) else ()
    for path in chain([top], below):
        name, status = top_name + path.removeprefix(top.rstrip("/")).rstrip("/"), os.lstat(path)
        if path != top and path in sources:  # a link led to a folder above one that is copied already
            yield _link(name, sources[path]), path, 0
        elif stat.S_ISLNK(status.st_mode):
            links.append((name, path))
        elif stat.S_ISDIR(status.st_mode):
            yield Entry(os.fsencode(name), "folder", status.st_mode & 0o777, status.st_mtime_ns), path, 0
        elif stat.S_ISREG(status.st_mode):
            yield Entry(os.fsencode(name), "file", status.st_mode & 0o777, status.st_mtime_ns), path, status.st_size


def _link(name: str, target: str) -> Entry:
    return Entry(os.fsencode(name), "link", data=os.fsencode(target))


def _name_of(target: str, sources: Mapping[str, str]) -> str | None:
    above = target
    while above not in sources and above != "/":
        above = os.path.dirname(above)
    return os.path.normpath(f"{sources[above]}/{target.removeprefix(above)}") if above in sources else None


def writable(entry: Entry) -> Entry:
    return replace(entry, mode=entry.mode | (0o700 if entry.kind == "folder" else 0o600))


def lay_out(entries: Sequence[Entry], root: Path) -> None:
    """Nothing of theirs may be there yet."""
    places = [(entry, f"{root}/{os.fsdecode(entry.path)}") for entry in entries]
    for entry, path in places:
        if entry.kind == "folder":
            os.mkdir(path)
        elif entry.kind == "file":
            with open(path, "xb") as file:
                file.write(entry.data)
    # Links come after all else, so that nothing is made through one.
    for entry, path in places:
        if entry.kind == "link":
            os.symlink(os.path.relpath(root / os.fsdecode(entry.data), os.path.dirname(path)), path)
    for entry, path in reversed(places):
        if entry.kind != "link":
            os.utime(path, ns=(entry.modified, entry.modified))
            os.chmod(path, entry.mode & 0o777)
