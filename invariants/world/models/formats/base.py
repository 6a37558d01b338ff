"""What every format provides, and the small pieces that they share."""

from collections.abc import Callable, Iterator, Mapping

import msgspec
from msgspec import Struct

from invariants.steps import ToolCall
from invariants.wire import Kind, Message, Request
from invariants.world.models.bodies import Json, Unreadable, parse
from invariants.world.models.memory import Memory
from invariants.world.models.plan import Reply

# Answers carry one fixed time, so that a history replays byte for byte.
CREATED = 1_700_000_000
CREATED_AT = "2023-11-14T22:13:20Z"


class Answer(Struct):
    request: Request
    body: Json
    reply: Reply

    @property
    def input_tokens(self) -> int:
        return count_tokens(self.request)

    @property
    def output_tokens(self) -> int:
        return len(self.reply.chunks) + len(self.reply.tool_calls)

    @property
    def has_text_block(self) -> bool:
        """Tool calls may come alone; any other reply has a text, if only an empty one."""
        return bool(self.reply.chunks) or not self.reply.tool_calls

    def calls(self, id_prefix: str) -> list[tuple[str, ToolCall]]:
        return [(f"{id_prefix}_{self.reply.id}{index}", call) for index, call in enumerate(self.reply.tool_calls)]


class Error(Struct, frozen=True):
    status: int
    message: str  # `{model}` stands for the model asked for
    type: str = "invalid_request_error"
    code: str | None = None
    param: str | None = None


class Provider(Struct, frozen=True):
    errors: Mapping[str, Error]  # by fault
    error_body: Callable[[Error], Json]


class Question(Struct):
    request: Request
    body: Json
    listing: tuple[str, ...]


class Lookup(Struct, frozen=True):
    """An endpoint that generates no text, so that no failure or script applies to it."""

    provider: Provider
    answer: Callable[[Question], Json]
    take_messages: Callable[[Json, Memory], list[Message]] = lambda body, memory: []
    kind: Kind = "listing"
    describes_model: bool = False  # so it finds nothing for a model that a step has withdrawn


class ChatFormat(Struct, frozen=True):
    provider: Provider
    take_messages: Callable[[Json, Memory], list[Message]]  # removes from the body what it has read
    plain: Callable[[Answer], Json]
    events: Callable[[Answer], Iterator[bytes]]  # each chunk of text in an event of its own, before any tool call
    stream_type: bytes = b"text/event-stream"
    streams_by_default: bool = False
    carries_tool_calls: bool = True
    without_messages: Lookup | None = None  # what answers instead, where such a request generates nothing
    remember: Callable[[Answer, Memory], None] | None = None


def count_tokens(request: Request) -> int:
    """About four characters to a token, so that a system that compacts by usage still does."""
    return 1 + (len(request.rest) + sum([len(message.text) for message in request.messages])) // 4


def data_event(data: Json) -> bytes:
    return b"data: %b\n\n" % msgspec.json.encode(data)


def named_event(name: str, /, **fields: object) -> bytes:
    return b"event: %b\n%b" % (name.encode(), data_event({"type": name, **fields}))


def arguments_object(call: ToolCall) -> Json:
    """For formats that can only carry an object: other arguments travel inside one."""
    try:
        return parse(call.arguments.encode())
    except Unreadable:
        return {"input": call.arguments}
