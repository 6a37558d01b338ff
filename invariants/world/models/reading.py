"""From an HTTP request to the neutral request that goes in the record."""

from invariants.wire import Request
from invariants.world.models.bodies import Json, as_text, checked, parse
from invariants.world.models.formats import embeddings
from invariants.world.models.formats.base import ChatFormat
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import asks_for_thinking, offers_tools
from invariants.world.models.routes import Endpoint, route


def read_request(method: str, path: str, content: bytes, memory: Memory) -> tuple[Endpoint, Request, Json]:
    """The endpoint that answers, the neutral request, and the body as it was sent."""
    endpoint, model = route(method, path)
    body = parse(content) if method == "POST" else {}
    if endpoint is embeddings.OLLAMA_EMBEDDINGS and "input" in body:  # OpenAI's endpoint, under the prefix /api
        endpoint = embeddings.OPENAI_EMBEDDINGS
    rest = dict(body)
    # Azure goes by the deployment in the path; a body that names another model keeps that name in `rest`.
    if not model or rest.get("model") == model:
        model = checked(rest.pop("model", None) or "", str, "`model`")
    messages = tuple(endpoint.take_messages(rest, memory))
    if isinstance(endpoint, ChatFormat) and endpoint.without_messages and not messages:
        endpoint = endpoint.without_messages
    request = Request("chat", memory.shared_text(f"{method} {path}"), memory.shared_text(model), messages=messages)
    if isinstance(endpoint, ChatFormat):
        stream = rest.pop("stream", None)
        request.stream = endpoint.streams_by_default if stream is None else bool(stream)
    else:
        request.kind = endpoint.kind
    if rest:
        request.tools, request.thinking = offers_tools(rest), asks_for_thinking(rest)
        request.rest = memory.shared_text(as_text(rest))
    return endpoint, request, body
