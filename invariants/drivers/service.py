"""An HTTP server that the harness starts on a free port, and chats with as any OpenAI client would."""

import http.client
import signal
import socket
import threading
from contextlib import closing, suppress
from typing import Any

import msgspec

from invariants.drivers.child import MAX_OUTPUT_BYTES, Child, ending
from invariants.drivers.driver import Driver
from invariants.drivers.launcher import DUMMY_KEY, Launcher, expand_all
from invariants.errors import Trouble
from invariants.trace import Outcome

_STOP_PATIENCE = 5


class _Content(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Content = msgspec.field(default_factory=_Content)
    delta: _Content = msgspec.field(default_factory=_Content)


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    error: Any = None


class ServiceDriver(Driver):
    def __init__(self, launcher: Launcher) -> None:
        super().__init__(launcher)
        self._child: Child | None = None
        self._conversations: dict[str, list[dict[str, str]]] = {}

    def capabilities(self) -> set[str]:
        http = self.settings.http
        offered = self.offered_by_placeholders(self.settings.service, http.headers, http.body)
        return {"lives", "chat", "chat.model", "chat.stream", *offered, *["chat.conversation"] * http.history}

    def start(self, crash_after: int | None = None) -> Outcome:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.launcher.port = free.getsockname()[1]
        child = self._child = self.launcher.launch(self.settings.service or ())
        child.begin(self.settings.timeout)
        while not self._ready():
            try:
                child.pump(0.01)
            except Trouble as trouble:
                raise Trouble(f"its port never opened ({{port}}, {self.settings.http.ready}): {trouble}") from None
            if child.process.poll() is not None:
                words = child.with_last_words(f"{ending(child.wait())} before its port opened")
                if child.process.returncode <= 0 or not self.launcher.faulted:
                    raise Trouble(words)
                self.discard()
                return Outcome("refused", words)
        return Outcome("answered")

    def call(self, operation: str, fields: dict[str, Any]) -> Outcome:
        assert self._child is not None
        child, http = self._child, self.settings.http
        earlier = self._conversations.setdefault(fields["conversation"], []) if http.history else []
        turn = {"role": "user", "content": fields["message"]}
        model = fields["model"] or http.model or self.settings.models[0]
        values = self.launcher.values() | {"conversation": fields["conversation"], "model": model}
        body = {"model": model, "messages": [*earlier, turn], "stream": fields["stream"]}
        status, streamed, data = self._post(
            child, body | expand_all(http.body, values), expand_all(http.headers, values)
        )
        if status >= 400:
            return Outcome("refused", _error_text(data), code=status)
        outcome = _read_reply(data, streamed)
        if outcome.status == "answered":
            earlier += [turn, {"role": "assistant", "content": outcome.text}]
        return outcome

    def _post(self, child: Child, body: dict[str, Any], headers: dict[str, str]) -> tuple[int, bool, bytes]:
        """The request runs in a thread, while this one reads the service's output and keeps the deadline."""
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {DUMMY_KEY}", **headers}
        results: list[tuple[int, bool, bytes] | Exception] = []

        def exchange() -> None:
            try:
                with closing(self._connection(self.settings.timeout + 1)) as connection:
                    connection.request("POST", self.settings.http.path, msgspec.json.encode(body), headers)
                    response = connection.getresponse()
                    try:
                        data = response.read(MAX_OUTPUT_BYTES + 1)
                    except http.client.IncompleteRead as cut:
                        data = cut.partial
                    results.append((response.status, "event-stream" in response.getheader("Content-Type", ""), data))
            except (OSError, ValueError, http.client.HTTPException) as error:
                results.append(error)

        thread = threading.Thread(target=exchange, daemon=True)
        child.begin(self.settings.timeout)
        del child.output[:-4096]
        thread.start()
        while thread.is_alive():
            if not child.pump(0):
                thread.join(0.02)
        result = results[0]
        if isinstance(result, Exception):
            child.pump(0.05)
            raise Trouble(child.with_last_words(f"the service dropped the turn ({result})"))
        if len(result[2]) > MAX_OUTPUT_BYTES:
            raise Trouble(child.with_last_words(f"it flooded its reply: more than {MAX_OUTPUT_BYTES >> 20} MiB"))
        return result

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.launcher.port, timeout=timeout)

    def _ready(self) -> bool:
        try:
            with closing(self._connection(2)) as connection:
                connection.request("GET", self.settings.http.ready)
                status = connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return False
        # 501 is a plain server's way of saying that it has no GET. With a file broken, it may report itself unwell.
        return status < 500 or status == 501 or (self.launcher.faulted and status != 502)

    def stop(self) -> None:
        if child := self._child:
            child.process.send_signal(signal.SIGTERM)
            child.begin(min(_STOP_PATIENCE, self.settings.timeout))
            with suppress(Trouble):
                child.wait()

    def kill(self) -> None:
        if child := self._child:
            child.kill()

    def discard(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()

    def reset(self) -> None:
        self._conversations.clear()


def _read_reply(data: bytes, streamed: bool) -> Outcome:
    events = [line[5:].strip() for line in data.splitlines() if line.startswith(b"data:")] if streamed else [data]
    chunks: list[str] = []
    for event in events:
        if event == b"[DONE]":
            break
        try:
            completion = msgspec.json.decode(event, type=_Completion)
            if completion.choices is None and completion.error is None and not streamed:
                raise ValueError("it has no `choices`")
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            shown = event[:300].decode(errors="replace")
            raise Trouble(f"the service's reply is not a chat completion ({error}): {shown}") from None
        if completion.error is not None:
            return Outcome("refused", _error_text(event), tuple(chunks))
        chunks += [choice.delta.content or choice.message.content or "" for choice in (completion.choices or [])[:1]]
    else:
        if streamed and b'"finish_reason":"' not in data.replace(b" ", b""):
            return Outcome("refused", "the stream ended before its end", tuple(chunks))
    return Outcome("answered", "".join(chunks), tuple(chunks))


def _error_text(body: bytes) -> str:
    """JSON is written out again, so that an escaped file name reads as itself."""
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        body = msgspec.json.encode(msgspec.json.decode(body))
    return body.decode(errors="replace")
