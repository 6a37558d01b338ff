"""A long-lived program that speaks the protocol: one JSON object to a line, on standard input and output."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET

from invariants import protocol
from invariants.drivers.bugs import bug_in
from invariants.drivers.child import Child, ending
from invariants.drivers.driver import Driver
from invariants.drivers.launcher import Launcher, expand_all
from invariants.errors import Trouble, UsageError
from invariants.inputs import suggest
from invariants.protocol import OPERATIONS, REPLY_KINDS, Delivery, Reply
from invariants.trace import Outcome

STOP_PATIENCE = 5


class Ended(Trouble):
    """The process ended with a call unanswered."""

    def __init__(self, status: int, child: Child) -> None:
        super().__init__(child.with_last_words(f"{ending(status)} before it replied"))
        self.status = status


_decode_line = msgspec.json.Decoder(Reply).decode


class ProcessDriver(Driver):
    def __init__(self, launcher: Launcher) -> None:
        super().__init__(launcher)
        self.child: Child | None = None
        self._calls = 0

    @property
    def children(self) -> list[Child]:
        return [self.child] if self.child else []

    def capabilities(self) -> set[str]:
        try:
            offer = self.open()
        finally:
            self.discard()
        if offer.status != "answered":
            raise Trouble(f"it refused `hello`: {offer.text}")
        return self.offered(offer.value.operations) | {"clock", "chat.conversation", "start.seed", "start.host"}

    def offered(self, operations: dict[str, list[str]]) -> set[str]:
        place = f"{self.launcher.config.path}: system.{self.settings.driver}"
        wanted = ["start", "chat", *("job" for job in self.launcher.config.jobs.values() if job.run is None)]
        for name in wanted:
            if name not in operations:
                raise UsageError(f"{place}: the system offers no `{name}` operation. Add it.")
        for name, fields in operations.items():
            if name not in OPERATIONS:
                raise UsageError(f"{place}: there is no operation `{name}`. {suggest(name, OPERATIONS)}")
            known = OPERATIONS[name].call.__struct_fields__
            for field in fields:
                if field not in known:
                    raise UsageError(f"{place}: `{name}` has no field `{field}`. {suggest(field, known)}")
        fields = [f"{name}.{field}" for name, fields in operations.items() for field in fields]
        return {"lives", "together", "labels", *operations, *fields}

    def open(self) -> Outcome:
        """Get a process that is ready for `start`."""
        self.child = self.launcher.launch(self.settings.process or ())
        return self.call("hello", {"protocol": protocol.VERSION})

    def start(self, crash_after: int | None = None) -> Outcome:
        try:
            outcome = self.open()
            if outcome.status == "answered":
                outcome = self.call("start", self.start_fields(crash_after))
        except Ended as ended:
            if ended.status <= 0 or not self.launcher.faulted:
                raise
            outcome = Outcome("refused", str(ended), bug=bug_in(str(ended)))
        if outcome.status != "answered":
            self.discard()
        return outcome

    def start_fields(self, crash_after: int | None) -> dict[str, Any]:
        values = self.launcher.values()
        fields = {name: values[name] for name in ("home", "model_url", "explicit_url", "host", "account")}
        return {**fields, "seed": self.launcher.seed, "options": expand_all(self.settings.options, values)}

    def call(self, operation: str, fields: dict[str, Any]) -> Outcome:
        assert self.child is not None
        self._calls += 1
        now = self.launcher.now
        self.child.begin(self.settings.timeout)
        call = {"id": self._calls, "op": operation, "now": now.isoformat(), "zone": str(now.tzinfo), **fields}
        self.child.send(msgspec.json.encode(call) + b"\n")
        chunks: list[str] = []
        while isinstance((line := self._reply(self.child)).chunk, str):
            chunks.append(line.chunk)
        if isinstance(line.error, str):
            raise misspoke(self.child, f"the adapter failed in `{operation}`: {line.error.rstrip()}")
        if isinstance(line.refused, str):
            return Outcome("refused", line.refused, tuple(chunks), code=line.status, bug=bug_in(line.refused))
        try:
            value = msgspec.convert(line.ok, self.result_of(operation))
        except msgspec.ValidationError as error:
            shown = quoted(msgspec.json.encode(line.ok))
            problem = f"`{operation}` returned the wrong shape: {error}. It returned: {shown}"
            raise misspoke(self.child, problem) from None
        if operation not in ("chat", "direct"):
            return Outcome("answered", value if isinstance(value, str) else "", value=value)
        delivery = value if isinstance(value, Delivery) else Delivery(value or "")
        chunks = chunks or [delivery.text]
        return Outcome("answered", "".join(chunks), tuple(chunks), delivery.label)

    def result_of(self, operation: str) -> Any:
        return OPERATIONS[operation].result

    def next_line(self, child: Child) -> bytes:
        line = child.read_line()
        if line is None:
            raise Ended(child.process.returncode, child)
        return line

    def _reply(self, child: Child) -> Reply:
        while not (text := self.next_line(child)).strip():
            pass
        try:
            line = _decode_line(text)
        except msgspec.ValidationError as error:
            hint = "" if b'"id"' in text else "; send logs to standard error"
            problem = f"a reply has the wrong shape ({error}{hint})"
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            hint = str(error) if text.startswith(b'{"') else "send logs to standard error"
            problem = f"a line on the protocol's stream is not JSON ({hint})"
        else:
            if line.id != self._calls:
                problem = f"a reply has the wrong id (expected {self._calls})"
            elif sum(getattr(line, kind) is not UNSET for kind in REPLY_KINDS) != 1:
                problem = "a reply must hold exactly one of `chunk`, `ok`, `refused` and `error`"
            else:
                return line
        raise misspoke(child, f"{problem}: {quoted(text)}")

    def stop(self) -> None:
        if child := self.child:
            # `stop` is optional: closing standard input says the same.
            with suppress(Trouble):
                if "stop" in self.launcher.offered:
                    self.call("stop", {})
                child.begin(min(STOP_PATIENCE, self.settings.timeout))
                child.close_input()
                child.wait()

    def kill(self) -> None:
        if child := self.child:
            child.kill()

    def discard(self) -> None:
        child, self.child = self.child, None
        if child:
            child.close()


def misspoke(child: Child, problem: str) -> Trouble:
    """The problem quotes what the program said, so it is not also told to have written nothing."""
    return Trouble(child.with_last_words(problem) if child.output.strip() or child.errors.strip() else problem)


def quoted(line: bytes) -> str:
    return line[:300].decode(errors="replace") + ("..." if len(line) > 300 else "")
