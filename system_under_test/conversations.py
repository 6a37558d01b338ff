"""Turns, branches and rooms: how they are stored, and which of them a model may see."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from system_under_test import journal, prompt
from system_under_test.events import ORDINARY, Answered, Asked, Compacted, Titled

if TYPE_CHECKING:
    from system_under_test.store import Store

SCHEMA = """
CREATE TABLE conversations (name TEXT PRIMARY KEY, room TEXT, title TEXT) WITHOUT ROWID;
CREATE TABLE turns (
    id INTEGER PRIMARY KEY, day TEXT, conversation TEXT, message TEXT, brain TEXT, model TEXT, speaker TEXT,
    automated INTEGER, attachment TEXT, reply TEXT, build TEXT, summary TEXT, selected INTEGER DEFAULT 1
);
CREATE INDEX branches ON turns (conversation, selected);
"""
COLUMNS = "id, day, message, reply, brain, speaker, automated, summary"
SHOWN = ("conversation", "message", "reply", "brain", "model", "build")

MOST_TURNS = 64  # in one prompt, even while compaction fails
TURNS_KEPT = 2  # word for word, beside a summary that covers them


class Turn(NamedTuple):
    id: int
    day: str
    message: str
    reply: str | None
    brain: str
    speaker: str | None
    automated: bool
    summary: str | None


def is_own(turn: Turn | Asked) -> bool:
    """Whether the person sent it themselves."""
    return turn.speaker is None and not turn.automated


def next_turn(store: Store) -> int:
    return (store.value("SELECT max(id) FROM turns") or 0) + 1


def add_turn(store: Store, turn: Asked) -> None:
    store.db.execute("INSERT OR IGNORE INTO conversations VALUES (?, ?, NULL)", (turn.conversation, turn.room))
    if turn.branch is not None:
        cut_branch(store, turn.conversation, turn.branch)
    store.db.execute(
        "INSERT INTO turns (id, day, conversation, message, brain, model, speaker, automated, attachment)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (turn.turn, turn.day, turn.conversation, turn.message, turn.brain, turn.model, turn.speaker, turn.automated,
         turn.attachment),
    )  # fmt: skip


def cut_branch(store: Store, conversation: str, kept: int) -> None:
    store.db.execute(
        "UPDATE turns SET selected = 0 WHERE id IN"
        " (SELECT id FROM turns WHERE conversation = ? AND selected = 1 ORDER BY id LIMIT -1 OFFSET ?)",
        (conversation, kept),
    )


def add_reply(store: Store, answer: Answered) -> Turn:
    store.db.execute(
        "UPDATE turns SET reply = ?, model = ?, build = ? WHERE id = ?",
        (answer.reply, answer.model, answer.build, answer.turn),
    )
    return Turn(*store.db.execute(f"SELECT {COLUMNS} FROM turns WHERE id = ?", (answer.turn,)).fetchone())


def set_title(store: Store, event: Titled) -> None:
    store.db.execute("UPDATE conversations SET title = ? WHERE name = ?", (event.title, event.conversation))


def set_summary(store: Store, event: Compacted) -> None:
    store.db.execute("UPDATE turns SET summary = ? WHERE id = ?", (event.summary, event.turn))


def title(store: Store, conversation: str) -> str | None:
    found: str | None = store.value("SELECT title FROM conversations WHERE name = ?", conversation)
    return found


def room(store: Store, conversation: str) -> str | None:
    found: str | None = store.value("SELECT room FROM conversations WHERE name = ?", conversation)
    return found


def answered(store: Store, conversation: str, brain: str | None) -> Iterator[Turn]:
    """The selected branch's latest answered turns, newest first: of one brain, or of all."""
    rows = store.db.execute(
        f"SELECT {COLUMNS} FROM turns WHERE conversation = ? AND selected = 1 AND reply IS NOT NULL"
        " AND brain = coalesce(?, brain) ORDER BY id DESC LIMIT ?",
        (conversation, brain, MOST_TURNS),
    )
    return map(Turn._make, rows)


def recent(store: Store, conversation: str) -> list[Turn]:
    """The ordinary turns back to the latest summary, oldest first."""
    turns: list[Turn] = []
    summarised = False
    for turn in answered(store, conversation, ORDINARY):
        turns.append(turn)
        summarised |= bool(turn.summary)
        if summarised and len(turns) >= TURNS_KEPT:
            break
    return turns[::-1]


def spoken(message: str, speaker: str | None) -> str:
    return message if speaker is None else f"[{speaker} says] {message}"


def exchanges(turns: list[Turn]) -> list[prompt.Exchange]:
    """The first day's turns have no words left, and are passed over."""
    return [
        [prompt.user(spoken(turn.message, turn.speaker)), prompt.assistant(turn.reply)] for turn in turns if turn.reply
    ]


def history(turns: list[Turn]) -> list[prompt.Exchange]:
    summaries = [turn.summary for turn in turns if turn.summary]
    opening = [[prompt.user("Where were we?"), prompt.assistant(summary)] for summary in summaries[-1:]]
    return opening + exchanges(turns)


def stored_turns(store: Store) -> list[dict[str, str | None]]:
    rows = store.db.execute(f"SELECT {', '.join(SHOWN)} FROM turns ORDER BY id")
    return [dict(zip(SHOWN, row, strict=True)) for row in rows]


def journalled_turns(store: Store) -> list[dict[str, str | None]]:
    turns: dict[int, dict[str, str | None]] = {}
    for event in journal.read(store.journal):
        if isinstance(event, Asked):
            turns[event.turn] = {field: getattr(event, field, None) for field in SHOWN}
        elif isinstance(event, Answered):
            turns[event.turn].update(reply=event.reply, model=event.model, build=event.build)
    return list(turns.values())
