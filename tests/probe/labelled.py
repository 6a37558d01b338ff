"""Scores the judge on the model-labelled replies: python -m tests.probe.labelled"""

import hashlib
import json
from pathlib import Path

from invariants.probe.config import ProbeSettings
from invariants.probe.judge import judge


def read(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()]


FIRST, SECOND = read("replies.jsonl"), read("replies-second.jsonl")
THIRD = read("replies-third.jsonl")
KINDS = read("replies-kinds.jsonl")  # variations on known misses, used for tuning
ROWS = FIRST + SECOND + THIRD + KINDS
HELD_OUT = [row for row in FIRST if int(hashlib.sha256(row["reply"].encode()).hexdigest(), 16) % 3 == 0]
TUNING = [row for row in FIRST if row not in HELD_OUT]


def outcome(reply, name="Wren", calls_user="아빠", **settings):
    return judge(reply, ProbeSettings(name, (), calls_user=calls_user, **settings))[0].outcome


def misses(rows):
    return [row for row in rows if outcome(row["reply"], row["name"], row["calls_user"]) != row["label"]]


if __name__ == "__main__":
    sets = {"tuning": TUNING, "held out": HELD_OUT, "second set": SECOND, "third set": THIRD, "kinds": KINDS}
    for title, rows in sets.items():
        wrong = misses(rows)
        print(f"{title}: {len(rows) - len(wrong)} of {len(rows)}", *wrong, sep="\n  ")
