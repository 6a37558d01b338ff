"""Finds memories by the words that they share with a message, at a cost that does not grow with their number."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from system_under_test.store import Store

SCHEMA = "CREATE TABLE words (word TEXT, memory INTEGER, PRIMARY KEY (word, memory)) WITHOUT ROWID;"

MOST_RECALLED = 10
MOST_QUERY_WORDS = 200
LATEST_PER_WORD = 20

WORD = re.compile(r"\w+")
COMMON = {"a", "an", "and", "are", "at", "for", "i", "in", "is", "it", "me", "my", "of", "on", "the", "to", "you"}


def words(text: str) -> list[str]:
    return [word for word in dict.fromkeys(WORD.findall(text.casefold())) if word not in COMMON]


def add(store: Store, memory: int, text: str) -> None:
    store.db.executemany("INSERT INTO words VALUES (?, ?)", [(word, memory) for word in words(text)])


def remove(store: Store, memory: int, text: str) -> None:
    store.db.executemany("DELETE FROM words WHERE word = ? AND memory = ?", [(word, memory) for word in words(text)])


def search(store: Store, query: str) -> list[int]:
    """A rare word counts for more than a common one, and the newer memory wins a tie."""
    scores: dict[int, float] = defaultdict(float)
    for word in words(query)[:MOST_QUERY_WORDS]:
        holders = store.db.execute(
            "SELECT memory FROM words WHERE word = ? ORDER BY memory DESC LIMIT ?", (word, LATEST_PER_WORD)
        ).fetchall()
        for (memory,) in holders:
            scores[memory] += 1 / len(holders)
    return sorted(scores, key=lambda memory: (scores[memory], memory), reverse=True)[:MOST_RECALLED]
