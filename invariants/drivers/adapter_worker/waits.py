"""What a thread is waiting for, as Linux shows it: time, which means that it has more to do, or only input."""

from __future__ import annotations

import os
from typing import Literal

Wait = Literal["running", "sleep", "timed lock", "timed poll", "input", "unknown"]

SETTLING = 0.02  # seconds for a new thread to reach the place where it will wait

# By system call: the kind of wait, and the argument that holds its time limit.
_CALLS: dict[str, dict[int, tuple[Wait, int | None]]] = {
    "x86_64": {
        35: ("sleep", None), 230: ("sleep", None), 202: ("timed lock", 3), 7: ("timed poll", 2), 271: ("timed poll", 2),
        23: ("timed poll", 4), 270: ("timed poll", 4), 232: ("timed poll", 3), 281: ("timed poll", 3),
        441: ("timed poll", 3), 219: ("sleep", None),
    },
    "aarch64": {
        101: ("sleep", None), 115: ("sleep", None), 98: ("timed lock", 3), 73: ("timed poll", 2), 72: ("timed poll", 4),
        22: ("timed poll", 3), 441: ("timed poll", 3), 128: ("sleep", None),
    },
}  # fmt: skip
_NO_LIMIT = (0, 2**32 - 1, 2**64 - 1)  # a null pointer, or -1


def wait_of(process: int, thread: int) -> Wait:
    try:
        calls = _CALLS[os.uname().machine]
        with open(f"/proc/{process}/task/{thread}/syscall") as file:
            number, *arguments = file.read().split()
    except (KeyError, OSError, ValueError):
        return "unknown"
    if not number.isdigit():
        return "running"
    kind, limit = calls.get(int(number), ("input", None))
    return "input" if limit is not None and int(arguments[limit], 16) in _NO_LIMIT else kind
