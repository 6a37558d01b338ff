"""From a reply to the bytes that carry it. Each fault is written here once, for every format."""

from itertools import takewhile

from msgspec import json
from msgspec.structs import replace

from invariants.marks import mark
from invariants.world.models.bodies import Json
from invariants.world.models.connection import Response
from invariants.world.models.formats.base import Answer, ChatFormat, Error, Provider

_CUT_HERE = mark("the place where an answer is cut")


def json_response(body: Json, build: str = "") -> Response:
    return Response(json.encode(body), headers=_build_header(build))


def error_response(provider: Provider, error: Error) -> Response:
    # Indented as OpenAI's are: routers search the raw text for `"code": "context_length_exceeded"`.
    body = json.format(json.encode(provider.error_body(error)))
    # Clients still retry, where the record shows it, but without their usual seconds of waiting.
    return Response(body, error.status, headers=b"retry-after-ms: 1\r\n")


def fault_response(provider: Provider, fault: str, model: str) -> Response:
    error = provider.errors[fault]
    return error_response(provider, replace(error, message=error.message.format(model=model)))


def chat_response(chat: ChatFormat, answer: Answer) -> Response:
    request, reply = answer.request, answer.reply
    if reply.fault and reply.fault in chat.provider.errors:
        return fault_response(chat.provider, reply.fault, request.model)
    if reply.fault == "cut":
        answer = replace(answer, reply=replace(reply, chunks=(*reply.chunks, _CUT_HERE)))
    pieces = list(chat.events(answer)) if request.stream else [json.encode(chat.plain(answer))]
    if reply.fault == "malformed":
        pieces = [pieces[0].replace(b"}", b"")]
    elif reply.fault == "cut" and request.stream:
        pieces = list(takewhile(lambda event: _CUT_HERE.encode() not in event, pieces))
    elif reply.fault == "cut":
        pieces = [pieces[0].partition(_CUT_HERE.encode())[0]]
    response = Response(pieces if request.stream else pieces[0], headers=_build_header(request.build))
    response.cut = reply.fault == "cut"
    if request.stream:
        response.content_type = chat.stream_type
    return response


def _build_header(build: str) -> bytes:
    return b"x-model-build: %b\r\n" % build.encode() if build else b""
