"""Speaks the protocol. A message is Python that it runs, so that each test can say how it misbehaves."""

import json
import os
import sys

import agent

OFFER = json.loads(os.environ.get("OFFER", '{"start": [], "chat": [], "job": [], "stop": []}'))


def send(**line):
    print(json.dumps({"id": call["id"], **line}), flush=True)


for text in sys.stdin:
    call = json.loads(text)
    if hook := os.environ.get(call["op"].upper()):
        exec(hook)
    elif call["op"] == "hello":
        send(ok={"operations": OFFER})
    elif call["op"] == "chat" and call["message"].startswith("!"):
        print("last words", file=sys.stderr, flush=True)
        exec(call["message"][1:])
    else:
        send(ok=agent.ask(agent.soul(), call["message"]) if call["op"] == "chat" else None)
