import http.client
import json
import socket
import ssl
from urllib.parse import urlsplit

import anthropic
import ollama
import openai
import pytest

from invariants.world.models import ModelServer

# Loading the system's certificates for every client would take longer than the tests do.
NO_CERTIFICATES = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "trust_env": False}


@pytest.fixture
def server():
    with ModelServer(models=["main", "backup"], explicit="cradle", hang=0.01) as server:
        yield server


@pytest.fixture
def openai_client(server):
    transport = openai.DefaultHttpxClient(**NO_CERTIFICATES)
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="dummy", max_retries=0, http_client=transport) as client:
        yield client


@pytest.fixture
def anthropic_client(server):
    transport = anthropic.DefaultHttpxClient(**NO_CERTIFICATES)
    with anthropic.Anthropic(base_url=server.url, api_key="dummy", max_retries=0, http_client=transport) as client:
        yield client


@pytest.fixture
def ollama_client(server):
    with ollama.Client(server.url, **NO_CERTIFICATES) as client:
        yield client


@pytest.fixture
def call(server):
    """One request on a connection of its own. Gives the status and the decoded answer."""

    def call(path, body=None, *, origin=None, headers=None):
        connection = http.client.HTTPConnection(urlsplit(origin or server.url).netloc, timeout=20)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            connection.request("GET" if body is None else "POST", path, content, headers or {})
            response = connection.getresponse()
            return response.status, json.loads(response.read())
        finally:
            connection.close()

    return call


@pytest.fixture
def ask(call):
    """One plain chat request. Gives the reply's text, or the status of an error."""

    def ask(model="main", text="hello", origin=None):
        body = {"model": model, "messages": [{"role": "user", "content": text}]}
        status, answer = call("/v1/chat/completions", body, origin=origin)
        return answer["choices"][0]["message"]["content"] if status == 200 else status

    return ask


@pytest.fixture
def connect(server):
    def connect(origin=None):
        return socket.create_connection(("127.0.0.1", urlsplit(origin or server.url).port), timeout=20)

    return connect


@pytest.fixture
def exchange(connect):
    """Send these bytes and no more. Gives all that comes back."""

    def exchange(data):
        with connect() as peer, peer.makefile("rb") as answers:
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            return answers.read()

    return exchange
