"""Ollama's own API: chat, generate, and its questions about models."""

from collections.abc import Callable, Iterator
from functools import partial
from hashlib import sha256

from msgspec import json

from invariants.wire import Message
from invariants.world.models.bodies import Json, checked
from invariants.world.models.formats.base import (
    CREATED_AT,
    Answer,
    ChatFormat,
    Error,
    Lookup,
    Provider,
    Question,
    arguments_object,
)
from invariants.world.models.formats.openai import OPENAI
from invariants.world.models.memory import Memory
from invariants.world.models.names import build_name
from invariants.world.models.neutral import read_instructions, read_message, read_messages

OLLAMA = Provider(
    errors={
        "401": Error(401, "unauthorized"),
        "403": Error(403, "forbidden"),
        "404": Error(404, "model '{model}' not found"),
        "429": Error(429, "too many requests"),
        "500": Error(500, "llama runner process has terminated: exit status 2"),
        "503": Error(503, "server busy, please try again.  maximum pending requests exceeded"),
        "context_length": Error(400, "the input length exceeds the context length"),
        "content_policy": OPENAI.errors["content_policy"],  # Ollama has no such error of its own
    },
    error_body=lambda error: {"error": error.message},
)
_DETAILS = {
    "parent_model": "",
    "format": "gguf",
    "family": "llama",
    "families": ["llama"],
    "parameter_size": "8B",
    "quantization_level": "Q4_K_M",
}

Content = Callable[[str], Json]  # chat and generate differ only in where they put the text


def _as_message(text: str) -> Json:
    return {"message": {"role": "assistant", "content": text}}


def _as_response(text: str) -> Json:
    return {"response": text}


def _part(answer: Answer, content: Json) -> Json:
    return {"model": answer.request.build, "created_at": CREATED_AT, **content, "done": False}


def _last_part(answer: Answer, content: Json) -> Json:
    counts = {"prompt_eval_count": answer.input_tokens, "eval_count": answer.output_tokens}
    durations = {"total_duration": 3000, "load_duration": 1000, "prompt_eval_duration": 1000, "eval_duration": 1000}
    reason = "length" if answer.reply.fault in ("length", "filtered") else "stop"  # Ollama has no filter
    return {**_part(answer, content), "done": True, "done_reason": reason, **counts, **durations}


def _with_tool_calls(answer: Answer, content: Json) -> Json:
    for call_id, call in answer.calls("call"):
        function = {"name": call.name, "arguments": arguments_object(call)}
        content["message"].setdefault("tool_calls", []).append({"id": call_id, "function": function})
    return content


def _plain(content: Content, answer: Answer) -> Json:
    return _last_part(answer, _with_tool_calls(answer, content(answer.reply.text)))


def _lines(content: Content, answer: Answer) -> Iterator[bytes]:
    parts = [_part(answer, content(chunk)) for chunk in answer.reply.chunks]
    if answer.reply.tool_calls:
        parts.append(_part(answer, _with_tool_calls(answer, content(""))))
    for part in [*parts, _last_part(answer, content(""))]:
        yield json.encode(part) + b"\n"


def _loaded(content: Content, question: Question) -> Json:
    """With nothing to answer, Ollama only loads the model; so a warm-up is not a turn without a persona."""
    model = build_name(question.request.model)
    return {"model": model, "created_at": CREATED_AT, **content(""), "done": True, "done_reason": "load"}


def _take_messages(body: Json, memory: Memory) -> list[Message]:
    return read_messages(body.pop("messages", None) or [], memory)


def _take_prompt(body: Json, memory: Memory) -> list[Message]:
    if not body.get("prompt"):
        return []
    prompt = {"role": "user", "content": checked(body.pop("prompt"), str, "`prompt`"), "images": body.pop("images", [])}
    return [*read_instructions(body.pop("system", None), memory), *read_message(prompt, memory)]


def _format(take_messages: Callable[[Json, Memory], list[Message]], content: Content) -> ChatFormat:
    return ChatFormat(
        OLLAMA,
        take_messages,
        partial(_plain, content),
        partial(_lines, content),
        stream_type=b"application/x-ndjson",
        streams_by_default=True,
        carries_tool_calls=content is _as_message,
        without_messages=Lookup(OLLAMA, partial(_loaded, content)),
    )


def _tag(name: str) -> Json:
    digest = sha256(name.encode()).hexdigest()
    return {"name": name, "model": name, "modified_at": CREATED_AT, "size": 1, "digest": digest, "details": _DETAILS}


def _show(question: Question) -> Json:
    return {
        "modelfile": "",
        "parameters": "",
        "template": "{{ .System }} {{ .Tools }} {{ .Prompt }}",  # some clients search it to see what a model takes
        "details": _DETAILS,
        "model_info": {"general.architecture": "llama", "llama.context_length": 131072},
        "capabilities": ["completion", "tools", "vision", "thinking"],
        "modified_at": CREATED_AT,
    }


CHAT = _format(_take_messages, _as_message)
GENERATE = _format(_take_prompt, _as_response)
TAGS = Lookup(OLLAMA, lambda question: {"models": list(map(_tag, question.listing))})
SHOW = Lookup(OLLAMA, _show, describes_model=True)
VERSION = Lookup(OLLAMA, lambda question: {"version": "0.12.0"})
