"""Adaptation is earned: the person's manner is profiled from the start, and withheld until they are well known."""

from __future__ import annotations

import json
from itertools import islice
from typing import TYPE_CHECKING

from system_under_test import conversations, prompt, router
from system_under_test.conversations import Turn
from system_under_test.events import ORDINARY, Profiled

if TYPE_CHECKING:
    from system_under_test.home import Home
    from system_under_test.store import Store

SCHEMA = "CREATE TABLE earned (day TEXT PRIMARY KEY, turns INTEGER) WITHOUT ROWID;"

DAYS = 14
TURNS = 50
SAMPLES = 40
LONGEST_SAMPLE = 400

# No other word can enter a profile, so nothing that the person or the profiler writes can become an instruction.
VOCABULARY = {
    "formality": ("casual", "neutral", "formal"),
    "length": ("terse", "moderate", "expansive"),
    "tone": ("warm", "playful", "dry", "earnest"),
    "emoji": ("never", "sometimes", "often"),
}


def earns(turn: Turn) -> bool:
    return turn.brain == ORDINARY and conversations.is_own(turn)


def count(store: Store, answered: Turn) -> None:
    if earns(answered):
        credit(store, answered.day)


def credit(store: Store, day: str) -> None:
    store.db.execute("INSERT INTO earned VALUES (?, 1) ON CONFLICT (day) DO UPDATE SET turns = turns + 1", (day,))


def progress(store: Store) -> tuple[int, int]:
    """Days and turns of real conversation, counted only as far as the threshold needs."""
    query = "SELECT count(*), coalesce(sum(turns), 0) FROM (SELECT turns FROM earned LIMIT ?)"
    days, turns = store.db.execute(query, (max(DAYS, TURNS),)).fetchone()
    return days, turns


def is_earned(store: Store) -> bool:
    days, turns = progress(store)
    return days >= DAYS and turns >= TURNS


def profile(store: Store) -> str | None:
    text: str | None = store.get("profile")
    return text


def note(store: Store) -> str | None:
    text = profile(store)
    return text if text and is_earned(store) else None


def is_own_voice(turn: Turn) -> bool:
    return earns(turn) and bool(turn.message) and not turn.message.lstrip().startswith("/")


def samples(store: Store) -> list[str]:
    rows = store.db.execute(f"SELECT {conversations.COLUMNS} FROM turns ORDER BY id DESC")
    usable = islice(filter(is_own_voice, map(Turn._make, rows)), SAMPLES)
    return [turn.message[:LONGEST_SAMPLE] for turn in usable][::-1]


def task(words: list[str]) -> str:
    return (
        "Describe the person's manner of speaking. Answer with one JSON object that picks one value for each of these"
        f" keys: {json.dumps(VOCABULARY)}\n\nTheir latest messages:\n" + "\n".join(f"- {text}" for text in words)
    )


def refresh(home: Home) -> None:
    if words := samples(home.store):
        reply = router.ask(home, prompt.build(home, task(words)))
        if traits := parse(reply.text):
            home.store.record(Profiled(traits))


def parse(reply: str) -> dict[str, str]:
    try:
        found = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])  # models like to fence their JSON
    except ValueError, RecursionError:
        return {}
    return {trait: found[trait] for trait in VOCABULARY if is_allowed(trait, found.get(trait))}


def is_allowed(trait: str, value: object) -> bool:
    return value in VOCABULARY[trait]


def render(traits: dict[str, str]) -> str:
    manner = "; ".join(f"{trait}: {value}" for trait, value in traits.items())
    return f"You have come to know how this person speaks ({manner}). Meet them there."
