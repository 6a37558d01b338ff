"""Counts a system's writes to its home, so that it can be killed between any two."""

from __future__ import annotations

import os
import signal
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .walking import walk

# The built-in functions after which a file may have changed.
_WRITERS = {
    "open", "write", "flush", "close", "__exit__", "truncate", "ftruncate", "replace", "rename", "link", "unlink",
    "remove", "mkdir", "commit", "execute", "executemany", "executescript",
}  # fmt: skip
_MAX_READ = 16 << 20  # bytes in one look. Files beyond it are told by their size and time.


def write_counter(home: str) -> Callable[[], int]:
    """A function that looks at the home, and tells how often it has been found changed."""
    last, changes = _contents(home), 0

    def count() -> int:
        nonlocal last, changes
        now = _contents(home)
        changes += now != last
        last = now
        return changes

    return count


@contextmanager
def crash_after(writes: int | None, home: str) -> Iterator[None]:
    if writes is None:
        yield
        return
    count = write_counter(home)

    def watch(frame: Any, event: str, function: Any) -> None:
        if event == "c_return" and function.__name__ in _WRITERS and count() >= writes:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def _contents(home: str) -> dict[str, object]:
    """What cannot be walked is left out: a missed write only moves the kill to a later one."""
    contents: dict[str, object] = {}
    left = _MAX_READ
    with suppress(OSError):
        for entry in walk(home, OSError):
            with suppress(OSError):
                if entry.is_file():
                    size = entry.stat().st_size
                    contents[entry.path] = _fingerprint(entry, read=size <= left)
                    left -= size if size <= left else 0
                elif not entry.is_dir():
                    contents[entry.path] = None
    return contents


def _fingerprint(entry: os.DirEntry[str], read: bool) -> object:
    path, status = entry.path, entry.stat()
    # Closing a file drops this process's locks on it, and readers write to SQLite's shared index.
    if path.endswith("-shm"):
        return None
    if os.path.exists(path + "-wal") or os.path.exists(path + "-journal"):
        return status.st_size
    if not read:
        return status.st_size, status.st_mtime_ns
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return zlib.crc32(os.read(descriptor, status.st_size), 1)
    finally:
        os.close(descriptor)
