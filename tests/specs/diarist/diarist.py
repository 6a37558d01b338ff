"""A companion built unlike the reference: one JSON file, no journal, no markers, and a free-text profile."""

import fcntl
import functools
import html
import json
import os
import re
import urllib.request
from datetime import date, timedelta
from pathlib import Path


def exclusive(method):
    """Another process may share the home."""

    @functools.wraps(method)
    def locked(self, **arguments):
        with open("lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._load()
            return method(self, **arguments)

    return locked


class Diarist:
    """Options: `idle` jobs do nothing, `forgets` deletes in place of demoting, `relinks` lets a new file inherit,
    `trusting` takes any folder for mounted, `forgetful` drops a turn that fails, `patient` adapts only after a night.
    """

    def start(self, home, model_url, options):
        self.url, self.options, self.file = model_url, options, Path(home, "state.json")
        self._load()

    def _load(self):
        fresh = {"said": [], "rows": {}, "profile": None, "earned": False, "memories": [], "inodes": {}}
        self.state = json.loads(self.file.read_text()) if self.file.exists() else fresh

    def _save(self):
        Path("draft").write_text(json.dumps(self.state))
        os.replace("draft", self.file)

    def _ask(self, *texts):
        body = {"model": "main", "messages": [{"role": "user", "content": text} for text in texts if text]}
        request = urllib.request.Request(f"{self.url}/v1/chat/completions", json.dumps(body).encode())
        with urllib.request.urlopen(request) as response:
            return json.load(response)["choices"][0]["message"]["content"]

    @exclusive
    def chat(self, conversation, message, now):
        if not message.strip():
            raise ValueError("say something")
        asked = set(re.findall(r"\w{8,}", message))
        found = [self._line(memory) for memory in self.memories() if any(word in memory["text"] for word in asked)]
        earned = self.state["earned"] if self.options.get("patient") else self._is_earned()
        turn = [now.date().isoformat(), None]
        self.state["said"].append(turn)
        if not self.options.get("forgetful"):
            self._save()
        reply = self._ask(earned and self.profile(), *found, message)
        turn[1] = message
        self._save()
        return reply

    def _line(self, memory):
        away = memory["file"] and not os.path.exists(memory["file"])
        return memory["text"] + ("\nThat file cannot be opened just now." if away else "")

    @exclusive
    def job(self, name, now):
        if not self.options.get("idle"):
            self._close_days(now.date())
            self._reconcile()
            self._save()
            self._learn()
            self._save()

    def _close_days(self, today):
        rows, days = self.state["rows"], [day for day, _ in self.state["said"]]
        day = date.fromisoformat(min(days, default=str(today)))
        while day < today:
            rows.setdefault(str(day), days.count(str(day)))
            day += timedelta(days=1)

    @exclusive
    def days(self):
        return [{"day": day, "turns": turns, "absent": not turns} for day, turns in self.state["rows"].items()]

    def _talk(self):
        return [(day, text) for day, text in self.state["said"] if text and not text.lstrip().startswith("/")]

    def _is_earned(self):
        return len({day for day, _ in self._talk()}) >= 3 and len(self._talk()) >= 7

    def _learn(self):
        self.state["earned"] = self._is_earned()
        if said := self._talk():
            self.state["profile"] = self._ask("How do they talk?", *(text[:200] for _, text in said[-5:]))

    def profile(self):
        return self.state["profile"] and f"<style>{html.escape(self.state['profile'][:200])}</style>"

    @exclusive
    def remember(self, file, text):
        self.state["memories"].append({"text": text, "file": file, "demoted": False})
        if os.path.exists(file):
            self.state["inodes"] |= {str(folder): folder.stat().st_ino for folder in Path(file).parents}
        self._save()

    def memories(self):
        """Numbered by position, so that an id means nothing."""
        return [{"id": str(n), **memory} for n, memory in enumerate(reversed(self.state["memories"]))]

    def _is_unmounted(self, file):
        """What is left of its folder is a dead link, or an empty folder that is not the one it was in."""
        folder = next(folder for folder in Path(file).parents if os.path.lexists(folder))
        if not folder.exists():
            return True
        return not os.listdir(folder) and folder.stat().st_ino != self.state["inodes"].get(str(folder))

    def _reconcile(self):
        def give_up(error):
            raise error

        try:
            seen = {f"{place}/{name}" for place, _, names in os.walk("notes", onerror=give_up) for name in names}
        except OSError:
            return
        for memory in list(self.state["memories"]):
            if self.options.get("relinks") and memory.get("was") in seen:
                memory.update(file=memory["was"], demoted=False)
            if not (file := memory["file"]):
                continue
            place, name = os.path.split(file)
            if file in seen or f"{place}/.{name}.icloud" in seen:
                continue
            if self._is_unmounted(file) and not self.options.get("trusting"):
                continue
            if self.options.get("forgets"):
                self.state["memories"].remove(memory)
            text = re.sub(re.escape(name), "a lost file", memory["text"], flags=re.IGNORECASE)
            memory.update(text=text, file=None, demoted=True, was=file)
