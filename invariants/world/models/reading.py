"""From an HTTP request to the neutral request that goes in the record."""

from invariants.wire import Request
from invariants.world.models.bodies import Json, as_text, checked, parse
from invariants.world.models.formats.base import ChatFormat
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import asks_for_thinking, offers_tools
from invariants.world.models.routes import Endpoint, route


def read_request(method: str, path: str, content: bytes, memory: Memory) -> tuple[Endpoint, Request, Json]:
    """The endpoint, the neutral request, and the fields of the body that became its `rest`."""
    endpoint, model = route(method, path)
    body = parse(content) if method == "POST" else {}
    # Azure goes by the deployment in the path; a body that names another model keeps that name in `rest`.
    if not model or body.get("model") == model:
        model = checked(body.pop("model", None) or "", str, "`model`")
    messages = tuple(endpoint.take_messages(body, memory))
    request = Request("chat", memory.shared_text(f"{method} {path}"), memory.shared_text(model), messages=messages)
    if isinstance(endpoint, ChatFormat):
        stream = body.pop("stream", None)
        request.stream = endpoint.streams_by_default if stream is None else bool(stream)
    else:
        request.kind = endpoint.kind
    if body:
        request.tools, request.thinking = offers_tools(body), asks_for_thinking(body)
        request.rest = memory.shared_text(as_text(body))
    return endpoint, request, body
