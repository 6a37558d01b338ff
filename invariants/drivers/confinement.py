"""Makes file permissions bind root too.

`chmod 000` does nothing to root, and CI runs as root. Linux capabilities belong to a thread and pass to the programs
that it starts, so one thread gives up the two that override permissions, and starts every system under test.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_OVERRIDES = (1, 2)  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
_PR_CAPBSET_DROP = 24
_CAPABILITY_VERSION_3 = 0x20080522


class Confinement:
    def __init__(self, needed: list[Path]) -> None:
        """If root can reach `needed` only by overriding permissions it keeps that right, and such faults are listed."""
        self._thread: ThreadPoolExecutor | None = None
        if sys.platform == "linux" and os.geteuid() == 0:
            self._thread = ThreadPoolExecutor(1, initializer=_drop_overrides)
            if not all(self.can_read(path) for path in needed):
                self.close()

    def run[T](self, action: Callable[[], T]) -> T:
        return self._thread.submit(action).result() if self._thread else action()

    def can_read(self, path: Path) -> bool:
        try:
            self.run(lambda: os.close(os.open(path, os.O_RDONLY)))
        except PermissionError:
            return False
        return True

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
            self._thread = None


def _drop_overrides() -> None:
    import ctypes

    libc = ctypes.CDLL(None)
    # Without the bounding set, a child would get them back when it executes a program.
    if any(libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) for capability in _OVERRIDES):
        return
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    for index in range(3):  # effective, permitted, inheritable
        sets[index] &= ~sum(1 << capability for capability in _OVERRIDES)
    libc.capset(header, sets)
