"""The threads, tasks and timers in this process that have work still to do. An idle server or pool has none."""

from __future__ import annotations

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .waits import SETTLING, wait_of

# Whatever waits in one of these waits to be given work.
_WAITING_FOR_WORK = (
    "queue", "selectors", "socketserver", "multiprocessing", "asyncio.queues", "asyncio.locks", "asyncio.streams",
    "anyio.streams", "socket.accept", "asyncio.base_events.serve_forever",
)  # fmt: skip
# These keep time for themselves, and call no model.
_HOUSEKEEPING = (
    "tqdm", "opentelemetry", "sentry_sdk", "posthog", "langsmith", "langfuse", "aiohttp", "websockets", "anyio",
    "pymongo",
)  # fmt: skip


# By thread, the call in which it was first seen waiting for work with a time limit.
_first_waits: dict[threading.Thread, FrameType] = {}


def begun_by_the_start(own_loop: Any) -> dict[object, str]:
    if threading.active_count() > 1:
        time.sleep(SETTLING)
    return pending(own_loop)


def pending(own_loop: Any) -> dict[object, str]:
    """Each with the words that name it."""
    found: dict[object, str] = {}
    loops = {own_loop} - {None}
    tops = sys._current_frames() if threading.active_count() > 1 else {}
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in tops:
            stack = [frame for frame, _ in traceback.walk_stack(tops[thread.ident or 0])]
            loops |= {frame.f_locals["self"] for frame in stack if _name(frame) == "asyncio.base_events.run_forever"}
            if _is_at_work(thread, stack):
                found[thread] = "a timer" if isinstance(thread, threading.Timer) else "a thread"
    for loop in loops:
        found.update(_scheduled(loop))
    return found


def _is_at_work(thread: threading.Thread, stack: list[FrameType]) -> bool:
    if isinstance(thread, threading.Timer):
        return not thread.finished.is_set()
    names = [name for name in map(_name, stack) if not name.startswith("threading.")]
    if names and all(_within(name, _HOUSEKEEPING) for name in names):
        return False
    wait = wait_of(os.getpid(), thread.native_id or 0)
    if names and _within(names[0], _WAITING_FOR_WORK):
        timed = names[0] == "queue.get" and wait == "timed lock"
        # A consumer waits again when its time is up; a debounced task goes on to its work.
        return wait == "running" or (timed and _first_waits.setdefault(thread, stack[1]) is stack[1])
    if wait == "unknown":
        untimed = _name(stack[0]) == "threading.wait" and stack[0].f_locals.get("timeout") is None
        return not (untimed or names == ["concurrent.futures.thread._worker"])
    return wait != "input"


def _scheduled(loop: Any) -> Iterator[tuple[object, str]]:
    import asyncio

    for task in asyncio.all_tasks(loop):
        names = list(_awaited(task.get_coro()))
        idle = any(_within(name, _WAITING_FOR_WORK) for name in names)
        if names and not (idle or _within(names[0], _HOUSEKEEPING)) and not _waits_for_ever(task, names):
            yield task, f"the task `{names[0].rpartition('.')[2]}`"
    # asyncio has no public list of its timers.
    for timer in list(getattr(loop, "_scheduled", ())):
        module = getattr(timer._callback, "__module__", None) or ""
        if not (timer.cancelled() or _within(module, ("asyncio", *_HOUSEKEEPING))):  # a task answers for its sleep
            yield timer, "a timer"


def _waits_for_ever(task: Any, names: list[str]) -> bool:
    """On a bare future or on other tasks, which answer for themselves."""
    timed = ("asyncio.tasks.sleep", "asyncio.base_events", "anyio", "aiohttp")
    return getattr(task, "_fut_waiter", None) is not None and not any(_within(name, timed) for name in names)


def _awaited(coroutine: Any) -> Iterator[str]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield _name(frame)
        coroutine = coroutine.cr_await


def _name(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"


def _within(name: str, modules: tuple[str, ...]) -> bool:
    return any(f"{name}.".startswith(f"{module}.") for module in modules)
