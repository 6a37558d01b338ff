"""Imports the adapter once, then forks a process for each start, so that a restart is cold and a crash is real."""

from __future__ import annotations

import atexit
import gc
import json
import os
import select
import signal
import sys
from contextlib import suppress
from typing import Any

from .clock import Clock
from .loading import Loaded, load
from .serving import Server


def main() -> None:
    plan = json.loads(sys.argv[2])
    del sys.argv[1:]
    # The protocol moves to descriptors of its own, so that the adapter may print.
    calls, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    clock = Clock(plan["libraries"] if plan["python"] == sys.implementation.cache_tag else None)
    loaded = load(plan)
    reusable = not loaded.problem and (not loaded.touched_home if plan["reuse"] is None else plan["reuse"])
    birth = {"reusable": reusable, "clock": clock.available, "problem": loaded.problem}
    if not reusable:
        _serve(loaded, clock, birth, calls, replies)
    clock.set(plan["now"], plan["zone"])  # once, and not in each fork
    gc.freeze()  # so that a fork's collections do not copy every page
    while True:
        pid = os.fork()
        if pid == 0:
            os.setsid()
            _serve(loaded, clock, birth, calls, replies)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        # A call that the dead process never read must not reach the next one.
        while select.select([calls], [], [], 0)[0]:
            if not os.read(calls, 1 << 16):
                os._exit(0)
        os.write(replies, b"\nexited %d\n" % status)


def _exit_handlers() -> None:
    """multiprocessing's would wait for the workers of an idle pool, which nothing has told to end."""
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.terminate()
    atexit._run_exitfuncs()


def _serve(loaded: Loaded, clock: Clock, birth: dict[str, Any], calls: int, replies: int) -> None:
    status, loaded.serving = 1, True
    try:
        server = Server(loaded, clock, calls, replies)
        server.send({"pid": os.getpid(), **birth})
        server.serve(before_exit=_exit_handlers)
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)
