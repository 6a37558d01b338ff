"""Turns each call into a method call on the adapter, and what comes of it into a reply."""

from __future__ import annotations

import dataclasses
import inspect
import json
import os
import select
import threading
import traceback
from collections.abc import Callable
from datetime import date
from typing import Any

from .clock import Clock
from .loading import Loaded
from .pending import begun_by_the_start, pending
from .writes import crash_after


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"it returned a {type(value).__name__}, which is not JSON; return text, a dict or a list")


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
# Whatever these return is of no interest, and need not be JSON.
_WITHOUT_RESULT = {"start", "job", "seal", "remember", "stop"}
# Nobody refuses with one of these. A subclass of the adapter's own is meant, so only the very class counts.
BUGS = (
    AttributeError, ImportError, IndexError, KeyError, ModuleNotFoundError, NameError, RecursionError, StopIteration,
    SyntaxError, TypeError, UnboundLocalError, ZeroDivisionError,
)  # fmt: skip


class Server:
    def __init__(self, loaded: Loaded, clock: Clock, calls: int, replies: int) -> None:
        self._loaded, self._clock = loaded, clock
        self._calls, self._replies = os.fdopen(calls, "rb"), os.fdopen(replies, "wb")
        self._sending = threading.Lock()
        self._adapter: Any = None
        self._loop: Any = None
        self._home = ""
        self._from_the_start: dict[object, str] = {}  # work that no turn began

    def send(self, line: dict[str, Any]) -> None:
        data = _encode(line).encode() + b"\n"
        with self._sending:
            self._replies.write(data)
            self._replies.flush()

    def serve(self, before_exit: Callable[[], None]) -> None:
        while line := self._next_line():
            call = json.loads(line)
            if call["pid"] != os.getpid():
                continue  # it was meant for the process before this one, which died as it was being sent
            reply = self._answer(call)
            if call["op"] == "start":
                self._from_the_start = begun_by_the_start(self._loop)
            elif call["op"] == "stop":
                before_exit()
            try:
                self.send({"id": call["id"], **reply})
            except (TypeError, ValueError) as error:
                self.send({"id": call["id"], "error": str(error)})
            if call["op"] == "stop":
                return

    def _next_line(self) -> bytes:
        if self._loop is not None:
            # An async adapter's background tasks go on between calls.
            self._loop.add_reader(self._calls, self._loop.stop)
            while not select.select([self._calls], [], [], 0)[0]:
                self._loop.run_forever()
            self._loop.remove_reader(self._calls)
        return self._calls.readline()

    def _answer(self, call: dict[str, Any]) -> dict[str, Any]:
        operation, operations = call["op"], self._loaded.operations
        if operation == "hello":
            return {"ok": {"operations": {name: [*set(got) - {"deliver"}] for name, got in operations.items()}}}
        if operation == "pending":
            return {"ok": [name for work, name in pending(self._loop).items() if work not in self._from_the_start]}
        if operation == "start":
            self._home = call["home"]
            os.chdir(self._home)
            os.environ.update({name: new for name, new in call["environment"].items() if os.getenv(name) != new})
        call["now"] = self._clock.set(call["now"], call["zone"])
        call["deliver"] = lambda chunk: self.send({"id": call["id"], "chunk": chunk})
        try:
            with crash_after(call.get("crash_after"), self._home):
                if operation == "start":
                    self._adapter = self._loaded.factory()
                if operation not in operations:
                    return {"ok": None}
                method = getattr(self._adapter, operation)
                result = self._finish(method(**{name: call[name] for name in operations[operation]}), call)
        except (Exception, SystemExit) as error:
            if isinstance(error, NotImplementedError) or not isinstance(error, self._loaded.refusals):
                return {"error": traceback.format_exc(limit=-3)}
            for cause in _members(error):
                if type(cause) in BUGS and type(cause) not in self._loaded.refusals:
                    return {"refused": f"{type(cause).__name__}: {' '.join(str(cause).split())}".removesuffix(": ")}
            status = getattr(error, "status", None)
            return {
                "refused": "\n".join(str(cause) or type(cause).__name__ for cause in _members(error)),
                "status": status if type(status) is int else None,
            }
        if isinstance(result, dict) and "refused" in result:
            return {"refused": result["refused"], "status": result.get("status")}
        return {"ok": None if operation in _WITHOUT_RESULT else result}

    def _finish(self, result: Any, call: dict[str, Any]) -> Any:
        """Await the result, and deliver a chat that comes as a generator of chunks."""
        if inspect.isawaitable(result):
            result = self._wait_for(result)
        if inspect.isasyncgen(result):
            return self._wait_for(_deliver_async(result, call["deliver"]))
        if inspect.isgenerator(result):
            return _deliver(result, call["deliver"]) if call["op"] == "chat" else list(result)
        return result

    def _wait_for(self, awaitable: Any) -> Any:
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(awaitable)


def _members(error: BaseException) -> list[BaseException]:
    """The errors that a group of tasks raised, or else this one."""
    if not any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__):  # 3.10 has only a backport
        return [error]
    return [cause for member in error.exceptions for cause in _members(member)]  # type: ignore[attr-defined]


def _deliver(chunks: Any, deliver: Callable[[str], None]) -> None:
    for chunk in chunks:
        deliver(chunk)


async def _deliver_async(chunks: Any, deliver: Callable[[str], None]) -> None:
    async for chunk in chunks:
        deliver(chunk)
