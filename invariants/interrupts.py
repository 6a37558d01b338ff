"""Lets setting up and cleaning up finish, whenever Ctrl-C or SIGTERM comes."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def heeded() -> list[signal.Signals]:
    """One that was ignored when the run began, as `nohup` arranges, stays ignored."""
    return [number for number in INTERRUPTS if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the signal until the block has ended."""
    pending: list[int] = []
    interruptible = threading.current_thread() is threading.main_thread()
    earlier = {n: signal.signal(n, lambda number, _: pending.append(number)) for n in heeded() if interruptible}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending[0])
