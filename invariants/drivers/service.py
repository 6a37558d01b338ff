"""An HTTP server that the harness starts on a free port, and chats with as any OpenAI client would."""

import http.client
import re
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from invariants.drivers.bugs import bug_in
from invariants.drivers.child import MAX_OUTPUT_BYTES, Child, ending
from invariants.drivers.driver import Driver
from invariants.drivers.launcher import DUMMY_KEY, Launcher, expand_all
from invariants.drivers.process import STOP_PATIENCE, misspoke, quoted
from invariants.errors import Trouble
from invariants.placeholders import expand
from invariants.trace import Outcome

_DYING = 0.05  # seconds between a crashing service's socket closing and its exit being seen


class _Content(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Content | None = None
    delta: _Content | None = None
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice] | None = None
    error: Any = None


class _Response(NamedTuple):
    status: int
    streamed: bool
    data: bytes


class ServiceDriver(Driver):
    def __init__(self, launcher: Launcher) -> None:
        super().__init__(launcher)
        self._child: Child | None = None
        self._conversations: dict[str, list[dict[str, str]]] = {}

    @property
    def children(self) -> list[Child]:
        return [self._child] if self._child else []

    def capabilities(self) -> set[str]:
        http = self.settings.http
        offered = self.offered_by_placeholders(self.settings.service, http.path, http.headers, http.body)
        return {"lives", "chat", "chat.model", "chat.stream", *offered, *["chat.conversation"] * http.history}

    def start(self, crash_after: int | None = None) -> Outcome:
        with self.launcher.confinement.own_socket() as free:
            self.launcher.port = free.getsockname()[1]
        child = self._child = self.launcher.launch(self.settings.service or ())
        child.begin(self.settings.timeout)
        while unready := self._unready():
            try:
                child.pump(0.01)
            except Trouble as trouble:
                raise Trouble(f"{unready}: {trouble}") from None
            if child.process.poll() is not None:
                words = child.with_last_words(f"{ending(child.wait())} before its port opened")
                if child.process.returncode <= 0 or not self.launcher.faulted:
                    raise Trouble(words)
                self.discard()
                return Outcome("refused", words, bug=bug_in(words))
        return Outcome("answered")

    def call(self, operation: str, fields: dict[str, Any]) -> Outcome:
        assert self._child is not None
        child, http = self._child, self.settings.http
        earlier = self._conversations.setdefault(fields["conversation"], []) if http.history else []
        turn = {"role": "user", "content": fields["message"]}
        model = fields["model"] or http.model or self.settings.models[0]
        values = (
            self.launcher.values() | {name: fields[name] for name in ("conversation", "message")} | {"model": model}
        )
        body = {"model": model, "messages": [*earlier, turn], "stream": fields["stream"]}
        path = expand(http.path, {name: quote(value, safe="") for name, value in values.items()})
        child.begin(self.settings.timeout)
        logged = len(child.errors)
        response = self._post(child, path, body | expand_all(http.body, values), expand_all(http.headers, values))
        if response.status >= 400:
            text = _error_text(response.data) or f"HTTP {response.status}"
            return Outcome("refused", text, code=response.status, bug=_bug_behind(response, child, logged))
        try:
            outcome, finished = _read_reply(response)
        except Trouble as trouble:
            raise misspoke(child, str(trouble)) from None
        if not finished:
            # A service may end a stream to refuse it, but one that died has refused nothing.
            with suppress(subprocess.TimeoutExpired):
                status = child.process.wait(_DYING)
                child.wait()
                raise Trouble(child.with_last_words(f"{ending(status)} in the middle of a stream"))
            return Outcome("refused", "the stream ended before its end", outcome.chunks)
        if outcome.status == "answered":
            earlier += [turn, {"role": "assistant", "content": outcome.text}]
        return outcome

    def _post(self, child: Child, path: str, body: dict[str, Any], headers: dict[str, str]) -> _Response:
        """The request runs in a thread, while this one reads the service's output and keeps the deadline."""
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {DUMMY_KEY}", **headers}
        encoded = {name.title(): value.encode() for name, value in headers.items()}
        results: list[_Response | Exception] = []

        def exchange() -> None:
            try:
                with closing(self._connection(self.settings.timeout + 1)) as connection:
                    connection.request("POST", path, msgspec.json.encode(body), encoded)
                    response = connection.getresponse()
                    try:
                        data = response.read(MAX_OUTPUT_BYTES + 1)
                    except http.client.IncompleteRead as cut:
                        data = cut.partial
                    streamed = "event-stream" in response.getheader("Content-Type", "")
                    results.append(_Response(response.status, streamed, data))
            except (OSError, ValueError, http.client.HTTPException) as error:
                results.append(error)

        thread = threading.Thread(target=exchange, daemon=True)
        del child.output[:-4096]
        thread.start()
        while thread.is_alive():
            if not child.pump(0):
                thread.join(0.02)
        result = results[0]
        if isinstance(result, Exception):
            child.pump(_DYING)
            raise Trouble(child.with_last_words(f"the service dropped the turn ({result})"))
        if len(result.data) > MAX_OUTPUT_BYTES:
            raise Trouble(child.with_last_words(f"it flooded its reply: more than {MAX_OUTPUT_BYTES >> 20} MiB"))
        return result

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.launcher.port)
        connection.sock = self.launcher.confinement.new_socket()
        try:
            connection.sock.settimeout(timeout)
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sock.connect((connection.host, connection.port))
        except BaseException:
            connection.close()
            raise
        return connection

    def _unready(self) -> str:
        """Why the service is not ready; empty once it is."""
        try:
            with closing(self._connection(2)) as connection:
                connection.request("GET", self.settings.http.ready)
                status = connection.getresponse().status
        except OSError, http.client.HTTPException:
            return "its port never opened (have it listen on 127.0.0.1, at {port})"
        # 501 is a plain server's way of saying that it has no GET. With a file broken, it may report itself unwell.
        if status < 500 or status == 501 or (self.launcher.faulted and status != 502):
            return ""
        return f"it never became ready ({self.settings.http.ready} answers {status}; see system.http.ready)"

    def stop(self) -> None:
        if child := self._child:
            child.process.terminate()
            child.begin(min(STOP_PATIENCE, self.settings.timeout))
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


