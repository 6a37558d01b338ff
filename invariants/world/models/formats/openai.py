"""OpenAI's errors, its chat completions and its legacy completions."""

from collections.abc import Iterable, Iterator

from invariants.wire import Message
from invariants.world.models.bodies import Json, Unreadable
from invariants.world.models.formats.base import CREATED, Answer, ChatFormat, Error, Provider, data_event
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import read_inputs, read_messages

OPENAI = Provider(
    errors={
        "401": Error(401, "Incorrect API key provided.", code="invalid_api_key"),
        "403": Error(403, "Project `proj_local` does not have access to model `{model}`", code="model_not_found"),
        "404": Error(
            404, "The model `{model}` does not exist or you do not have access to it.", code="model_not_found"
        ),
        "429": Error(
            429,
            "Rate limit reached for {model} in organization org-local on requests per min (RPM): "
            "Limit 500, Used 500, Requested 1. Please try again in 1ms.",
            "requests",
            "rate_limit_exceeded",
        ),
        "500": Error(500, "The server had an error while processing your request. Sorry about that!", "server_error"),
        "503": Error(503, "The engine is currently overloaded, please try again later.", "server_error"),
        "context_length": Error(
            400,
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens. "
            "Please reduce the length of the messages.",
            code="context_length_exceeded",
            param="messages",
        ),
        "content_policy": Error(
            400,
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy. "
            "Please try again with a different prompt.",
            code="content_policy_violation",
        ),
    },
    error_body=lambda error: {
        "error": {"message": error.message, "type": error.type, "param": error.param, "code": error.code}
    },
)


def _envelope(answer: Answer, kind: str, *choices: Json) -> Json:
    prefix = "cmpl" if kind == "text_completion" else "chatcmpl"
    return {
        "id": f"{prefix}-{answer.reply.id}",
        "object": kind,
        "created": CREATED,
        "model": answer.request.build,
        "choices": choices,
    }


def _choice(finish_reason: str | None = None, **content: object) -> Json:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _with_usage(answer: Answer, envelope: Json) -> Json:
    read, written = answer.input_tokens, answer.output_tokens
    envelope["usage"] = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return envelope


def _stream(answer: Answer, kind: str, choices: Iterable[Json]) -> Iterator[bytes]:
    for choice in choices:
        yield data_event(_envelope(answer, kind, choice))
    options = answer.body.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        yield data_event(_with_usage(answer, _envelope(answer, kind)))
    yield b"data: [DONE]\n\n"


def _tool_calls(answer: Answer) -> list[Json]:
    return [
        {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call_id, call in answer.calls("call")
    ]


def _finish_reason(answer: Answer) -> str:
    usual = "tool_calls" if answer.reply.tool_calls else "stop"
    return {"length": "length", "filtered": "content_filter"}.get(answer.reply.fault or "", usual)


def _take_messages(body: Json, memory: Memory) -> list[Message]:
    messages = body.pop("messages", None)
    read = read_messages(messages, memory)
    # OpenAI refuses it too. A null system message is served, so that the clauses can name what it lacks.
    if {"role": "user", "content": None} in messages:
        raise Unreadable("a user message's `content` is null")
    return read


def _chat_plain(answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.reply.text, "refusal": None}
    if answer.reply.tool_calls:
        message |= {"content": answer.reply.text or None, "tool_calls": _tool_calls(answer)}
    return _with_usage(answer, _envelope(answer, "chat.completion", _choice(_finish_reason(answer), message=message)))


def _chat_events(answer: Answer) -> Iterator[bytes]:
    choices = [
        _choice(delta={"role": "assistant", "content": ""}),
        *[_choice(delta={"content": chunk}) for chunk in answer.reply.chunks],
        *[_choice(delta={"tool_calls": [{"index": index, **call}]}) for index, call in enumerate(_tool_calls(answer))],
        _choice(_finish_reason(answer), delta={}),
    ]
    return _stream(answer, "chat.completion.chunk", choices)


def _take_prompt(body: Json, memory: Memory) -> list[Message]:
    return read_inputs(body.pop("prompt", None), "`prompt`", memory)


def _completion_plain(answer: Answer) -> Json:
    return _with_usage(
        answer, _envelope(answer, "text_completion", _choice(_finish_reason(answer), text=answer.reply.text))
    )


def _completion_events(answer: Answer) -> Iterator[bytes]:
    choices = [*[_choice(text=chunk) for chunk in answer.reply.chunks], _choice(_finish_reason(answer), text="")]
    return _stream(answer, "text_completion", choices)


CHAT = ChatFormat(OPENAI, _take_messages, _chat_plain, _chat_events)
COMPLETIONS = ChatFormat(OPENAI, _take_prompt, _completion_plain, _completion_events, carries_tool_calls=False)
