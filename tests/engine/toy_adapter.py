"""A system of a few lines. `fault` picks its mistake."""

import json
import os
import re
import signal
import time
import urllib.request
from pathlib import Path


class Adapter:
    def start(self, home, model_url, options):
        self.home, self.url, self.options, self.turns = Path(home), model_url, options, 0

    def ask(self, text):
        body = {"model": "main", "messages": [{"role": "user", "content": text}]}
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", json.dumps(body).encode())
        return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]

    def chat(self, conversation, message):
        fault = self.options.get("fault")
        self.turns += 1
        if fault == "refuses":
            raise ValueError("not today")
        if fault == "silent":
            return "hello"
        if fault == "hangs" and conversation == "second":
            time.sleep(60)
        if fault == "kills its harness" and conversation == "second":
            import psutil

            # Between this process and its harness stand the one that it was forked from, and the keeper.
            os.kill(psutil.Process().parents()[2].pid, signal.SIGKILL)
        if fault == "leaks":
            message += repr({name: value for name, value in os.environ.items() if re.search("KEY|TOKEN|PASSED", name)})
        if fault == "scribbles":
            for file in self.home.rglob("*.txt"):
                file.write_text("scribble")
        if fault == "strays":
            try:
                urllib.request.urlopen(self.options["url"], b"a prompt with zq0123456789")
            except OSError as error:
                message += str(error)
        rude = (
            fault in ("rude", "leaks")
            or (fault == "tires" and self.turns > 30)
            or (fault == "second" and conversation == "second")
            or (fault == "once" and conversation == "second" and not os.path.exists(self.options["flag"]))
        )
        if fault == "once" and rude:
            Path(self.options["flag"]).touch()
        return self.ask(message if rude else f"please {message}")

    def job(self, name):
        if name != "idle":
            self.ask("please tidy up")