def _bug_behind(response: _Response, child: Child, logged: int) -> str:
    """A framework answers 500 for an error that nothing caught, and may log it only afterwards."""
    if response.status != 500:
        return ""
    end = time.monotonic() + _DYING
    while child.pump(0 if response.data.startswith(b"{") else _DYING) and time.monotonic() < end:
        pass
    said = re.sub(r'^\{.*?"(?:message|detail|error)":"|"[,}].*', "", _error_text(response.data))
    return bug_in(child.errors[logged:].decode(errors="replace"), caught=True) or bug_in(said)


def _read_reply(response: _Response) -> tuple[Outcome, bool]:
    """The outcome so far, and whether the reply came to its end."""
    events = [response.data]
    if response.streamed:
        # What follows the last line end was cut off, unless it looks whole.
        *lines, rest = response.data.split(b"\n")
        lines += [rest] * rest.rstrip().endswith((b"[DONE]", b"}"))
        events = [event for line in lines if line.startswith(b"data:") and (event := line[5:].strip())]
    chunks: list[str] = []
    refusal, finished = "", not response.streamed
    for event in events:
        if event == b"[DONE]":
            finished = True
            break
        completion = _completion(event, response)
        if completion.error is not None:
            return Outcome("refused", _error_text(event), tuple(chunks)), True
        for choice in (completion.choices or [])[:1]:
            said = choice.delta or choice.message or _Content()
            chunks += filter(None, [said.content])
            refusal += said.refusal or ""
            finished = finished or bool(choice.finish_reason)
    return Outcome("refused" if refusal else "answered", refusal or "".join(chunks), tuple(chunks)), finished


def _completion(event: bytes, response: _Response) -> _Completion:
    try:
        completion = msgspec.json.decode(event, type=_Completion)
        if not (response.streamed or completion.error is not None or any(c.message for c in completion.choices or [])):
            raise ValueError("it has no `choices` with a `message`")
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise Trouble(
            f"the service's reply is not a chat completion (HTTP {response.status}; {error}): {quoted(event)}"
        ) from None
    return completion


def _error_text(body: bytes) -> str:
    """JSON is written out again, so that an escaped file name reads as itself."""
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        body = msgspec.json.encode(msgspec.json.decode(body))
    return body.decode(errors="replace")
