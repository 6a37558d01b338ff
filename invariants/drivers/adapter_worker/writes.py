"""Counts a system's writes to its home, so that it can be killed between any two."""

from __future__ import annotations

import os
import signal
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# The built-in functions after which a file may have changed.
_WRITERS = {
    "open", "write", "flush", "close", "__exit__", "truncate", "ftruncate", "replace", "rename", "link", "unlink",
    "remove", "mkdir", "commit", "execute", "executemany", "executescript",
}  # fmt: skip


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


def _contents(home: str) -> dict[str, int]:
    contents = {}
    for folder, _, names in os.walk(home):
        for name in names:
            path = os.path.join(folder, name)
            with suppress(OSError):
                contents[path] = _fingerprint(path)
    return contents


def _fingerprint(path: str) -> int:
    # Closing a file drops this process's locks on it, and readers write to SQLite's shared index.
    if path.endswith("-shm") or not os.path.isfile(path):
        return 0
    if os.path.exists(path + "-wal") or os.path.exists(path + "-journal"):
        return os.path.getsize(path)
    with open(path, "rb") as file:
        return zlib.crc32(file.read(), 1)
