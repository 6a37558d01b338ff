"""One running program: its pipes, its limits and its end."""

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from typing import IO, cast

from invariants.confinement.connection import Program
from invariants.errors import Trouble

MAX_OUTPUT_BYTES = 16 * 1024 * 1024  # on each stream, for one call
LAST_WORDS = 1500
TIMED_OUT = "(system.timeout)"  # in the words of every timeout
_EXIT_POLL = 0.05


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


class Child:
    """Reads and writes without ever blocking past the deadline that `begin` sets."""

    def __init__(self, process: subprocess.Popen[bytes] | Program) -> None:
        self.process = process
        self.output, self.errors = bytearray(), bytearray()
        self.own_output = True  # false if only our worker writes there
        self._stdin, self._stdout, self._stderr = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        self._selector = selectors.PollSelector()
        self._selector.register(self._stdout, selectors.EVENT_READ, self.output)
        self._selector.register(self._stderr, selectors.EVENT_READ, self.errors)
        os.set_blocking(self._stdin.fileno(), False)
        self._received = self._searched = 0
        self._timeout = self._deadline = 0.0

    def begin(self, timeout: float) -> None:
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._received = 0
        del self.errors[:-LAST_WORDS]

    def send(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            try:
                unsent = unsent[os.write(self._stdin.fileno(), unsent) :]
            except BlockingIOError:
                self.pump(0.001)
            except BrokenPipeError:
                return  # whoever reads next finds out why

    def close_input(self) -> None:
        self._stdin.close()

    def read_line(self) -> bytes | None:
        """None once the program has ended."""
        while (end := self.output.find(b"\n", self._searched)) < 0:
            self._searched = len(self.output)
            if not self.pump(_EXIT_POLL) and self.process.poll() is not None and not self.pump(0):
                return None
        line = bytes(self.output[:end])
        del self.output[: end + 1]
        self._searched = 0
        return line

    def wait(self) -> int:
        """Read until the program exits. Something that it left in the background may keep the pipes open."""
        while self.process.poll() is None:
            self.pump(_EXIT_POLL)
        while self.pump(0):
            pass
        return self.process.returncode

    def pump(self, patience: float) -> bool:
        """Take in what the program has written; false if there was nothing."""
        if time.monotonic() > self._deadline:
            raise Trouble(self.with_last_words(f"no answer within {self._timeout:g} s {TIMED_OUT}"))
        if not self._selector.get_map():
            time.sleep(min(patience, 0.0005))
            return False
        ready = self._selector.select(patience)
        for key, _ in ready:
            if data := os.read(key.fd, 1 << 16):
                key.data.extend(data)
                self._received += len(data) * (key.data is self.output)
            else:
                self._selector.unregister(key.fileobj)
        if max(self._received, len(self.errors)) > MAX_OUTPUT_BYTES:
            raise Trouble(self.with_last_words(f"it flooded its output: more than {MAX_OUTPUT_BYTES >> 20} MiB"))
        return bool(ready)

    def with_last_words(self, what: str) -> str:
        streams = (self.output, self.errors) if self.own_output else (self.errors,)
        tails = (bytes(stream[-LAST_WORDS:]).decode(errors="replace").strip() for stream in streams)
        words = "\n".join(filter(None, tails))
        return f"{what}. Its last words:\n{words}" if words else f"{what}, and it wrote nothing"

    def catch_up(self) -> None:
        """Take in what it has written since its call, so that it is never held up by a full pipe."""
        self.begin(1)
        with suppress(Trouble):
            self.pump(0)

    def group_lives(self) -> bool:
        try:
            os.killpg(self.process.pid, 0)
        except ProcessLookupError, PermissionError:
            return False
        return True

    def kill(self) -> None:
        kill_group(self.process.pid)

    def close(self) -> None:
        self.kill()
        self.process.wait()
        for pipe in (self._stdin, self._stdout, self._stderr):
            pipe.close()


def ending(status: int) -> str:
    return f"it was killed by signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"it exited {status}"
