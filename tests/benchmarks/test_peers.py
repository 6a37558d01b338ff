"""Side by side with mockllm, in an environment of its own."""

import http.client
import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

HERE = Path(__file__).parent
OUR_SERVER = """
import sys
from invariants.world.models import ModelServer
with ModelServer(models=["main"], explicit=None) as server:
    print(server.url.rpartition(":")[2], flush=True)
    sys.stdin.read()
"""


def peer(*requirements):
    environment = HERE / f".venv-{requirements[0].replace('==', '-')}"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, environment], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", environment, *requirements], check=True)
    return environment / "bin/python"


@pytest.fixture
def offline(tmp_path):
    """Anything that a peer still tried to send would go to a port of ours that accepts nothing."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield {"HOME": str(tmp_path), "LANG": "C.UTF-8", **proxies}


def requests_a_second(port, count=3000):
    # mockllm would download a vocabulary for a model name that tiktoken knows.
    body = json.dumps({"model": "main", "messages": [{"role": "user", "content": "How was your day?"}]}).encode()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        began = time.perf_counter()
        for _ in range(count):
            client.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
            assert json.load(client.getresponse())["choices"]
        return count / (time.perf_counter() - began)


def test_model_server_against_mockllm(tmp_path, offline, once, figure):
    python = peer("mockllm==0.0.8", "uvicorn[standard]")
    (tmp_path / "responses.yml").write_text('responses: {}\ndefaults: {unknown_response: "Sounds good to me."}\n')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ExitStack() as stack:
        command = [
            python,
            "-m",
            "uvicorn",
            "mockllm.server:app",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--no-access-log",
        ]
        theirs = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=offline, stderr=subprocess.DEVNULL))
        stack.callback(theirs.kill)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        our_port = int(
            stack.enter_context(subprocess.Popen([sys.executable, "-c", OUR_SERVER], **pipes)).stdout.readline()
        )
        for _ in range(200):
            with socket.socket() as knock:
                if knock.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        rates = once(lambda: [(requests_a_second(our_port), requests_a_second(port)) for _ in range(3)])
    figure("model server against mockllm", *map(max, zip(*rates, strict=True)), "requests/s", at_least=3)
