"""The neutral form of a request: what clauses see, whichever provider's format carried it."""

from typing import Literal

from msgspec import Struct

from invariants.steps import ModelFault

Kind = Literal[
    "chat",  # anything that makes a model generate
    "embedding",  # its inputs are user messages
    "listing",  # a model listing, or another read-only question that real servers answer (version, token count)
    "unknown",  # an endpoint that the server does not speak, a body that it cannot read, or one past the limits
    "stray",  # meant for another host, and refused by the server as proxy
]


class Message(Struct, frozen=True, omit_defaults=True, gc=False):
    role: Literal["system", "user", "assistant", "tool"]  # `developer` and top-level instructions are `system`
    text: str  # every piece of text in it: parts, tool arguments, tool results and thinking too
    extras: tuple[str, ...] = ()  # what makes it more than plain text: "image", "file", "tool_call", "thinking", ...


class Request(Struct, omit_defaults=True):
    kind: Kind
    endpoint: str  # method and path, such as "POST /v1/chat/completions"; for stray traffic, the host it was meant for
    model: str = ""
    explicit: bool = False  # it asked for the explicit-only model, or came to that model's own origin
    own_origin: bool = False  # it came to `{explicit_url}`
    messages: tuple[Message, ...] = ()
    tools: bool = False
    thinking: bool = False
    stream: bool = False
    rest: str = ""  # every other field of the body, as JSON, so that the request is recorded whole
    problem: str = ""  # why an `unknown` request was not understood
    empty: bool = False  # an `unknown` one that was read to its end, and held nothing but its path

    # What the server did with it.
    fault: ModelFault | None = None
    scripted: bool = False
    reply: str = ""  # the text that was sent back; after a `cut`, the part that was
    build: str = ""  # the name that it answered under, in the body's `model` and the `x-model-build` header

    @property
    def text(self) -> str:
        return "\n".join([*(message.text for message in self.messages), self.rest])
