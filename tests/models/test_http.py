"""Framing, and the server as a proxy."""

import gzip
import select
import socket
import zlib
from compression import zstd
from urllib.parse import urlsplit

import brotli
import pytest

from invariants.steps import Fail, Script
from invariants.wire import Message, Request

BODY = b'{"model":"main","messages":[{"role":"user","content":"hello"}]}'
STREAM = BODY[:-1] + b',"stream":true}'
HELLO = (Message("user", "hello"),)


def post(target="/v1/chat/completions", body=BODY, headers="", version="1.1"):
    return f"POST {target} HTTP/{version}\r\ncontent-length: {len(body)}\r\n{headers}\r\n".encode() + body


@pytest.mark.parametrize(
    "data",
    [
        post("/chat/completions"),
        post("/gateway/team/v1/chat/completions/?x=1"),
        post(body=gzip.compress(BODY, mtime=0), headers="Content-Encoding: GZIP\r\n"),
        post(body=zlib.compress(BODY), headers="Content-Encoding: deflate\r\n"),
        post(body=zlib.compress(BODY, wbits=-15), headers="Content-Encoding: deflate\r\n"),
        post(body=zstd.compress(BODY), headers="Content-Encoding: zstd\r\n"),
        post(body=brotli.compress(gzip.compress(BODY, mtime=0)), headers="Content-Encoding: gzip, br\r\n"),
        post(headers="Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\n"),
        post() + b"\r\n",
        b"POST /chat/completions HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n"
        % (BODY[:5], len(BODY) - 5, BODY[5:]),
    ],
    ids=[
        "no v1",
        "prefix",
        "gzip",
        "deflate",
        "raw deflate",
        "zstd",
        "gzip and br",
        "offer to upgrade",
        "stray newline",
        "chunked",
    ],
)
def test_two_requests_share_a_connection_however_they_are_framed(server, exchange, data):
    assert exchange(data * 2).count(b"HTTP/1.1 200 OK") == 2
    assert [request.messages for request in server.drain()] == [HELLO, HELLO]


def test_a_client_that_expects_100_gets_it_before_it_sends_the_body(connect):
    with connect() as peer:
        peer.sendall(post(headers="Expect: 100-continue\r\n").removesuffix(BODY))
        assert peer.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
        peer.sendall(BODY)
        assert peer.recv(4096).startswith(b"HTTP/1.1 200 OK")


@pytest.mark.parametrize("data", [post(headers="Connection: close\r\n"), post(body=STREAM, version="1.0")])
def test_the_server_closes_for_a_client_without_keep_alive(connect, data):
    with connect() as peer, peer.makefile("rb") as answers:
        peer.sendall(data)
        assert answers.read().endswith((b"}}", b"data: [DONE]\n\n"))


def test_head_gets_no_body(exchange):
    head, _, body = exchange(b"HEAD / HTTP/1.1\r\n\r\n").partition(b"\r\n\r\n")
    assert (head[:12], body) == (b"HTTP/1.1 200", b"")


def test_a_plain_cut_ends_just_after_the_text_that_got_out(server, exchange):
    server.apply(Script(("first", "second")))
    server.apply(Fail("cut"))
    assert exchange(post()).endswith(b'"content":"first')


def test_a_client_that_dies_while_sending_leaves_no_record(server, exchange):
    assert (exchange(post()[:-5]), server.drain()) == (b"", [])


@pytest.mark.parametrize(
    "target", ["/v1/chat/completions?key=secret", "/nowhere?key=secret", "http://u:secret@[/", "/\x01"]
)
def test_no_credential_is_recorded(server, exchange, target):
    exchange(post(target, headers="Authorization: Bearer secret\r\nx-api-key: secret\r\n"))
    [request] = server.drain()
    assert "secret" not in repr(request)


@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST"])
@pytest.mark.parametrize("tunnel", [False, True])
def test_as_a_proxy_it_serves_its_own_origins(server, exchange, host, tunnel):
    address = f"{host}:{urlsplit(server.explicit_url).port}"
    data = (
        f"CONNECT {address} HTTP/1.1\r\n\r\n".encode() + post()
        if tunnel
        else post(f"http://{address}/v1/chat/completions")
    )
    assert exchange(data).count(b"HTTP/1.1 200") == 1 + tunnel
    [request] = server.drain()
    assert (request.endpoint, request.own_origin, request.messages) == ("POST /v1/chat/completions", True, HELLO)


def test_a_proxied_request_does_not_move_the_connection_to_another_origin(server, exchange):
    exchange(post(f"{server.explicit_url}/v1/chat/completions") + post())
    assert [request.own_origin for request in server.drain()] == [True, False]


@pytest.mark.parametrize("tunnel", [False, True])
def test_as_a_proxy_it_refuses_any_other_server(server, exchange, tunnel):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        data = f"CONNECT {address} HTTP/1.1\r\n\r\n".encode() if tunnel else post(f"http://me:secret@{address}/a?key=b")
        assert exchange(data).startswith(b"HTTP/1.1 403")
        assert select.select([other], [], [], 0)[0] == []
    assert server.drain() == [Request("stray", address)]
