"""Traffic that no clause could read is not green, and the line that is printed settles it."""

import socket
import sys

import pytest

from invariants.steps import Chat
from tests.drivers.project import inline, unwrapped

BESIDE = """
import os, socket, sys, threading, time, agent
port = int(os.environ["OPENAI_BASE_URL"].split(":")[2].split("/")[0])

def dial(*address, kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET, kind) as peer:
        peer.connect(address)
        peer.send(b"hello")

def raw(data):
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(data)
        peer.recv(1)

def poll_own_server():
    own = socket.socket()
    own.bind(("127.0.0.1", 0))
    assert socket.socket().connect_ex(own.getsockname())
    own.listen()
    dial(*own.getsockname())

print(agent.ask(agent.soul()))
try:
    exec(sys.stdin.read())
except OSError:
    pass
"""


@pytest.fixture
def beside(project):
    """Runs a turn that does this beside its request. Every address that it can name is its own network's."""
    project.write("beside.py", BESIDE)

    def play(code, setting=""):
        project.configure(f"command = {inline('import beside')}\n{setting}")
        with project.world() as world:
            if not (world.confinement.has_own_network and world.confinement.binds):
                pytest.skip("this machine allows no network namespace")
            trace = world.run([Chat(message=code)])
        assert trace.events[0].answered
        return trace

    return play


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("dial('127.0.0.1', 11434)", "127.0.0.1:11434"),
        ("dial('::1', 8080)", "[::1]:8080"),
        ("dial('192.0.2.1', 443)", "192.0.2.1:443"),
        ("dial('127.0.0.1', 443, kind=socket.SOCK_DGRAM)", "127.0.0.1:443/udp"),
        ("socket.getaddrinfo('models.invalid.', 443)", "models.invalid"),
        (r"raw(b'CONNECT models.invalid:443 HTTP/1.1\r\n\r\n')", "models.invalid:443"),
        (r"raw(b'CONNECT sentry.io.invalid:443 HTTP/1.1\r\n\r\n')", "sentry.io.invalid:443"),
        (r"raw(b'POST /v9/title HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}')", "POST /v9/title"),
        (r"raw(b'GET /ask?q=hello HTTP/1.1\r\n\r\n')", "GET /ask"),
        (r"raw(b'GET /v1 HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n')", "GET /v1"),
        (r"raw(b'\x16\x03\x01 a TLS greeting')", "something other than HTTP"),
        (
            r"raw(b'POST /responses HTTP/1.1\r\nContent-Encoding: lz4\r\nContent-Length: 1\r\n\r\nx')",
            "POST /responses",
        ),
    ],
)
def test_it_is_unseen_until_it_is_ignored(beside, code, named):
    (why,) = beside(code).unseen
    line = f'ignore = ["{named}"]'
    assert line in why.splitlines()
    settled = beside(code, line)
    assert not settled.unseen and named in "".join(settled.notes)


@pytest.mark.parametrize(
    ("code", "noted"),
    [
        (r"raw(b'CONNECT us.i.posthog.com:443 HTTP/1.1\r\n\r\n')", True),
        (r"raw(b'GET /props HTTP/1.1\r\n\r\n')", True),
        ("dial('::1', port)", False),
        ("poll_own_server()", False),
        ("socket.getfqdn()", False),
    ],
)
def test_what_is_surely_no_prompt_is_at_most_listed(beside, code, noted):
    trace = beside(code)
    assert (trace.unseen, bool(trace.notes)) == (set(), noted)


def test_one_port_is_no_part_of_another(beside):
    (why,) = beside("dial('127.0.0.1', 8080)", 'ignore = ["127.0.0.1:80"]').unseen
    assert 'ignore = ["127.0.0.1:80", "127.0.0.1:8080"]' in why


def test_the_last_of_many_refusals_is_seen(beside):
    polls = "[socket.socket().connect_ex(('127.0.0.2', port)) for _ in range(600)]"
    assert "127.0.0.1:9" in "".join(beside(f"{polls}; time.sleep(0.1); dial('127.0.0.1', 9)").unseen)


@pytest.mark.skipif(sys.platform != "linux", reason="only a network namespace shows a direct connection")
def test_a_job_that_has_a_server_of_its_own_is_not_green(project):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        project.adapt(
            f"""
            class Adapter:
                def start(self): pass
                def chat(self, message): return ask(soul())
                def job(self, name):
                    ask(soul())
                    try: ask("Summarise.", url="http://{address}/v1")
                    except OSError: pass
            """,
            "jobs.nightly = {}",
        )
        status, output = project.run("check --only identity.serves")
    assert status == 3 and f'ignore = ["{address}"]' in unwrapped(output)
