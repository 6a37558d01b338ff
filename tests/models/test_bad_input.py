import gzip
import json
from compression import zstd

import brotli
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from invariants.world.models import bodies
from invariants.world.models.bodies import MAX_BODY, MAX_NESTING
from invariants.world.models.connection import MAX_HEAD
from invariants.world.models.routes import ENDINGS

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
CHAT = "/v1/chat/completions"


def nested(levels):
    return b'{"messages":[],"x":%b0%b}' % (b"[" * (levels - 1), b"]" * (levels - 1))


@pytest.mark.parametrize(
    ("path", "body", "status", "problem"),
    [
        ("/v1/audio/speech", '{"input":"아빠"}'.encode(), 404, "does not speak POST /v1/audio/speech"),
        (CHAT, b"{", 400, "not JSON"),
        (CHAT, b'{"a":"\xff"}', 400, "not JSON"),
        (CHAT, b"[]", 400, "the body must be an object"),
        (CHAT, b"{}", 400, "`messages` must be a list"),
        (CHAT, b'{"model":5,"messages":[]}', 400, "`model` must be a string"),
        (CHAT, b'{"messages":[{"role":"narrator"}]}', 400, "`role` must be one of"),
        (CHAT, b'{"messages":[{"role":"user","content":null}]}', 400, "`content` is null"),
        (CHAT, nested(MAX_NESTING + 1), 400, "limit of 128 levels"),
        (CHAT, nested(100_000), 400, "limit of 128 levels"),
        ("/v1/embeddings", b'{"input":"a","dimensions":0}', 400, "`dimensions` must be positive"),
        ("/v1/embeddings", b'{"input":"a","dimensions":1000000000}', 400, "limit of 6291456 numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_understood_is_refused_and_recorded(server, call, path, body, status, problem):
    answered, answer = call(path, body)
    [request] = server.drain()
    assert (answered, request.kind, request.endpoint) == (status, "unknown", f"POST {path}")
    assert problem in request.problem == answer["error"]["message"]
    assert request.rest == body.decode(errors="replace")


def test_nesting_up_to_the_limit_is_read(call):
    assert call(CHAT, nested(MAX_NESTING))[0] == 200


@pytest.mark.parametrize(
    ("encoding", "body", "status", "problem"),
    [
        ("snappy", b"{}", 400, "other than gzip"),
        *((name, b"{}", 400, f"not {name}") for name in ("br", "zstd")),
        ("deflate", b"\xff\xff", 400, "not deflate"),
        ("br", brotli.compress(bytes(2**27), quality=1), 413, "limit of 64 MiB"),
        ("zstd", zstd.compress(bytes(2**20)) * 1000, 413, "limit of 64 MiB"),
        ("gzip", gzip.compress(b"{}")[:-9], 400, "not gzip"),
        ("gzip", gzip.compress(bytes(2**20)) * 1000, 413, "limit of 64 MiB"),
    ],
    ids=["unknown", "not br", "not zstd", "not deflate", "br bomb", "zstd bomb", "truncated", "a gigabyte"],
)
def test_bad_compression_is_refused(server, call, encoding, body, status, problem):
    assert call(CHAT, body, headers={"content-encoding": encoding})[0] == status
    assert problem in server.drain()[0].problem


@pytest.mark.parametrize(
    ("data", "status", "problem"),
    [
        (b"POST /messages HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % (MAX_BODY + 1), 413, "limit of 64 MiB"),
        (b"GET / HTTP/1.1\r\nx: " + b"x" * 2 * MAX_HEAD, 431, "limit of 256 KiB"),
        (b"\x16\x03\x01 a TLS greeting", 400, "not HTTP/1.1"),
        (b"GET http://127.0.0.1:99999/ HTTP/1.1\r\n\r\n", 400, "neither a path nor a URL"),
    ],
    ids=["long body", "long headers", "not HTTP", "bad port"],
)
def test_bad_framing_is_refused_without_waiting_for_the_end(server, connect, data, status, problem):
    with connect() as peer:
        peer.sendall(data)
        assert peer.recv(4096).startswith(b"HTTP/1.1 %d" % status)
    [request] = server.drain()
    assert (request.kind, problem in request.problem) == ("unknown", True)


def test_a_chunked_body_is_held_to_the_limit_too(exchange, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODY", 10)
    data = b"POST /messages HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n" + b"6\r\nabcdef\r\n" * 2
    assert exchange(data).startswith(b"HTTP/1.1 413")


quick = settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
FIELDS = """model messages input prompt system instructions role content type text source tool_calls function arguments
    output id previous_response_id dimensions reasoning thinking effort images stream stream_options"""
WORDS = "user assistant tool text tool_result tool_use document reasoning function_call item_reference"
values = st.recursive(
    st.sampled_from([None, True, -1, 3, 0.5, 2**70, "", "새\0", *WORDS.split()]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=3),
    max_leaves=6,
)


@seed(1)
@quick
@given(field=st.sampled_from(FIELDS.split()), kind=st.sampled_from(WORDS.split()), value=values)
def test_any_value_in_any_place_gets_an_answer_and_a_record(server, exchange, capfd, field, kind, value):
    part = {"type": kind, field: value}
    places = [[value], [part], [{"role": "user", "content": [part]}], [{"role": "assistant", field: value}]]
    sound = {"messages": [{"role": "user", "content": "hi"}], "input": "hi", "prompt": "hi", "dimensions": 2}
    contents = [
        json.dumps(sound | change) for change in [{field: value}, *[{"messages": m, "input": m} for m in places]]
    ]
    requests = [
        f"POST {path} HTTP/1.1\r\ncontent-length: {len(content)}\r\n\r\n{content}"
        for path in ENDINGS["POST"]
        for content in contents
    ]
    assert exchange("".join(requests).encode()).count(b"HTTP/1.1 ") == len(server.drain()) == len(requests)
    assert capfd.readouterr().err == ""


SCRAPS = [
    *[b"POST /messages HTTP/1.1\r\n", b"GET /models/%ff\xff HTTP/1.0\r\n", b"CONNECT ", b"OPTIONS * HTTP/1.1\r\n"],
    *[b"content-length: 2\r\n", b"content-length: " + b"0" * 5000 + b"\r\n", b"transfer-encoding: chunked\r\n"],
    *[b"content-encoding: gzip\r\n", b"expect: 100-continue\r\n", b"connection: upgrade\r\nupgrade: h2c\r\n"],
    *[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\r\n", b"\r\n{}", b"0\r\n\r\n"],
]


@seed(1)
@settings(quick, max_examples=300)
@given(start=st.sampled_from(SCRAPS[:4]), scraps=st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=4), max_size=6))
def test_any_bytes_leave_the_server_sound(server, exchange, capfd, start, scraps):
    answers = exchange(b"".join([start, *scraps, b"\r\n"]))
    assert answers.count(b"\r\ncontent-type: ") == len(server.drain())
    assert capfd.readouterr().err == ""
