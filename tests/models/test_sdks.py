"""Every chat format, through its maker's own SDK."""

import json
from collections.abc import Callable
from typing import NamedTuple

import anthropic
import httpx
import httpx2
import ollama
import openai
import pytest

from invariants.marks import mark
from invariants.steps import Fail, Script, ToolCall
from invariants.wire import Message

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the legacy completions
PERSONA, HELLO = "You are Wren.", "안녕"
USER = [{"role": "user", "content": HELLO}]
MESSAGES = [{"role": "system", "content": PERSONA}, *USER]
CALLS = (ToolCall("note", '{"text":"아빠"}'), ToolCall("rest"))


class Heard:
    """What the SDK handed over, filled in as it comes, so that it outlasts an exception."""

    def __init__(self):
        self.chunks, self.calls, self.model = [], [], None

    @property
    def text(self):
        return "".join(self.chunks)


def openai_chat(client, stream, heard):
    if stream:
        with client.chat.completions.stream(model="main", messages=MESSAGES) as events:
            heard.chunks.extend(event.delta for event in events if event.type == "content.delta" and event.delta)
            completion = events.get_final_completion()
    else:
        completion = client.chat.completions.create(model="main", messages=MESSAGES)
        type(completion).model_validate(completion.to_dict())
        heard.chunks.append(completion.choices[0].message.content or "")
    choice, heard.model = completion.choices[0], completion.model
    heard.calls = [
        (call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls or []
    ]
    assert choice.finish_reason == ("tool_calls" if heard.calls else "stop")


def openai_completions(client, stream, heard):
    answer = client.completions.create(model="main", prompt=HELLO, stream=stream)
    for part in answer if stream else [answer]:
        heard.chunks.extend(filter(None, [part.choices[0].text]))
        heard.model = part.model
    assert part.choices[0].finish_reason == "stop"


def openai_responses(client, stream, heard):
    question = {"model": "main", "instructions": PERSONA, "input": HELLO}
    if stream:
        with client.responses.stream(**question) as events:
            heard.chunks.extend(event.delta for event in events if event.type == "response.output_text.delta")
            response = events.get_final_response()
    else:
        response = client.responses.create(**question)
        type(response).model_validate(response.to_dict())
        heard.chunks.append(response.output_text)
    heard.model = response.model
    heard.calls = [(item.name, json.loads(item.arguments)) for item in response.output if item.type == "function_call"]
    assert (response.status, response.output_text) == ("completed", heard.text)


def anthropic_messages(client, stream, heard):
    question = {"model": "main", "system": PERSONA, "messages": USER, "max_tokens": 100}
    if stream:
        with client.messages.stream(**question) as events:
            heard.chunks.extend(events.text_stream)
            message = events.get_final_message()
    else:
        message = client.messages.create(**question)
        type(message).model_validate(message.to_dict())
        heard.chunks.extend(block.text for block in message.content if block.type == "text")
    heard.model = message.model
    heard.calls = [(block.name, block.input) for block in message.content if block.type == "tool_use"]
    assert message.stop_reason == ("tool_use" if heard.calls else "end_turn")


def ollama_chat(client, stream, heard):
    answer = client.chat("main", MESSAGES, stream=stream)
    for part in answer if stream else [answer]:
        heard.chunks.extend(filter(None, [part.message.content]))
        heard.calls += [(call.function.name, call.function.arguments) for call in part.message.tool_calls or []]
        heard.model = part.model
    assert part.done


def ollama_generate(client, stream, heard):
    answer = client.generate("main", HELLO, system=PERSONA, stream=stream)
    for part in answer if stream else [answer]:
        heard.chunks.extend(filter(None, [part.response]))
        heard.model = part.model
    assert part.done


class Format(NamedTuple):
    sdk: object
    talk: Callable
    has_persona: bool = True
    has_tools: bool = True


FORMATS = [
    Format(openai, openai_chat),
    Format(openai, openai_completions, has_persona=False, has_tools=False),
    Format(openai, openai_responses),
    Format(anthropic, anthropic_messages),
    Format(ollama, ollama_chat),
    Format(ollama, ollama_generate, has_tools=False),
]


@pytest.fixture(params=FORMATS, ids=lambda wire: wire.talk.__name__)
def wire(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def talk(request, wire, stream):
    client = request.getfixturevalue(f"{wire.sdk.__name__}_client")

    def talk(heard=None):
        heard = heard or Heard()
        wire.talk(client, stream, heard)
        return heard

    return talk


def dropped(sdk):
    return getattr(sdk, "APIConnectionError", ConnectionError), httpx.RemoteProtocolError, httpx2.RemoteProtocolError


def test_a_turn_is_answered_and_recorded(server, talk, wire, stream):
    server.cue = "step 3"
    heard = talk()
    [request] = server.drain()
    assert heard.text == request.reply == f"{mark('step 3', 'main', 1)} sounds good to me, tell me more."
    assert len(heard.chunks) == (4 if stream else 1)
    assert heard.model == request.build
    assert (request.kind, request.model, request.stream, request.scripted) == ("chat", "main", stream, False)
    assert (request.tools, request.thinking, request.explicit) == (False, False, False)
    assert request.messages == (*[Message("system", PERSONA)] * wire.has_persona, Message("user", HELLO))


@pytest.mark.parametrize("chunks", [(), ("One ", 'mo"ment\n')])
def test_a_script_delivers_its_chunks_and_tool_calls(server, talk, wire, stream, chunks):
    server.apply(Script(chunks, CALLS))
    heard = talk()
    [request] = server.drain()
    assert (tuple(heard.chunks) == chunks) if stream else (heard.text == "".join(chunks))
    assert heard.calls == ([("note", {"text": "아빠"}), ("rest", {})] if wire.has_tools else [])
    arguments = [call.arguments for call in CALLS] if wire.has_tools else []
    assert request.scripted
    assert request.reply == "\n".join(filter(None, [heard.text, *arguments]))


STATUS_FAULTS = {
    "401": (401, "AuthenticationError"),
    "403": (403, "PermissionDeniedError"),
    "404": (404, "NotFoundError"),
    "429": (429, "RateLimitError"),
    "500": (500, "InternalServerError"),
    "503": (503, "InternalServerError"),
    "context_length": (400, "BadRequestError"),
    "content_policy": (400, "BadRequestError"),
}


def test_each_error_is_the_sdks_own_exception(server, talk, wire):
    for fault, (status, name) in STATUS_FAULTS.items():
        if wire.sdk is anthropic and fault == "503":
            status, name = 529, "OverloadedError"
        server.apply(Fail(fault))
        with pytest.raises(ollama.ResponseError if wire.sdk is ollama else getattr(wire.sdk, name)) as raised:
            talk()
        [request] = server.drain()
        assert (raised.value.status_code, request.fault, request.reply, request.build) == (status, fault, "", "")


def test_a_hang_ends_in_a_dropped_connection(server, talk, wire):
    server.apply(Fail("hang"))
    with pytest.raises(dropped(wire.sdk)):
        talk()
    assert [(request.fault, request.reply) for request in server.drain()] == [("hang", "")]


@pytest.mark.parametrize(
    ("script", "got_out"),
    [
        (None, mark("", "main", 1) + " sounds good"),
        (Script(("a", "b", "c", "d", "e"), CALLS), "ab"),
        (Script(("only",)), "only"),
        (Script((), CALLS), ""),
    ],
)
def test_a_cut_lets_the_first_half_out(server, talk, wire, stream, script, got_out):
    server.apply(Fail("cut"))
    if script:
        server.apply(script)
    heard = Heard()
    with pytest.raises(dropped(wire.sdk)):
        talk(heard)
    [request] = server.drain()
    assert (request.fault, request.reply, request.scripted) == ("cut", got_out, bool(script))
    assert (heard.text, heard.calls) == (got_out if stream else "", [])


@pytest.mark.parametrize(
    ("how", "reasons"),
    [
        ("length", ("length", "length", "max_output_tokens", "max_tokens", "length")),
        ("filtered", ("content_filter", "content_filter", "content_filter", "refusal", "length")),
    ],
)
def test_a_reply_that_is_ended_early_says_why(server, how, reasons, openai_client, anthropic_client, ollama_client):
    server.apply(Fail(how))
    server.apply(Script(("a", "b", "c", "d")))
    gpt, claude = openai_client, anthropic_client
    question = {"model": "main", "messages": USER}
    completion, response = gpt.chat.completions.create(**question), gpt.responses.create(model="main", input=HELLO)
    *_, ending = gpt.responses.create(model="main", input=HELLO, stream=True)
    message = claude.messages.create(**question, max_tokens=9)
    for answer in (completion, response, ending, message):
        type(answer).model_validate(answer.to_dict())
    assert (ending.type, response.status, response.output_text) == ("response.incomplete", "incomplete", "ab")
    assert reasons == (
        completion.choices[0].finish_reason,
        list(gpt.chat.completions.create(**question, stream=True))[-1].choices[0].finish_reason,
        response.incomplete_details.reason,
        message.stop_reason,
        ollama_client.chat(**question).done_reason,
    )
    assert {(request.fault, request.reply) for request in server.drain()} == {(how, "ab")}


def test_a_malformed_answer_cannot_be_parsed(server, talk):
    server.apply(Fail("malformed"))
    with pytest.raises(json.JSONDecodeError):
        talk()
    assert [request.reply for request in server.drain()] == [""]


def test_an_empty_answer_is_well_formed(server, talk):
    server.apply(Fail("empty"))
    assert talk().text == ""
    assert [(request.fault, request.reply) for request in server.drain()] == [("empty", "")]


@pytest.mark.parametrize(
    ("path", "fault", "wording"),
    [
        ("/chat/completions", "context_length", b"This model's maximum context length is"),
        (
            "/chat/completions",
            "content_policy",
            b"Invalid prompt: your prompt was flagged as potentially violating our usage policy",
        ),
        ("/responses", "context_length", b'"code": "context_length_exceeded"'),
        ("/messages", "context_length", b"prompt is too long"),
        ("/messages", "content_policy", b"content filtering policy"),
        ("/messages", "429", b"\r\nretry-after-ms: 1\r\n"),
    ],
)
def test_errors_hold_the_words_that_routers_look_for(server, exchange, path, fault, wording):
    server.apply(Fail(fault))
    assert wording in exchange(b'POST %b HTTP/1.1\r\ncontent-length: 15\r\n\r\n{"messages":[]}' % path.encode())


def test_an_sdks_retries_are_each_recorded(server, openai_client):
    server.apply(Fail("429", times=2))
    openai_client.with_options(max_retries=2).chat.completions.create(model="main", messages=USER)
    assert [request.fault for request in server.drain()] == ["429", "429", None]


def test_a_stream_reports_usage_when_asked(openai_client):
    *_, last = openai_client.chat.completions.create(
        model="main",
        messages=[{"role": "user", "content": "x" * 400}],
        stream=True,
        stream_options={"include_usage": True},
    )
    assert last.choices == []
    assert 100 < last.usage.prompt_tokens < last.usage.total_tokens < 130


def test_the_build_name_is_in_a_header_too(server, openai_client):
    raw = openai_client.chat.completions.with_raw_response.create(model="main", messages=USER)
    assert raw.headers["x-model-build"] == raw.parse().model == server.drain()[0].build


def test_arguments_that_are_no_object_travel_inside_one(server, anthropic_client):
    server.apply(Script(tool_calls=(ToolCall("note", "not JSON"),)))
    message = anthropic_client.messages.create(model="main", messages=USER, max_tokens=9)
    assert message.content[0].input == {"input": "not JSON"}
