"""Runs tasks in worker processes, each of which holds something that must be cleaned up, such as a world."""

import multiprocessing
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

from invariants.drivers.launcher import sweep
from invariants.errors import UsageError
from invariants.interrupts import INTERRUPTS, uninterrupted
from invariants.world.home import remove


class Pool[Task, Result]:
    """Its workers are new interpreters, since a fork is unsafe beside threads. So `worker` must pickle."""

    def __init__(self, size: int, worker: Callable[[], AbstractContextManager[Callable[[Task], Result]]]) -> None:
        self._size, self._worker = size, worker
        self._processes: dict[Connection, Any] = {}
        self._busy: dict[Connection, Task] = {}

    def __enter__(self) -> Self:
        context = multiprocessing.get_context("spawn")
        resource_tracker.ensure_running()  # now, since starting it unblocks signals
        try:
            with uninterrupted(), _signals_held():
                self._folder = Path(tempfile.mkdtemp(prefix="invariants-")).resolve()
                for _ in range(self._size):
                    ours, theirs = context.Pipe()
                    self._processes[ours] = context.Process(target=_serve, args=(self._worker, theirs, self._folder))
                    self._processes[ours].start()
                    theirs.close()
        except KeyboardInterrupt:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        with uninterrupted():
            for connection, process in self._processes.items():
                connection.close()
                if connection in self._busy:
                    process.terminate()
            for process in self._processes.values():
                process.join(10)
                process.kill()
                process.join()
            if any(process.exitcode for process in self._processes.values()):
                sweep(self._folder)
            remove(self._folder)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | None]]:
        """In the order in which they finish. The result is None if the task's worker died."""
        idle = list(self._processes)
        for task in tasks:
            while self._busy and not idle:
                yield from self._collect(idle)
            if not idle:
                yield task, None
                continue
            self._busy[connection := idle.pop()] = task
            with suppress(OSError):
                connection.send(task)
        while self._busy:
            yield from self._collect(idle)

    def _collect(self, idle: list[Connection]) -> Iterator[tuple[Task, Result | None]]:
        ready = wait(list(self._busy))
        for connection in [connection for connection in self._busy if connection in ready]:
            try:
                result = connection.recv()
                idle.append(connection)
            except EOFError, OSError:
                result = None
            if isinstance(result, UsageError):
                raise result
            yield self._busy.pop(connection), result


@contextmanager
def _signals_held() -> Iterator[None]:
    """A new worker inherits this, so no signal ends it before it can clean up."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _serve(worker: Callable[[], Any], connection: Connection, folder: Path) -> None:
    tempfile.tempdir = str(folder)
    with suppress(KeyboardInterrupt, EOFError, BrokenPipeError, ConnectionResetError):
        for number in INTERRUPTS:
            signal.signal(number, lambda *_: None)  # the parent passes it on, once
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, INTERRUPTS)
        try:
            with worker() as perform:
                while True:
                    connection.send(perform(connection.recv()))
        except UsageError as error:
            connection.send(error)
