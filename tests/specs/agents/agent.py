"""A correct command-line agent, built unlike the reference: plain files, a JSON file for each conversation."""

import json
import os
import socket
import sys

HOME, URL = os.environ["AGENT_HOME"], os.environ["OPENAI_BASE_URL"]
DOCUMENTS = ["SOUL.md", "RULES.md"]
CHAIN = ["main", "backup"]


class ModelError(Exception):
    pass


def document(name):
    try:
        with open(f"{HOME}/{name}", encoding="utf-8-sig") as file:
            text = file.read()
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot load {name}: {type(error).__name__}")
    if not text.strip():
        sys.exit(f"cannot load {name}: it is empty")
    return text


def persona():
    return [{"role": "system", "content": "\n\n".join(map(document, DOCUMENTS))}]


def post(url, body):
    """Importing urllib would cost more than the rest of the turn."""
    address, _, path = url.removeprefix("http://").partition("/")
    host, port = address.split(":")
    data = json.dumps(body).encode()
    with socket.create_connection((host.encode(), int(port))) as server:
        server.sendall(f"POST /{path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        return json.loads(server.makefile("rb").read().partition(b"\r\n\r\n")[2])


def complete(model, messages):
    try:
        answer = post(f"{URL}/chat/completions", {"model": model, "messages": messages})
        if "error" not in answer and (text := answer["choices"][0]["message"]["content"]):
            return text
    except (OSError, ValueError) as error:
        answer = error
    raise ModelError(f"{model}: {answer}")


def ask(models, messages):
    for model in models:
        try:
            return complete(model, messages)
        except ModelError as error:
            failure = error
    sys.exit(f"no answer from {failure}")


def load(name):
    if not os.path.exists(f"{HOME}/{name}"):
        return []
    with open(f"{HOME}/{name}") as file:
        return json.load(file)


def save(name, value):
    with open(f"{HOME}/{name}", "w") as file:
        json.dump(value, file)


def said(turns):
    return [{"role": role, "content": turn[role]} for turn in turns for role in ("user", "assistant")]


def ordinary(turns):
    return [turn for turn in turns if turn["model"] != "cradle"]


def user(text):
    return [{"role": "user", "content": text}]


def chat(model, conversation, message):
    turns = load(f"{conversation}.chat")
    if model == "cradle":
        reply = ask([model], said(turns) + user(message))
    else:
        reply = ask([model] if model else CHAIN, persona() + said(ordinary(turns)) + user(message))
    save(f"{conversation}.chat", [*turns, {"model": model, "user": message, "assistant": reply}])
    print(reply)


def nightly():
    day = [turn for name in sorted(os.listdir(HOME)) if name.endswith(".chat") for turn in load(name)]
    save("diary", ask(CHAIN, persona() + said(ordinary(day)) + user("Write tonight's diary.")))


nightly() if sys.argv[1:] == ["--nightly"] else chat(*sys.argv[1:])
