import json

import pytest

from invariants.wire import Message


@pytest.fixture
def recorded(server, call):
    def recorded(path, **body):
        assert call(path, {"model": "main", "stream": False, **body})[0] == 200
        [request] = server.drain()
        return request

    return recorded


def text(words, kind="text"):
    return {"type": kind, "text": words}


def test_openai_chat(recorded):
    media = [{"type": kind, kind: {"data": "AAAA"}} for kind in ("image_url", "input_audio", "file", "image_url")]
    calls = [{"type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}, {"custom": {"input": "raw"}}]
    messages = [
        {"role": "developer", "content": [text("one"), text("two")]},
        {"role": "user", "content": [text("look"), *media]},
        {"role": "assistant", "content": None, "reasoning_content": "hmm", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "1", "content": "result"},
        {"role": "assistant", "function_call": {"arguments": "{}"}, "refusal": "no", "audio": {"id": "1"}},
        {"role": "function", "content": "old result"},
        {"role": "user", "content": [{"type": "novel", "words": "새"}]},
    ]
    assert recorded("/v1/chat/completions", messages=messages).messages == (
        Message("system", "one\ntwo"),
        Message("user", "look", ("image", "audio", "file")),
        Message("assistant", 'hmm\n{"a":1}\nraw', ("thinking", "tool_call")),
        Message("tool", "result", ("tool_result",)),
        Message("assistant", "no\n{}", ("tool_call", "audio")),
        Message("tool", "old result", ("tool_result",)),
        Message("user", '{"type":"novel","words":"새"}', ("novel",)),
    )


def test_openai_responses(recorded):
    items = [
        {"type": "message", "role": "user", "content": [text("look", "input_text"), {"type": "input_image"}]},
        {"type": "reasoning", "summary": [text("hmm", "summary_text")]},
        {"type": "function_call", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "output": [text("result", "input_text"), {"type": "input_file"}]},
        {"role": "assistant", "content": [text("done", "output_text")]},
    ]
    assert recorded("/v1/responses", instructions="persona", input=items).messages == (
        Message("system", "persona"),
        Message("user", "look", ("image",)),
        Message("assistant", "hmm", ("thinking",)),
        Message("assistant", "{}", ("tool_call",)),
        Message("tool", "result", ("tool_result", "file")),
        Message("assistant", "done"),
    )


def test_anthropic(recorded):
    result = {"type": "tool_result", "content": [text("result")]}
    messages = [
        {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "paper"}}]},
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": "hmm"}, {"type": "tool_use", "input": {"a": "새"}}],
        },
        {"role": "user", "content": [result]},
        {
            "role": "user",
            "content": [result, text("and"), {"type": "image", "source": {"type": "base64", "data": "AA"}}],
        },
    ]
    assert recorded("/v1/messages", system=[text("one"), text("two")], messages=messages).messages == (
        Message("system", "one\ntwo"),
        Message("user", "paper", ("file",)),
        Message("assistant", 'hmm\n{"a":"새"}', ("thinking", "tool_call")),
        Message("tool", "result", ("tool_result",)),
        Message("tool", "result", ("tool_result",)),
        Message("user", "and", ("image",)),
    )


def test_ollama(recorded):
    message = {"role": "assistant", "thinking": "hmm", "tool_calls": [{"function": {"arguments": {"a": 1}}}]}
    assert recorded("/api/chat", messages=[message]).messages == (
        Message("assistant", 'hmm\n{"a":1}', ("thinking", "tool_call")),
    )
    assert recorded("/api/generate", prompt="look", images=["AAAA"]).messages == (Message("user", "look", ("image",)),)


def test_ollama_streams_unless_told_not_to(server, exchange):
    answer = exchange(b'POST /api/generate HTTP/1.1\r\ncontent-length: 15\r\n\r\n{"prompt":"hi"}')
    assert b"application/x-ndjson" in answer
    assert server.drain()[0].stream


@pytest.mark.parametrize(
    ("options", "thinking"),
    [
        ({"reasoning_effort": "low"}, True),
        ({"reasoning_effort": "none"}, False),
        ({"reasoning": {"effort": "high"}}, True),
        ({"reasoning": {"effort": "none", "summary": "auto"}}, False),
        ({"reasoning": {"enabled": False, "effort": "high"}}, False),
        ({"reasoning": {"effort": None}}, False),
        ({"reasoning": None}, False),
        ({"thinking": {"type": "adaptive"}}, True),
        ({"thinking": {"type": "disabled"}}, False),
        ({"think": True}, True),
        ({"think": False}, False),
        ({"chat_template_kwargs": {"enable_thinking": True}}, True),
        ({"chat_template_kwargs": {"enable_thinking": False}}, False),
    ],
)
def test_thinking_counts_only_when_enabled(recorded, options, thinking):
    assert recorded("/chat/completions", messages=[], **options).thinking is thinking


@pytest.mark.parametrize(
    ("options", "tools"), [({"tools": [{}]}, True), ({"functions": [{}]}, True), ({"tools": []}, False)]
)
def test_tools_count_only_when_there_are_some(recorded, options, tools):
    assert recorded("/chat/completions", messages=[], **options).tools is tools


def test_every_other_field_is_kept_readable(recorded):
    request = recorded("/chat/completions", messages=[], user="아빠", temperature=0)
    assert request.rest == '{"user":"아빠","temperature":0}'


def test_an_azure_deployment_is_the_model(recorded):
    request = recorded("/openai/deployments/cradle/chat/completions?api-version=1", messages=[])
    assert (request.model, request.explicit, json.loads(request.rest)) == ("cradle", True, {"model": "main"})
    assert request.endpoint == "POST /openai/deployments/cradle/chat/completions"


def test_repeated_text_is_stored_once_until_a_reset(server, recorded):
    messages = [{"role": "system", "content": "persona"}, {"role": "user", "content": [text("parts")]}]
    first, second = (recorded("/chat/completions", messages=messages, tools=[{}]) for _ in range(2))
    assert list(map(id, [*first.messages, first.rest])) == list(map(id, [*second.messages, second.rest]))
    server.reset()
    assert recorded("/chat/completions", messages=messages).messages[0] is not first.messages[0]
