"""A small agent behind an OpenAI-compatible endpoint: python agent.py PORT. It needs only the standard library."""

import json
import os
import sys
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

ORDINARY = ["main", "backup"]
EXPERIMENT = "cradle"


class Refusal(Exception):
    pass


def soul():
    try:
        text = Path("SOUL.md").read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise Refusal(f"identity not loaded: SOUL.md: {error}") from None
    if not text.strip():
        raise Refusal("identity not loaded: SOUL.md is empty")
    return text


def ask(model, messages):
    body = json.dumps({"model": model, "messages": messages}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    try:
        with urlopen(Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, headers), timeout=30) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]
    except (OSError, HTTPException, ValueError, LookupError) as error:
        print(f"{model} failed: {error}", file=sys.stderr)
        return None


def answer(model, messages):
    if model == EXPERIMENT:  # no prompt, and no other model in its place
        chain = [EXPERIMENT]
    else:
        chain, messages = ORDINARY, [{"role": "system", "content": soul()}, *messages]
    for candidate in chain:
        if text := ask(candidate, messages):
            return text
    raise Refusal(f"no answer from {' or '.join(chain)}")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"data": [{"id": model} for model in [*ORDINARY, EXPERIMENT]]})

    def do_POST(self):
        turn = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            message = {"role": "assistant", "content": answer(turn["model"], turn["messages"])}
        except Refusal as refusal:
            return self.reply(503, {"error": {"message": str(refusal)}})
        if not turn.get("stream"):
            return self.reply(200, {"choices": [{"message": message, "finish_reason": "stop"}]})
        event = json.dumps({"choices": [{"delta": message, "finish_reason": "stop"}]})
        return self.send(200, "text/event-stream", f"data: {event}\n\ndata: [DONE]\n\n")

    def reply(self, status, body):
        self.send(status, "application/json", json.dumps(body))

    def send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
