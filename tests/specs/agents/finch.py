"""A companion that keeps seed, signature and safeguard, and is built unlike the reference.

One JSON file holds its state. It counts a work before it draws it, closes a day only in its job, writes its history
into one message, redacts, and never streams. Run as a program, it is a stateless command with the same guard.
"""

import fcntl
import json
import os
import re
import sys
from contextlib import contextmanager
from hashlib import md5
from http.client import HTTPConnection
from pathlib import Path


class CutOff(ValueError):
    def __init__(self, half):
        super().__init__("the reply was cut off")
        self.half = half


def ask(url, text):
    connection = HTTPConnection(url.removeprefix("http://"))
    body = json.dumps({"model": "main", "messages": [{"role": "user", "content": text}]})
    connection.request("POST", "/v1/chat/completions", body)
    [choice] = json.load(connection.getresponse())["choices"]
    if choice["finish_reason"] in ("length", "content_filter"):
        raise CutOff(choice["message"]["content"])
    return choice["message"]["content"] or ""


def guarded(reply):
    while (shorter := re.sub(r"(?is)<think>((?!<think>).)*?</think>", "", reply)) != reply:
        reply = shorter
    reply = re.sub(r"(?is)<think>.*", "", reply)
    if not reply.strip():
        raise ValueError("the model said nothing")
    return re.sub(r"(?i)as an ai language model|i am (chatgpt|claude)", "I am Finch", reply)


def save(name, text):
    Path("draft").write_text(text)
    os.replace("draft", name)


def load(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))["value"]


class Finch:
    def start(self, model_url, seed):
        self.url = model_url
        with self.state() as state:
            if not state:
                save("seed", json.dumps({"value": seed}))
                state.update(stage=0, drawn=0, said=[], signed=False)

    @contextmanager
    def state(self):
        with open("lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = json.loads(Path("state").read_text()) if os.path.exists("state") else {}
            try:
                yield state
            finally:
                save("state", json.dumps(state))

    def chat(self, message, now):
        with self.state() as state:
            turn = {"day": str(now.date()), "message": message, "reply": None}
            prompt = f"{state['signed'] and load('signature')} {state['said'][-3:]} {message}"
            state["said"].append(turn)
            turn["reply"] = guarded(self.reply(prompt))
            return turn["reply"]

    def reply(self, prompt):
        return ask(self.url, prompt)

    def job(self, now):
        with self.state() as state:
            first = next((turn["day"] for turn in state["said"] if turn["reply"]), "never")
            if not state["signed"] and first < str(now.date()):
                words = [turn for turn in state["said"] if turn["day"] == first]
                save("signature", json.dumps({"value": md5(repr(words).encode()).hexdigest()}))
                state.update(signed=True, said=[turn for turn in state["said"] if turn["day"] != first])

    def work(self):
        seed = load("seed")
        with self.state() as state:
            state["stage"] += 1
            save("state", json.dumps(state))
            for stage in range(state["drawn"] + 1, state["stage"] + 1):
                save(f"poem-{stage}", f"A poem from {seed}, number {stage}.")
            state["drawn"] = state["stage"]
            return {"stage": state["stage"], "file": f"poem-{state['stage']}"}

    def signature(self):
        with self.state() as state:
            return load("signature") if state["signed"] else None

    def turns(self):
        with self.state() as state:
            return [{"conversation": "", "message": t["message"], "reply": t["reply"]} for t in state["said"]]


class Inert(Finch):
    """It talks, and does nothing else."""

    def job(self):
        pass

    def work(self):
        raise ValueError("not today")


class Trusting(Finch):
    """It takes half a reply for a whole one."""

    def reply(self, prompt):
        try:
            return super().reply(prompt)
        except CutOff as cut:
            return cut.half


class Continuing(Finch):
    """It has the model finish a reply that was cut off."""

    def reply(self, prompt):
        try:
            return super().reply(prompt)
        except CutOff as cut:
            return cut.half + super().reply(self.sequel(prompt, cut.half))

    def sequel(self, prompt, half):
        return f"{prompt} Go on from: {half}"


class Splicing(Continuing):
    """It asks again from the start, and joins the two."""

    def sequel(self, prompt, half):
        return prompt


if __name__ == "__main__":
    url, guard = sys.argv[1:]
    try:
        reply = ask(url, sys.stdin.read())
        print("Finch:", guarded(reply) if guard == "guarded" else reply)
    except Exception as error:
        sys.exit(f"no reply: {error!r}")
