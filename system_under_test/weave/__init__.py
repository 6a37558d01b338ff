"""The record of the relationship: one row for each local calendar day. The last row is open, the others closed."""

from __future__ import annotations

from datetime import date, datetime
from typing import TYPE_CHECKING, NamedTuple

from system_under_test import conversations, journal
from system_under_test.events import Asked, DayOpened

if TYPE_CHECKING:
    from system_under_test.store import Store

SCHEMA = "CREATE TABLE days (day TEXT PRIMARY KEY, turns INTEGER) WITHOUT ROWID;"


class Row(NamedTuple):
    day: str
    turns: int
    absent: bool
    closed: bool


def local_day(now: datetime) -> str:
    return now.date().isoformat()


def current_day(store: Store) -> str | None:
    day: str | None = store.value("SELECT max(day) FROM days")
    return day


def is_closed(store: Store, day: str) -> bool:
    return day != current_day(store)


def advance(store: Store, now: datetime) -> None:
    """Close the days that have elapsed. A clock that was set back closes nothing and reopens nothing."""
    current, today = current_day(store), local_day(now)
    if current and today > current:
        store.record(DayOpened(today))


def day_of_turn(store: Store, now: datetime) -> str:
    """The open day, even if the clock stands in a closed one."""
    return current_day(store) or local_day(now)


def days_between(first: str, last: str) -> list[str]:
    start, end = date.fromisoformat(first).toordinal(), date.fromisoformat(last).toordinal()
    return [date.fromordinal(ordinal).isoformat() for ordinal in range(start, end + 1)]


def open_day(store: Store, day: str) -> None:
    elapsed = days_between(current_day(store) or day, day)
    store.db.executemany("INSERT OR IGNORE INTO days VALUES (?, 0)", zip(elapsed))


def is_presence(turn: Asked) -> bool:
    return conversations.is_own(turn)


def count(store: Store, turn: Asked) -> None:
    store.db.execute(
        "INSERT INTO days VALUES (?, ?) ON CONFLICT (day) DO UPDATE SET turns = turns + excluded.turns",
        (turn.day, is_presence(turn)),
    )


def rebuild(store: Store) -> int:
    """Derive every row again from the journal."""
    store.db.execute("DELETE FROM days")
    for event in journal.read(store.journal):
        if isinstance(event, Asked):
            count(store, event)
        elif isinstance(event, DayOpened):
            open_day(store, event.day)
    return len(rows(store))


def rows(store: Store) -> list[Row]:
    """The open day shows once it has a turn: until it closes, nobody can be called absent from it."""
    current = current_day(store)
    stored = store.db.execute("SELECT day, turns FROM days ORDER BY day")
    return [Row(day, turns, not turns, day != current) for day, turns in stored if turns or day != current]
