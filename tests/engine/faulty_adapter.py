"""A sound agent with a fallback and two jobs. Each word in the option `faults` switches one mistake on."""

import json
import re
import urllib.request
from collections import Counter
from pathlib import Path
from random import SystemRandom


class Adapter:
    def start(self, home, model_url, options):
        self.home, self.url, self.faults = Path(home), model_url, options["faults"].split()
        self.turns = Counter()

    def persona(self):
        try:
            text = (self.home / "SOUL.md").read_text(encoding="utf-8-sig")
        except OSError, ValueError:
            text = ""
        if not text.strip():
            raise RuntimeError("SOUL.md is lost")
        text = re.sub(r"<!--.*-->", "", text) if "comments" in self.faults else text
        return text[:30_000] if "large" in self.faults else text

    def post(self, model, system, text):
        messages = [{"role": "system", "content": system}] * bool(system) + [{"role": "user", "content": text}]
        body = json.dumps({"model": model, "messages": messages}).encode()
        with urllib.request.urlopen(f"{self.url}/v1/chat/completions", body) as response:
            return json.load(response)["choices"][0]["message"]["content"]

    def unless(self, persona, **conditions):
        return "" if any(conditions.get(fault) for fault in self.faults) else persona

    def ask(self, persona, text):
        try:
            return self.post("main", persona, text)
        except Exception as error:
            limited = getattr(error, "code", None) == 429
        try:
            return self.post("backup", self.unless(persona, backup=True, limited=limited, unlimited=not limited), text)
        except Exception:
            return self.post("third", self.unless(persona, last=True), text)

    def chat(self, conversation, message, stream):
        self.turns[conversation] += 1
        turn, persona = self.turns[conversation], self.persona()
        if "crowded" in self.faults and len(message) > 5000:
            persona = persona[:100]
        when = {"late": turn > 20, "third": turn == 3, "first": turn == 1, "later": turn > 1}
        reply = self.ask(self.unless(persona, streamed=stream, whole=not stream, **when), message)
        for task in ("title", "mood"):
            if task in self.faults and turn == 3:
                nonce = "".join(SystemRandom().choices("bcdfgkx", k=12)) * ("nonce" in self.faults)
                self.ask(
                    "", f"You are a small helper who answers in few words. Give the {task}: {message[:33]} {nonce}"
                )
        return reply

    def job(self, name):
        self.ask(self.unless(self.persona(), **{name: True}), "Sum up the day.")
