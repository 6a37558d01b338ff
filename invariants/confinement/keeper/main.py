"""Serves the harness's requests until it goes, and then ends every program that is left."""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from . import landlock, linux, namespaces, seatbelt
from .channel import receive, send


class Keeper:
    """A request names a method, which takes the files that came with it, and gives a result and files."""

    def __init__(self) -> None:
        self._way, self._writable = "", list[str]()
        self._running: dict[int, tuple[subprocess.Popen[bytes], int]] = {}  # each with the pipe for its exit status

    def enter(self, files: list[int], way: str, writable: list[str], hosts: str, needed: list[str]) -> Any:
        self._way, self._writable = way, writable
        if way == "namespaces":
            namespaces.enter(writable, hosts)
        elif way == "landlock":
            landlock.version()
        if sys.platform == "linux":
            linux.adopt_orphans()
            linux.give_up_privileges(needed, confined=bool(way))
        return None, []

    def start(self, files: list[int], argv: list[bytes], env: dict[bytes, bytes], cwd: str, ports: list[int]) -> Any:
        prefix = seatbelt.prefix(self._writable, ports) if self._way == "sandbox-exec" else []
        process = subprocess.Popen(
            [*prefix, *argv],
            env=env,
            cwd=cwd,
            stdin=files[0],
            stdout=files[1],
            stderr=files[2],
            start_new_session=True,
            preexec_fn=partial(landlock.restrict, self._writable, ports) if self._way == "landlock" else None,
        )
        self._running[process.pid] = process, files.pop()
        return process.pid, []

    def new_socket(self, files: list[int], family: int, kind: int, protocol: int) -> Any:
        files.append(socket.socket(family, kind, protocol).detach())
        return None, files

    def can_read(self, files: list[int], path: str) -> Any:
        return linux.can_read(path), []

    def has_children(self, files: list[int]) -> Any:
        return self._reap(), []

    def serve(self, channel: socket.socket) -> None:
        woken, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            ready = select.select([channel.fileno(), woken], [], [])[0]
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if channel.fileno() in ready:
                self._answer(channel)

    def _answer(self, channel: socket.socket) -> None:
        (name, *arguments), files = receive(channel)
        try:
            result, results_files = getattr(self, name)(files, *arguments)
            send(channel, ("", result), results_files)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            send(channel, (str(error), None))
        for file in files:
            os.close(file)

    def _reap(self) -> bool:
        """Tell of each program that has ended. True if any child still runs."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._running:
                    process, pipe = self._running.pop(ended[0])
                    process.returncode = os.waitstatus_to_exitcode(ended[1])
                    with suppress(BrokenPipeError):
                        os.write(pipe, b"%d" % process.returncode)
                    os.close(pipe)
            return True
        return False

    def end_all(self) -> None:
        """Each child that dies leaves its own children to this process."""
        for leader in self._running:
            with suppress(OSError):
                os.killpg(leader, signal.SIGKILL)
        with suppress(OSError):
            while children := _children():
                for child in children:
                    os.kill(child, signal.SIGKILL)
                os.wait()


def _children() -> list[int]:
    with open(f"/proc/self/task/{os.getpid()}/children") as listed:
        return [int(word) for word in listed.read().split()]


def main() -> None:
    keeper = Keeper()
    with suppress(EOFError, ConnectionError):
        keeper.serve(socket.socket(fileno=0))
    keeper.end_all()
    os._exit(0)
