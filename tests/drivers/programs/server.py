"""A chat service. A message `raw STATUS TYPE BODY` is answered with just that, and a few others make it misbehave."""

import json
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from agent import ask, soul


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(503 if self.path == "/unwell" else 200, "text/plain", "")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = body["messages"][-1]["content"]
        if self.path == "/nowhere":
            self.reply(404, "text/plain", "")
        elif message.startswith("raw "):
            self.reply(*message.split(" ", 3)[1:])
        elif message == "flood":
            self.reply(200, "application/json", "x" * (17 << 20))
        elif message in ("die", "die streaming", "hang"):
            print("going down", file=sys.stderr, flush=True)
            if message == "die streaming":
                self.reply(200, "text/event-stream", 'data: {"choices":[{"delta":{"content":"Hal"}}]}\n\n')
            signal.pause() if message == "hang" else os._exit(7)
        else:
            headers = [(name.lower(), value.encode("latin-1").decode()) for name, value in self.headers.items()]
            seen = json.dumps({"path": self.path, "headers": headers, "body": body})
            text = seen if message.startswith("echo") else ask(soul(), message)
            self.reply(200, "application/json", json.dumps({"choices": [{"message": {"content": text}}]}))

    def reply(self, status, kind, text):
        self.send_response(int(status))
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


soul()
HTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
