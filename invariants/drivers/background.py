"""The processes and threads of a running system that have work still to do. An idle server or pool has none."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from invariants.drivers.adapter_worker.waits import SETTLING, Wait, wait_of

_LISTENING = {"tcp": (3, "0A", 9), "tcp6": (3, "0A", 9), "unix": (3, "00010000", 6)}  # a column, its value, the inode's


class Background:
    """Made when the system has started, since what its start began is no turn's work."""

    def __init__(self, processes: Sequence[psutil.Process] = ()) -> None:
        end = time.monotonic() + SETTLING
        while True:
            waits = {process.pid: _waits(process) for process in processes}
            if time.monotonic() > end or not any("running" in threads.values() for threads in waits.values()):
                break
            time.sleep(0.001)
        self._old = set(waits)
        self._busy = {thread for threads in waits.values() for thread, wait in threads.items() if wait != "input"}

    def pending(self, processes: Iterable[psutil.Process], told_to_stop: bool = False) -> Iterator[str]:
        for process in processes:
            with suppress(psutil.Error, OSError):
                waits = {thread: wait for thread, wait in _waits(process).items() if thread not in self._busy}
                if set(waits.values()) <= {"input"}:
                    continue
                serves = _listens(process)
                if not serves and (told_to_stop or process.pid not in self._old):
                    yield f"the process `{process.name()}`"
                elif any(_is_at_work(process, w) for thread, w in waits.items() if not serves or thread != process.pid):
                    yield f"a thread of `{process.name()}`"


def _is_at_work(process: psutil.Process, wait: Wait) -> bool:
    """Servers poll with a time limit. So do the idle pools of most runtimes wait, but in Python it is a timer."""
    return wait in ("running", "sleep") or (wait == "timed lock" and "python" in Path(process.exe()).name)


def _waits(process: psutil.Process) -> dict[int, Wait]:
    with suppress(psutil.Error, OSError):
        if process.status() != psutil.STATUS_ZOMBIE:
            threads = map(int, os.listdir(f"/proc/{process.pid}/task")) if sys.platform == "linux" else [process.pid]
            return {thread: wait_of(process.pid, thread) for thread in threads}
    return {}


def _listens(process: psutil.Process) -> bool:
    if sys.platform != "linux":
        return any(connection.status == psutil.CONN_LISTEN for connection in process.net_connections())
    # psutil would look in our own network.
    folder, listening = Path(f"/proc/{process.pid}"), set()
    for table, (column, value, inode) in _LISTENING.items():
        with suppress(FileNotFoundError):
            rows = map(str.split, (folder / "net" / table).read_text(errors="replace").splitlines()[1:])
            listening |= {f"socket:[{row[inode]}]" for row in rows if row[column] == value}
    return any(os.path.realpath(file).rpartition("/")[2] in listening for file in (folder / "fd").iterdir())
