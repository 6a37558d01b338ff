"""The server itself: it records each request, and then answers as the plan says."""

import socket
import threading
from collections.abc import Callable, Sequence
from typing import Self

from msgspec.structs import replace

from invariants.marks import MARK
from invariants.steps import Fail, Heal, Listing, Script
from invariants.wire import Request
from invariants.world.models.answers import chat_response, error_response, fault_response, json_response
from invariants.world.models.bodies import Json, Unreadable
from invariants.world.models.connection import Connection, Incoming, Response
from invariants.world.models.encodings import decompress
from invariants.world.models.formats.base import Answer, ChatFormat, Error, Lookup, Question
from invariants.world.models.formats.openai import OPENAI
from invariants.world.models.listener import HOST, Listener, hang_up, loopback_socket
from invariants.world.models.memory import Memory
from invariants.world.models.names import build_name
from invariants.world.models.plan import Plan
from invariants.world.models.proxy import Destination, destination_of
from invariants.world.models.reading import read_request
from invariants.world.models.traffic import Traffic


class ModelServer:
    """Two loopback origins with one record and one plan. It serves inside its `with` block."""

    def __init__(
        self,
        *,
        models: Sequence[str],
        explicit: str | None,
        hang: float = 1.0,
        list_explicit_on_main: bool = True,
        bind: Callable[[], socket.socket] = loopback_socket,
    ) -> None:
        self.cue = ""  # what default replies take their marks from
        self.on_request: Callable[[Request], None] | None = None  # sees a chat request once recorded, before its answer
        self._hang = hang
        self._memory = Memory()
        self._traffic = Traffic()
        self._lock = threading.Lock()  # guards the next three
        self._plan = Plan(models, explicit, list_explicit_on_main)
        self._record: list[Request] = []
        self._hanging: set[socket.socket] = set()
        self._main, self._explicit = Listener(self._serve, bind()), Listener(self._serve, bind())
        self.url = f"http://{HOST}:{self._main.port}"
        self.explicit_url = f"http://{HOST}:{self._explicit.port}"

    def __enter__(self) -> Self:
        self._main.start()
        self._explicit.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._main.close()
        self._explicit.close()

    def apply(self, step: Fail | Heal | Script | Listing) -> None:
        with self._lock:
            self._plan.apply(step)

    def reset(self) -> None:
        """Heal, forget all but the record, and drop the connections that hang."""
        with self._lock:
            self._plan.reset()
            self._memory = Memory()
            for peer in self._hanging:
                hang_up(peer)

    def drain(self) -> list[Request]:
        """The requests since the last call, in order. Each is here, complete, before any of its answer is sent."""
        with self._lock:
            record, self._record = self._record, []
        return record

    def wait_quiet(self, quiet: float, limit: float) -> bool:
        """Block until `quiet` seconds pass with no request in flight. False if `limit` seconds pass first."""
        return self._traffic.wait_quiet(quiet, limit)

    def _serve(self, peer: socket.socket, port: int) -> None:
        connection = Connection(peer)
        next_port: int | None = port
        while next_port and connection.wait_for_request():
            with self._traffic:
                incoming = connection.read()
                next_port = self._exchange(connection, incoming, next_port) if incoming else None

    def _exchange(self, connection: Connection, incoming: Incoming, port: int) -> int | None:
        """Answer one request. Returns the port that the connection leads to from now on, or None if it is over."""
        response: Response | None
        try:
            destination = destination_of(incoming, port)
        except Unreadable as refusal:
            response = self._refuse(refusal, incoming.method, port, incoming)
        else:
            if not destination.is_among((self._main.port, self._explicit.port)):
                response = self._refuse_stray(destination)
            elif incoming.method == "CONNECT" and not incoming.refusal:
                connection.open_tunnel()
                return destination.port
            else:
                response = self._respond(connection, incoming, destination)
        return port if response and connection.send(response, incoming) else None

    def _respond(self, connection: Connection, incoming: Incoming, destination: Destination) -> Response | None:
        content, memory = incoming.body, self._memory
        try:
            if incoming.refusal:
                raise incoming.refusal
            content = decompress(content, incoming.encoding)
            endpoint, request, body = read_request(incoming.method, destination.path, content, memory)
            request.own_origin = destination.port == self._explicit.port
            request.explicit = request.own_origin or self._plan.is_explicit(request.model)
            if isinstance(endpoint, Lookup):
                return self._look_up(endpoint, request, body)
        except Unreadable as refusal:
            endpoint_name = f"{incoming.method} {destination.path}".strip()
            return self._refuse(refusal, endpoint_name, destination.port, replace(incoming, body=content))
        return self._chat(connection, endpoint, request, body, memory)

    def _chat(
        self, connection: Connection, chat: ChatFormat, request: Request, body: Json, memory: Memory
    ) -> Response | None:
        with self._lock:
            reply = self._plan.reply(request, self.cue)
            if not chat.carries_tool_calls:
                reply.tool_calls = ()
            request.fault, request.scripted, request.reply = reply.fault, reply.scripted, reply.text_with_arguments
            if reply.fault == "hang":
                self._hanging.add(connection.peer)
            elif reply.fault not in chat.provider.errors:
                request.build = build_name(request.model)
            self._record.append(request)
        if on_request := self.on_request:
            on_request(request)
        if reply.fault == "hang":
            self._keep_waiting(connection)
            return None
        answer = Answer(request, body, reply)
        if chat.remember and request.build:
            chat.remember(answer, memory)
        return chat_response(chat, answer)

    def _keep_waiting(self, connection: Connection) -> None:
        try:
            connection.ignore_client(self._hang)
        finally:
            with self._lock:
                self._hanging.remove(connection.peer)

    def _look_up(self, lookup: Lookup, request: Request, body: Json) -> Response:
        if lookup.kind == "embedding":
            request.build = build_name(request.model)
        if lookup.describes_model and self._plan.is_withdrawn(request.model):
            response = fault_response(lookup.provider, "404", request.model)
        else:
            question = Question(request, body, self._plan.listing(request.own_origin))
            response = json_response(lookup.answer(question), request.build)
        self._add_to_record(request)
        return response

    def _refuse(self, refusal: Unreadable, endpoint: str, port: int, incoming: Incoming) -> Response:
        request = Request("unknown", endpoint or "something other than HTTP", problem=str(refusal))
        request.explicit = request.own_origin = port == self._explicit.port
        request.rest = incoming.body.decode(errors="replace")
        request.empty = not (
            incoming.refusal or incoming.body or "?" in incoming.target or MARK.search(incoming.target)
        )
        self._add_to_record(request)
        return error_response(OPENAI, Error(refusal.status, str(refusal), code=refusal.code))

    def _refuse_stray(self, destination: Destination) -> Response:
        self._add_to_record(Request("stray", destination.address))
        return error_response(OPENAI, Error(403, f"the harness forwards nothing to {destination.address}"))

    def _add_to_record(self, request: Request) -> None:
        with self._lock:
            self._record.append(request)
