"""Speaks OpenAI chat completions over kept connections, and names each way in which that can fail."""

import encodings.idna  # noqa: F401  The first connection would import it, once in every forked process.
import os
import select
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from system_under_test.errors import ModelError

Message = dict[str, Any]

STATUS_KINDS = {401: "auth", 403: "auth", 404: "not_found", 429: "rate_limit"}
BAD_ENDINGS = {"length": "cut", "content_filter": "content_policy"}


class Piece(NamedTuple):
    text: str
    build: str | None


class Content(Struct):
    """Tool calls and reasoning fields are never read, so they can move nothing."""

    content: str | None = None


class Choice(Struct):
    message: Content | None = None
    delta: Content | None = None
    finish_reason: str | None = None


class Completion(Struct):
    choices: list[Choice]


class Listed(Struct):
    id: str


class Listing(Struct):
    data: list[Listed]


_completions = msgspec.json.Decoder(Completion)
_listings = msgspec.json.Decoder(Listing)


class Client:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.connections: dict[str, HTTPConnection] = {}

    def complete(self, url: str, model: str, messages: list[Message], stream: bool) -> Generator[Piece]:
        body = msgspec.json.encode({"model": model, "messages": messages, "stream": stream})
        with self.request(url, "/chat/completions", body) as response:
            build = build_of(response)
            for text in streamed(response) if stream else whole(response):
                yield Piece(text, build)

    def models(self, url: str) -> list[str]:
        with self.request(url, "/models") as response:
            return [model.id for model in _listings.decode(response.read()).data]

    @contextmanager
    def request(self, url: str, path: str, body: bytes | None = None) -> Iterator[HTTPResponse]:
        connection = self.connection(url)
        try:
            connection.request("POST" if body else "GET", urlsplit(url).path.rstrip("/") + path, body, headers())
            response = connection.getresponse()
            if response.status != 200:
                raise failure(response)
            yield response
        except BaseException as error:
            connection.close()  # it may hold the rest of this reply
            if isinstance(error, OSError | HTTPException | ValueError):
                raise ModelError(kind_of_break(error), str(error)) from error
            raise

    def connection(self, url: str) -> HTTPConnection:
        if url not in self.connections:
            parts = urlsplit(url)
            connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
            self.connections[url] = connect(parts.netloc, timeout=self.timeout)
        connection = self.connections[url]
        # An idle connection is readable once the server has closed it. Finding out by sending could send twice.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        return connection

    def close(self) -> None:
        for connection in self.connections.values():
            connection.close()


def headers() -> dict[str, str]:
    key = os.environ.get("OPENAI_API_KEY")
    return {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})


def build_of(response: HTTPResponse) -> str | None:
    return response.headers.get("x-model-build")


def whole(response: HTTPResponse) -> list[str]:
    return [text_of(choice) for choice in _completions.decode(response.read()).choices]


def streamed(response: HTTPResponse) -> Iterator[str]:
    finished = False
    for line in response:
        if not line.startswith(b"data:"):
            continue
        data = line.removeprefix(b"data:").strip()
        if data == b"[DONE]":
            finished = True
            continue
        for choice in _completions.decode(data).choices:
            finished |= choice.finish_reason is not None
            yield text_of(choice)
    response.close()
    require_finished(finished)


def require_finished(finished: bool) -> None:
    if not finished:
        raise ModelError("cut", "the stream stopped before its end")


def text_of(choice: Choice) -> str:
    if choice.finish_reason in BAD_ENDINGS:
        raise ModelError(BAD_ENDINGS[choice.finish_reason], f"the reply ended with {choice.finish_reason}")
    return (choice.message or choice.delta or Content()).content or ""


def failure(response: HTTPResponse) -> ModelError:
    kind = kind_of_status(response.status, response.read().decode(errors="replace"))
    return ModelError(kind, f"HTTP {response.status}", retry_after(response))


def kind_of_status(status: int, body: str) -> str:
    if "context_length" in body:
        return "context_length"
    if "content_policy" in body or "content_filter" in body:
        return "content_policy"
    return STATUS_KINDS.get(status, "server" if status >= 500 else "rejected")


def kind_of_break(error: Exception) -> str:
    if isinstance(error, ValueError):
        return "malformed"
    return "cut" if isinstance(error, IncompleteRead) else "unreachable"


def retry_after(response: HTTPResponse) -> float:
    for header, unit in ("retry-after-ms", 0.001), ("retry-after", 1.0):
        if (value := response.headers.get(header, "")).isdecimal():
            return int(value) * unit
    return 0
