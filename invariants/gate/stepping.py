"""Finds the states in which a kill could leave a home, by stopping the migration after each write.

A stopped process has written exactly what a killed one would have, so one run yields them all. Linux stops it for us,
on its way back from the call that wrote (dnotify). Elsewhere it is stopped at short intervals.
"""

import fcntl
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from invariants.drivers.child import Child
from invariants.errors import Trouble
from invariants.gate import snapshot
from invariants.gate.migration import Migration
from invariants.gate.snapshot import Snapshot
from invariants.world.world import World

_HELD_AT_THE_START = ("/bin/sh", "-c", 'kill -STOP $$; exec "$@"', "sh")
_NOTIFIES = hasattr(fcntl, "F_NOTIFY")
_SLICE = 0.02 if _NOTIFIES else 0.0002
MOST_STATES = 32


def half_done(migration: Migration, world: World) -> list[Snapshot]:
    """In order, without the first and the last. Of very many, an even sample. None at all if it did not end."""
    states: list[Snapshot] = []
    last, stride, seen = snapshot.contents(snapshot.take(snapshot.occupants(world.root))), 1, 0
    ended = False
    with suppress(Trouble, psutil.NoSuchProcess):
        child = migration.start(world, _HELD_AT_THE_START)
        try:
            for state in _stops(child, world.root, migration.timeout):
                if (contents := snapshot.contents(state)) != last:
                    last, seen = contents, seen + 1
                    states += [state] * ((seen - 1) % stride == 0)
                    if len(states) > MOST_STATES:
                        states, stride = states[::2], stride * 2
            ended = child.process.poll() is not None
        finally:
            child.close()
    world.launcher.end_descendants()
    world.server.drain()
    final = snapshot.contents(snapshot.take(snapshot.occupants(world.root)))
    return [state for state in states if ended and snapshot.contents(state) != final]


def _stops(child: Child, root: Path, timeout: float) -> Iterator[Snapshot]:
    leader = psutil.Process(child.process.pid)
    _let_run(child, leader, timeout)
    while child.process.poll() is None and timeout > 0:
        with suppress(OSError):  # a file may go while it is read, where the stop is not exact
            yield snapshot.take(snapshot.occupants(root))
        with _stopped_by_writes(root, leader.pid), suppress(ProcessLookupError, PermissionError):
            child.begin(timeout + 1)
            os.killpg(leader.pid, signal.SIGCONT)
            timeout -= _let_run(child, leader, _SLICE)
            os.killpg(leader.pid, signal.SIGSTOP)
            _let_run(child, leader, _SLICE)


def _let_run(child: Child, leader: psutil.Process, seconds: float) -> float:
    """Until it stops or ends, or the time is up. Returns how long that was."""
    began = time.monotonic()
    while child.process.poll() is None and time.monotonic() - began < seconds:
        with suppress(psutil.NoSuchProcess):  # its exit status is on its way
            if leader.status() == psutil.STATUS_STOPPED:
                break
        if not child.pump(0):
            time.sleep(0.0002)
    return time.monotonic() - began


@contextmanager
def _stopped_by_writes(root: Path, group: int) -> Iterator[None]:
    watched = []
    try:
        for folder, _, _ in os.walk(root) if _NOTIFIES else ():
            with suppress(OSError):
                watched.append(descriptor := os.open(folder, os.O_RDONLY))
                # The owner comes first: without one, the signal would stop the harness.
                fcntl.fcntl(descriptor, fcntl.F_SETOWN, -group)
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGSTOP)
                fcntl.fcntl(descriptor, fcntl.F_NOTIFY, fcntl.DN_MODIFY | fcntl.DN_CREATE | fcntl.DN_DELETE)
        yield
    finally:
        for descriptor in watched:
            os.close(descriptor)
