"""Lets a run that is interrupted hand over what it has found, however many signals follow the first."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from invariants.interrupts import heeded


class Stop:
    """A signal handler. The first signal unwinds like Ctrl-C; later ones must not break into the cleaning up."""

    def __init__(self) -> None:
        self.came = False
        self.final = False  # the run has stopped, so there is nothing left to interrupt

    def __call__(self, number: int, frame: object) -> None:
        # If nothing is unwinding, some library has swallowed the first, and the run has to be stopped again.
        unwinding, self.came = self.came and sys.exception() is not None, True
        if not (unwinding or self.final):
            raise KeyboardInterrupt

    def install(self) -> Callable[[], None]:
        """Returns what puts the earlier handlers back."""
        main = threading.current_thread() is threading.main_thread()
        earlier = {number: signal.signal(number, self) for number in heeded() if main}

        def restore() -> None:
            for number, handler in earlier.items():
                signal.signal(number, handler)

        return restore


@contextmanager
def on_interrupt(hand_over: Callable[[], object]) -> Iterator[None]:
    """After an interrupt, further signals stay without effect: the command line puts its handlers back as it ends."""
    stop = Stop()
    restore = stop.install()
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        # An interrupt that lands inside a library can come out of it as another error.
        if not (stop.came or isinstance(error, KeyboardInterrupt)):
            raise
        stop.final = True
        try:
            hand_over()
            sys.stdout.flush()
        except BrokenPipeError:  # Ctrl-C has ended the reader too; the files are written first
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise KeyboardInterrupt from None
    finally:
        if not stop.final:
            restore()
