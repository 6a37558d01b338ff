"""The harness's side of the keeper, and of each program that the keeper starts."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Any

from invariants.confinement.keeper.channel import receive, send

_BOOTSTRAP = "import sys; sys.path.append(sys.argv[1]); from keeper.main import main; main()"


class Program:
    """What the harness needs of a `Popen`, for a child of the keeper's."""

    def __init__(self, pid: int, stdin: FileIO, stdout: FileIO, stderr: FileIO, status: FileIO) -> None:
        self.pid, self.stdin, self.stdout, self.stderr = pid, stdin, stdout, stderr
        self.returncode: Any = None  # as in Popen
        self._status = status

    def poll(self) -> int | None:
        return self._await(0)

    def wait(self, timeout: float | None = None) -> int:
        if (status := self._await(timeout)) is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout or 0)
        return status

    def terminate(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)

    def _await(self, timeout: float | None) -> int | None:
        if self.returncode is None:
            ready = select.poll()
            ready.register(self._status, select.POLLIN)
            if ready.poll(timeout and timeout * 1000):
                self.returncode = int(self._status.read(16) or -signal.SIGKILL)  # empty if the keeper has died
                self._status.close()
        status: int | None = self.returncode
        return status


class KeeperConnection:
    """A request that fails raises OSError."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _BOOTSTRAP, str(Path(__file__).parent)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self.pid = self._process.pid

    def ask(self, *request: object, files: Sequence[int] = ()) -> tuple[Any, list[int]]:
        with self._lock:
            try:
                send(self._channel, request, files)
                (problem, result), received = receive(self._channel)
            except BaseException as error:
                # Half an exchange cannot be taken up again.
                with suppress(OSError):
                    self._channel.shutdown(socket.SHUT_RDWR)
                if isinstance(error, EOFError | OSError):
                    raise OSError("the process that confines the system has ended") from None
                raise
        if problem:
            raise OSError(problem)
        return result, received

    def start(self, argv: Sequence[str], environment: Mapping[str, str], folder: Path, ports: list[int]) -> Program:
        # Bytes, so that a turn arrives as UTF-8 whatever the harness's own locale.
        words = [_utf8(word) for word in argv]
        variables = {_utf8(name): _utf8(value) for name, value in environment.items()}
        with ExitStack() as unless_started, ExitStack() as once_sent:
            ours, theirs = [], []
            for mode in "wrrr":
                read, write = os.pipe()
                ours.append(unless_started.enter_context(FileIO(write if mode == "w" else read, mode)))
                theirs.append(read if mode == "w" else write)
                once_sent.callback(os.close, theirs[-1])
            pid, _ = self.ask("start", words, variables, str(folder), ports, files=theirs)
            unless_started.pop_all()
        return Program(pid, *ours)

    def close(self) -> None:
        self._channel.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
