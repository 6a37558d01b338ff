"""OpenAI's Responses, where a client may refer to earlier turns by id instead of sending them again."""

from collections.abc import Iterator

from msgspec.structs import replace

from invariants.wire import Message
from invariants.world.models.bodies import Json, Unreadable, checked
from invariants.world.models.formats.base import CREATED, Answer, ChatFormat, Error, Lookup, count_tokens, named_event
from invariants.world.models.formats.openai import OPENAI
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import message_of, read_instructions, read_item, read_message

_CONTEXT_LENGTH = Error(
    400,
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
    code="context_length_exceeded",
    param="input",
)
_PROVIDER = replace(OPENAI, errors={**OPENAI.errors, "context_length": _CONTEXT_LENGTH})

_EARLY_ENDINGS: dict[str | None, str] = {"length": "max_output_tokens", "filtered": "content_filter"}


def _take_messages(body: Json, memory: Memory) -> list[Message]:
    messages = read_instructions(body.pop("instructions", None), memory)
    if previous := body.get("previous_response_id"):
        messages += _recall(memory.responses, previous, "Previous response", "previous_response_not_found")
    items = body.pop("input", None) or []
    if isinstance(items, str):
        return [*messages, message_of("user", items, memory)]
    for item in checked(items, list, "`input`, unless it is a string,"):
        if "role" in checked(item, dict, "an item of `input`"):
            messages += read_message(item, memory)
        elif item.get("type") in ("item_reference", None):
            messages.append(_recall(memory.items, item.get("id"), "Item", None))
        else:
            messages.append(read_item(item, memory))
    return messages


def _recall[T](stored: dict[str, T], key: object, what: str, code: str | None) -> T:
    if isinstance(key, str) and key in stored:
        return stored[key]
    raise Unreadable(f"{what} with id {key!r} not found.", code=code)


def _remember(answer: Answer, memory: Memory) -> None:
    """As real servers do, keep the input and the output but not the instructions: a persona there must be resent."""
    if answer.body.get("store") is False:
        return
    output = {
        item["id"]: read_message(item, memory)[0] if "role" in item else read_item(item, memory)
        for item in _output(answer)
    }
    inputs = answer.request.messages[1:] if answer.body.get("instructions") else answer.request.messages
    memory.items.update(output)
    memory.responses[_id(answer)] = (*inputs, *output.values())


def _id(answer: Answer) -> str:
    return f"resp_{answer.reply.id}"


def _text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _output(answer: Answer) -> list[Json]:
    reply = answer.reply
    message = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": [_text_part(reply.text)]}
    calls = [
        {"type": "function_call", "id": f"fc_{key}", "call_id": key, "name": call.name, "arguments": call.arguments}
        for key, call in answer.calls("call")
    ]
    items: list[Json] = [message, *calls] if answer.has_text_block else [*calls]
    return [{**item, "status": "completed"} for item in items]


def _response(answer: Answer, **progress: object) -> Json:
    return {
        "id": _id(answer),
        "object": "response",
        "created_at": CREATED,
        "model": answer.request.build,
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        **progress,
    }


def _plain(answer: Answer) -> Json:
    read, written = answer.input_tokens, answer.output_tokens
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }
    details = {"reason": _EARLY_ENDINGS[answer.reply.fault]} if answer.reply.fault in _EARLY_ENDINGS else None
    status = "incomplete" if details else "completed"
    return _response(answer, status=status, incomplete_details=details, output=_output(answer), usage=usage)


def _events(answer: Answer) -> Iterator[bytes]:
    for number, (name, fields) in enumerate(_happenings(answer)):
        yield named_event(f"response.{name}", sequence_number=number, **fields)


def _happenings(answer: Answer) -> Iterator[tuple[str, Json]]:
    begun, completed = _response(answer, status="in_progress", output=[], usage=None), _plain(answer)
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(completed["output"]):
        is_message = item["type"] == "message"
        blank: Json = {"content": []} if is_message else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": {**item, **blank, "status": "in_progress"}}
        for name, fields in _writing_text(answer) if is_message else _writing_call(item):
            yield name, {"output_index": index, "item_id": item["id"], **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield completed["status"], {"response": completed}


def _writing_text(answer: Answer) -> Iterator[tuple[str, Json]]:
    yield "content_part.added", {"content_index": 0, "part": _text_part("")}
    for chunk in answer.reply.chunks:
        yield "output_text.delta", {"content_index": 0, "delta": chunk, "logprobs": []}
    yield "output_text.done", {"content_index": 0, "text": answer.reply.text, "logprobs": []}
    yield "content_part.done", {"content_index": 0, "part": _text_part(answer.reply.text)}


def _writing_call(item: Json) -> Iterator[tuple[str, Json]]:
    yield "function_call_arguments.delta", {"delta": item["arguments"]}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}


RESPONSES = ChatFormat(_PROVIDER, _take_messages, _plain, _events, remember=_remember)
INPUT_TOKENS = Lookup(
    _PROVIDER,
    lambda question: {"object": "response.input_tokens", "input_tokens": count_tokens(question.request)},
    _take_messages,
)
