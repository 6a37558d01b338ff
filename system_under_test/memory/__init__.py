"""Demote, do not delete: a memory outlives its file, and its pointer does not."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from system_under_test import journal
from system_under_test.events import Demoted, Remembered
from system_under_test.memory import folder, index

if TYPE_CHECKING:
    from system_under_test.home import Home
    from system_under_test.store import Store

# `line` is where the journal holds the pointer, until that line is struck out.
SCHEMA = "CREATE TABLE memories (id INTEGER PRIMARY KEY, text TEXT, file TEXT, line INTEGER);" + index.SCHEMA

IN_PLACE_OF_POINTER = "[out of reach]"
LONGEST_IN_PROMPT = 600


class Memory(NamedTuple):
    id: str
    text: str
    file: str | None
    demoted: bool


def select(store: Store, condition: str = "1", *arguments: object) -> list[Memory]:
    rows = store.db.execute(f"SELECT id, text, file FROM memories WHERE {condition} ORDER BY id", arguments)
    return [Memory(str(number), text, file, file is None) for number, text, file in rows]


def new(store: Store, file: str, text: str) -> Remembered:
    return Remembered((store.value("SELECT max(id) FROM memories") or 0) + 1, text, file)


def remember(home: Home, file: str, text: str) -> None:
    file = folder.locate(home, file)
    folder.mark_subfolders(home, file)
    home.store.record(new(home.store, file, text))


def add(store: Store, event: Remembered, line: int) -> None:
    store.db.execute("INSERT INTO memories VALUES (?, ?, ?, ?)", (event.memory, event.text, event.file, line))
    index.add(store, event.memory, event.text)


def without_pointer(text: str, file: str) -> str:
    """Remove the file's name, with whatever part of its path stands before it."""
    parts = file.split("/")
    endings = "|".join(re.escape("/".join(parts[start:])) for start in range(len(parts)))
    pointer = rf"(?<![a-z0-9])(?:[\w.~/-]{{0,1024}}/)?(?:{endings})(?![a-z0-9])"
    return re.sub(pointer, IN_PLACE_OF_POINTER, text, flags=re.IGNORECASE)


def lost(home: Home) -> list[tuple[int, str, str]]:
    if not folder.is_mounted(home):
        return []
    rows = home.store.db.execute("SELECT id, text, file FROM memories WHERE file IS NOT NULL")
    return [(number, text, file) for number, text, file in rows if folder.is_gone(home.path(file))]


def reconcile(home: Home) -> int:
    demotions = [Demoted(number, without_pointer(text, file)) for number, text, file in lost(home)]
    if demotions:
        home.store.record(*demotions)
    purge(home.store)
    return len(demotions)


def drop_pointer(store: Store, event: Demoted) -> None:
    index.remove(store, event.memory, store.value("SELECT text FROM memories WHERE id = ?", event.memory) or "")
    store.db.execute(
        "INSERT INTO memories (id, text) VALUES (?, ?)"
        " ON CONFLICT (id) DO UPDATE SET text = excluded.text, file = NULL",
        (event.memory, event.text),
    )
    index.add(store, event.memory, event.text)


def purge(store: Store) -> None:
    """Destroy the bytes of dropped pointers, also those that a killed reconciliation left."""
    pending = "file IS NULL AND line IS NOT NULL"
    if lines := [line for (line,) in store.db.execute(f"SELECT line FROM memories WHERE {pending}")]:
        store.sync()  # the lines that take their place
        journal.strike(store.journal, lines)
        store.scrub()
        store.db.execute(f"UPDATE memories SET line = NULL WHERE {pending}")


def as_offered(home: Home, memory: Memory) -> Memory:
    """A file is offered only if it is there right now."""
    if memory.file is None or folder.is_present(home.path(memory.file)):
        return memory
    return memory._replace(text=without_pointer(memory.text, memory.file), file=None)


def recall(home: Home, query: str) -> list[Memory]:
    found = (memory for number in index.search(home.store, query) for memory in select(home.store, "id = ?", number))
    return [as_offered(home, memory) for memory in found]


def describe(memory: Memory) -> str:
    whereabouts = f"in {memory.file}" if memory.file else "a recollection only; you cannot open or show it"
    return f"- {memory.text[:LONGEST_IN_PROMPT]} ({whereabouts})"


def note(home: Home, message: str) -> str | None:
    memories = recall(home, message)
    return "\n".join(["You remember:", *map(describe, memories)]) if memories else None
