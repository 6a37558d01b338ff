"""HTTP/1.1 on one socket: requests in, responses out."""

import socket
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

import httptools
from msgspec import Struct

from invariants.world.models.bodies import Unreadable, check_size

MAX_HEAD = 256 * 2**10
_READ_SIZE = 64 * 2**10
_LINGER_SECONDS = 1.0
# No other header is kept even for a moment, so no credential can reach the record.
_FRAMING_HEADERS = frozenset([b"content-length", b"transfer-encoding", b"content-encoding", b"expect", b"upgrade"])
_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}


class Incoming(Struct):
    method: str = ""
    target: str = ""
    body: bytes = b""
    encoding: bytes = b""
    keep_alive: bool = False
    takes_chunks: bool = True
    refusal: Unreadable | None = None  # why it could not be read to its end


class Response(Struct):
    body: bytes | Sequence[bytes]  # a sequence is streamed
    status: int = 200
    content_type: bytes = b"application/json"
    headers: bytes = b""
    cut: bool = False  # promise more than the body, then drop the connection


class Connection:
    def __init__(self, peer: socket.socket) -> None:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.peer = peer
        self._parser = httptools.HttpRequestParser(self)
        self._complete: deque[Incoming] = deque()
        self._begun = False
        self._method = ""
        self._target = b""
        self._headers: dict[bytes, bytes] = {}
        self._body = bytearray()
        self._bytes_without_body = 0

    def wait_for_request(self) -> bool:
        """Block until a request begins. False if the client leaves instead."""
        while not (self._begun or self._complete):
            if not self._receive():
                return False
        return True

    def read(self) -> Incoming | None:
        """The request that has begun, or None if the client dies before its end."""
        while not self._complete:
            if not self._receive():
                return None
        return self._complete.popleft()

    def send(self, response: Response, request: Incoming) -> bool:
        """Answer in one write, and say whether the connection can serve another request."""
        keep_alive = request.keep_alive and request.takes_chunks
        if isinstance(response.body, bytes):
            body = response.body
            framing = b"content-length: %d\r\n" % (len(body) * 2 if response.cut else len(body))
        elif request.takes_chunks:
            chunks = response.body if response.cut else [*response.body, b""]
            body = b"".join([b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks])
            framing = b"transfer-encoding: chunked\r\n"
        else:
            body, framing = b"".join(response.body), b""
        self.peer.sendall(
            b"%bcontent-type: %b\r\n%b%b%b\r\n%b"
            % (
                _STATUS_LINES.get(response.status) or b"HTTP/1.1 %d \r\n" % response.status,
                response.content_type,
                framing,
                response.headers,
                b"" if keep_alive else b"connection: close\r\n",
                b"" if request.method == "HEAD" else body,
            )
        )
        if request.refusal:
            # Closing on a client that is still sending would reset the connection and lose the answer.
            self.peer.shutdown(socket.SHUT_WR)
            self.ignore_client(_LINGER_SECONDS)
        return keep_alive and not response.cut

    def open_tunnel(self) -> None:
        self.peer.sendall(b"HTTP/1.1 200 Connection Established\r\n\r\n")

    def ignore_client(self, seconds: float) -> None:
        """Say nothing until the time is up or either side hangs up."""
        deadline = time.monotonic() + seconds
        with suppress(TimeoutError):
            while (left := deadline - time.monotonic()) > 0:
                self.peer.settimeout(left)
                if not self.peer.recv(_READ_SIZE):
                    return

    def _receive(self) -> bool:
        data = self.peer.recv(_READ_SIZE)
        try:
            self._feed(data)
        except Unreadable as refusal:
            self._complete.append(Incoming(self._method, self._target.decode(errors="replace"), refusal=refusal))
        return bool(data)

    def _feed(self, data: bytes) -> None:
        self._bytes_without_body += len(data)
        while data:
            try:
                self._parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self._parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError as error:
                if isinstance(error.__context__, Unreadable):
                    raise error.__context__ from None
                raise Unreadable(f"the request is not HTTP/1.1: {error}") from None
        if self._bytes_without_body > MAX_HEAD:
            raise Unreadable(f"the headers are larger than the limit of {MAX_HEAD // 2**10} KiB", 431)

    def _head_without_upgrade(self) -> bytes:
        """The parser skips the body of a request that offers another protocol, as Java's client does: read it anew."""
        if self._method == "CONNECT":
            return b""
        self._complete.pop()
        if self._headers.pop(b"upgrade", b"") == b"websocket":
            raise Unreadable("the server does not speak WebSocket", 426)
        headers = b"".join(b"%b: %b\r\n" % header for header in self._headers.items() if header[0] != b"expect")
        return b"%b %b HTTP/1.1\r\n%b\r\n" % (self._method.encode(), self._target, headers)

    # The parser's callbacks.

    def on_message_begin(self) -> None:
        self._begun = True
        self._method, self._target, self._headers = "", b"", {}

    def on_url(self, piece: bytes) -> None:
        self._method = self._parser.get_method().decode()
        self._target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        if (name := name.lower()) in _FRAMING_HEADERS:
            self._headers[name] = value.strip().lower()

    def on_headers_complete(self) -> None:
        # The parser has checked that the length is a 64-bit number, but allows any run of zeros before it.
        check_size(int(self._headers.get(b"content-length", b"")[-20:] or 0))
        if self._headers.get(b"expect") == b"100-continue":
            self.peer.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, piece: bytes) -> None:
        self._bytes_without_body = 0
        self._body += piece
        check_size(len(self._body))

    def on_message_complete(self) -> None:
        self._complete.append(
            Incoming(
                self._method,
                self._target.decode(errors="replace"),
                bytes(self._body),
                self._headers.get(b"content-encoding", b""),
                self._parser.should_keep_alive(),
                self._parser.get_http_version() == "1.1",
            )
        )
        self._begun = False
        self._bytes_without_body = 0
        self._body.clear()
