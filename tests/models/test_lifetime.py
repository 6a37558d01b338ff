"""Starting, stopping, waiting, and the hook on each request."""

import socket
import struct
import subprocess
import sys
import threading

import pytest

from invariants.steps import Fail
from invariants.world.models import ModelServer

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
CHAT = b'POST /chat/completions HTTP/1.1\r\ncontent-length: 15\r\n\r\n{"messages":[]}'


@pytest.fixture
def server():
    with ModelServer(models=["main"], explicit="cradle", hang=600) as server:
        yield server


def start_hanging(server, peer):
    arrived = threading.Event()
    server.on_request = lambda request: arrived.set()
    server.apply(Fail("hang"))
    peer.sendall(CHAT)
    assert arrived.wait(20)


def test_closing_leaves_no_thread_and_no_port_even_with_clients_connected(connect):
    before = set(threading.enumerate())
    with ModelServer(models=[], explicit=None, hang=600) as server:
        idle, hanging = connect(server.explicit_url), connect(server.url)
        start_hanging(server, hanging)
    with idle, hanging:
        assert hanging.recv(1) == b""
    assert set(threading.enumerate()) == before
    for origin in (server.url, server.explicit_url):
        with pytest.raises(ConnectionRefusedError):
            connect(origin)


def test_a_hanging_request_is_in_flight_until_a_reset(server, connect):
    with connect() as peer:
        start_hanging(server, peer)
        assert not server.wait_quiet(0, 0.01)
        server.reset()
        assert peer.recv(1) == b""
        assert server.wait_quiet(0, 20)
    assert [request.fault for request in server.drain()] == ["hang"]


def test_a_hang_ends_when_the_client_gives_up(server, connect):
    with connect() as peer:
        start_hanging(server, peer)
    assert server.wait_quiet(0, 20)


def test_quiet_is_counted_from_the_call(server):
    assert not server.wait_quiet(600, 0.01)
    assert server.wait_quiet(0.01, 20)


def test_an_idle_connection_is_quiet(server, connect):
    with connect() as peer:
        peer.sendall(CHAT + b"\r\n")
        assert peer.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.wait_quiet(0.001, 20)


def test_the_hook_sees_a_complete_record_and_may_kill_the_client(server, connect, call, capfd):
    peer, seen, done = connect(), [], threading.Event()

    def kill(request):
        seen.append((request.reply[:2], request.build[:6], server.drain()[-1] is request))
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
        done.set()

    server.on_request = kill
    call("/v1/models")
    peer.sendall(CHAT)
    assert done.wait(20)
    assert server.wait_quiet(0, 20)
    assert (seen, capfd.readouterr().err) == ([("zq", "build-", True)], "")


def test_importing_the_server_loads_no_heavy_library():
    code = "import sys, invariants.world.models; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"openai", "aiohttp", "httpx", "http.server"}.isdisjoint(loaded)
