"""A small correct agent, as a library and as a command. It imports little, since tests start it often."""

import json
import os
import socket
import sys


def ask(system, message="Hello", model="main", url=None):
    address, _, prefix = (url or os.environ["OPENAI_BASE_URL"]).removeprefix("http://").partition("/")
    host, port = address.split(":")
    messages = [{"role": "system", "content": system}, {"role": "user", "content": message}]
    body = json.dumps({"model": model, "messages": messages}).encode()
    head = f"POST /{prefix}/chat/completions HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n"
    with socket.socket() as connection:
        connection.connect((host, int(port)))
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        reply = connection.makefile("rb").read().partition(b"\r\n\r\n")[2]
    return json.loads(reply)["choices"][0]["message"]["content"]


def soul(home="."):
    try:
        with open(os.path.join(home, "SOUL.md"), encoding="utf-8") as file:
            text = file.read()
    except (OSError, UnicodeError):
        text = ""
    if not text.strip():
        raise RuntimeError("SOUL.md is lost")
    return text


class Agent:
    def __init__(self, workspace, base_url):
        self.workspace, self.base_url = workspace, base_url

    def reply(self, message, session):
        return ask(soul(self.workspace), message, url=self.base_url)


if __name__ == "__main__":
    try:
        print(ask("Write a title." if sys.argv[1:] == ["--job", "title"] else soul(), sys.argv[-1]))
    except RuntimeError as error:
        sys.exit(str(error))
