"""Runs one command within limits of time and output, and leaves nothing of it behind."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

import psutil

from invariants.drivers.child import MAX_OUTPUT_BYTES, Child
from invariants.errors import Trouble

ANSWER_LIMIT = 256 * 1024
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    stdin: str = ""
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    hold_stdin: bool = False  # its closing tells the far side of ssh that we are gone
    grace: float = 1  # seconds between SIGTERM and SIGKILL


@dataclass(frozen=True)
class Finished:
    stdout: str = ""
    stderr: str = ""
    status: int | None = None
    failure: str | None = None  # why there is no status


def execute(launch: Launch, timeout: float, stop: Event) -> Finished:
    try:
        process = subprocess.Popen(
            # UTF-8 whatever the locale: cron's is often C.
            [_encode(word) for word in launch.argv],
            cwd=_encode(launch.cwd) if launch.cwd else None,
            env={**os.environb, **{_encode(key): _encode(value) for key, value in launch.env.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        return Finished(failure=f"could not start: {os.fsdecode(error.filename or launch.argv[0])}: {error.strerror}")
    child = Child(process)
    try:
        failure = _exchange(child, launch, timeout, stop)
    finally:
        _end(child, launch.grace)
    status = None if failure else process.returncode
    return Finished(child.output.decode(errors="replace"), child.errors.decode(errors="replace"), status, failure)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _exchange(child: Child, launch: Launch, timeout: float, stop: Event) -> str | None:
    child.begin(timeout)
    with suppress(Trouble):  # its wording is for the mocked check, and quotes output that may hold a key
        child.send(_encode(launch.stdin))
        if not launch.hold_stdin:
            child.close_input()
        while len(child.output) <= ANSWER_LIMIT and not stop.is_set():
            exited = child.process.poll() is not None
            if not child.pump(0 if exited else POLL_SECONDS) and exited:
                return None
    flooded = len(child.output) > ANSWER_LIMIT or len(child.errors) > MAX_OUTPUT_BYTES
    return "it flooded its output" if flooded else f"no answer within {timeout:g} s"


def _end(child: Child, grace: float) -> None:
    """A real agent gets a moment to put its own state in order."""
    descendants = []
    try:
        if child.process.poll() is None:
            with suppress(psutil.Error):
                descendants = psutil.Process(child.process.pid).children(recursive=True)
            child.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(grace)
    finally:
        child.close()
        for descendant in descendants:  # some have left the process group
            with suppress(psutil.Error):
                descendant.kill()
