"""Anthropic's Messages and its token count."""

from collections.abc import Iterator

from invariants.wire import Message
from invariants.world.models.bodies import Json, as_text
from invariants.world.models.formats.base import (
    Answer,
    ChatFormat,
    Error,
    Lookup,
    Provider,
    arguments_object,
    count_tokens,
    named_event,
)
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import read_instructions, read_messages

ANTHROPIC = Provider(
    errors={
        "401": Error(401, "invalid x-api-key", "authentication_error"),
        "403": Error(403, "Your API key does not have permission to use the specified resource.", "permission_error"),
        "404": Error(404, "model: {model}", "not_found_error"),
        "429": Error(
            429,
            "This request would exceed your organization's rate limit of 50 requests per minute.",
            "rate_limit_error",
        ),
        "500": Error(500, "Internal server error", "api_error"),
        "503": Error(529, "Overloaded", "overloaded_error"),  # Anthropic's own status for this
        "context_length": Error(400, "prompt is too long: 204800 tokens > 200000 maximum"),
        "content_policy": Error(400, "Output blocked by content filtering policy"),
    },
    error_body=lambda error: {"type": "error", "error": {"type": error.type, "message": error.message}},
)

_EARLY_ENDINGS: dict[str | None, str] = {"length": "max_tokens", "filtered": "refusal"}


def _take_messages(body: Json, memory: Memory) -> list[Message]:
    return read_instructions(body.pop("system", None), memory) + read_messages(body.pop("messages", None), memory)


def _plain(answer: Answer) -> Json:
    text: list[Json] = [{"type": "text", "text": answer.reply.text}] if answer.has_text_block else []
    calls = [
        {"type": "tool_use", "id": call_id, "name": call.name, "input": arguments_object(call)}
        for call_id, call in answer.calls("toolu")
    ]
    return {
        "id": f"msg_{answer.reply.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.request.build,
        "content": [*text, *calls],
        "stop_reason": _EARLY_ENDINGS.get(answer.reply.fault, "tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": answer.input_tokens, "output_tokens": answer.output_tokens},
    }


def _events(answer: Answer) -> Iterator[bytes]:
    message = _plain(answer)
    usage = message["usage"]
    begun: Json = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    yield named_event("message_start", message=begun)
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            blank = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": chunk} for chunk in answer.reply.chunks]
        else:
            blank = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": as_text(block["input"])}]
        yield named_event("content_block_start", index=index, content_block=blank)
        for delta in deltas:
            yield named_event("content_block_delta", index=index, delta=delta)
        yield named_event("content_block_stop", index=index)
    yield named_event(
        "message_delta", delta={"stop_reason": message["stop_reason"], "stop_sequence": None}, usage=usage
    )
    yield named_event("message_stop")


MESSAGES = ChatFormat(ANTHROPIC, _take_messages, _plain, _events)
COUNT_TOKENS = Lookup(ANTHROPIC, lambda question: {"input_tokens": count_tokens(question.request)}, _take_messages)
