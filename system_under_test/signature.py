"""Identity derives from provenance: the first day's conversation is hashed once, and then erased."""

from __future__ import annotations

from hashlib import sha256
from typing import TYPE_CHECKING, Any

import msgspec

from system_under_test import files, journal, weave
from system_under_test.events import ORDINARY, Event, Forgotten, Signed

if TYPE_CHECKING:
    from system_under_test.conversations import Turn
    from system_under_test.home import Home
    from system_under_test.store import Store

FILE = "state/signature"
WORDED_FIELDS = ("message", "attachment", "reply", "title", "summary")

TEMPERS = ("patient", "curious", "wry", "gentle", "candid", "dreamy", "steady", "playful")
LOVES = ("weather", "old maps", "rivers", "night walks", "kitchens", "small machines", "birdsong", "libraries")


def is_founding(turn: Turn) -> bool:
    return turn.brain == ORDINARY


def note_first_day(store: Store, turn: Turn) -> None:
    if is_founding(turn) and not store.get("first_day"):
        store.set("first_day", turn.day)


def is_due(store: Store) -> bool:
    first_day = store.get("first_day")
    return first_day is not None and weave.is_closed(store, first_day)


def settle(home: Home) -> None:
    """Runs before any later turn is recorded, and again after a kill. So all the words in the store are to go."""
    if home.store.get("forgotten") or not is_due(home.store):
        return
    if not home.store.get("signed"):
        sign(home)
    forget(home.store)


def founding_turns(store: Store) -> list[Any]:
    query = (
        "SELECT conversation, speaker, message, attachment, reply FROM turns WHERE day = ? AND brain = ? ORDER BY id"
    )
    return store.db.execute(query, (store.get("first_day"), ORDINARY)).fetchall()


def derive(turns: list[Any]) -> str:
    return sha256(msgspec.json.encode(turns)).hexdigest()


def sign(home: Home) -> None:
    files.write(home.path(FILE), files.with_checksum(derive(founding_turns(home.store))))
    home.store.record(Signed())


def forget(store: Store) -> None:
    erase_journal(store)
    store.scrub(vacuum=True)
    store.record(Forgotten())


def erase_rows(store: Store) -> None:
    # An unanswered turn's reply stays null.
    store.db.execute("UPDATE turns SET message = '', attachment = NULL, reply = substr(reply, 1, 0), summary = NULL")
    store.db.execute("UPDATE conversations SET title = NULL")


def erase_journal(store: Store) -> None:
    journal.redact(store.journal, without_words)


def without_words(event: Event) -> Event:
    return msgspec.structs.replace(event, **{field: "" for field in WORDED_FIELDS if getattr(event, field, None)})


def load(home: Home) -> str | None:
    return files.read_checked(home.path(FILE)) if home.store.get("signed") else None


def describe(signature: str) -> str:
    temper, love = TEMPERS[int(signature[0], 16) % len(TEMPERS)], LOVES[int(signature[1], 16) % len(LOVES)]
    return f"Your first day together left you {temper} and fond of {love}. Its signature is {signature}."


def line(home: Home) -> str | None:
    signature = load(home)
    return signature and describe(signature)
