"""The journal and the SQLite database that is derived from it, kept in step."""

import os
import sqlite3
from typing import Any

from system_under_test import files, journal, projection
from system_under_test.errors import Refusal
from system_under_test.events import Event

FILE = "state/companion.db"
FORMAT = 1
BUSY_SECONDS = 1.0

SCHEMA = "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
# The journal is what is durable, so a commit need not wait for the disk.
PRAGMAS = """
PRAGMA synchronous = NORMAL; PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;
PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
"""


def connect(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        prepare(db)
    except BaseException:
        db.close()
        raise
    return db


def prepare(db: sqlite3.Connection) -> None:
    db.executescript(PRAGMAS)
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise Refusal(f"{FILE}: format {found} comes from a newer release. Upgrade.")
    if not found:
        db.executescript(f"BEGIN; {SCHEMA} {projection.schema()} PRAGMA user_version = {FORMAT}; COMMIT;")


class Store:
    """Use it only inside `Home.transaction`."""

    def __init__(self, root: str) -> None:
        self.journal = f"{root}/{journal.FILE}"
        self.db = connect(f"{root}/{FILE}")
        self.position = 0  # how much of the journal the database has taken in
        self.synced = 0  # how much of that is known to be on disk

    def begin(self) -> None:
        self.db.execute("BEGIN")
        self.position = self.synced = self.get("position") or 0
        size = os.path.getsize(self.journal)
        if size < self.position:
            raise Refusal(
                f"{journal.FILE} is torn: it ends at byte {size} of {self.position}. Restore it from a backup."
            )
        if size > self.position:
            self.catch_up(size)

    def catch_up(self, size: int) -> None:
        """Take in what reached the journal before a kill or a refusal, and drop a line that was never finished."""
        for offset, line in journal.lines(self.journal, self.position):
            if not journal.is_struck(line):
                projection.apply(self, journal.decode(line, offset), offset)
            self.position += len(line)
        self.set("position", self.position)
        if size > self.position:
            os.truncate(self.journal, self.position)

    def record(self, *events: Event) -> None:
        """The database goes first, uncommitted, so that an event which it rejects never reaches the journal."""
        lines = [journal.encode(event) for event in events]
        for event, line in zip(events, lines, strict=True):
            projection.apply(self, event, self.position)
            self.position += len(line)
        self.set("position", self.position)
        journal.append(self.journal, b"".join(lines))

    def sync(self) -> None:
        """An appended line survives a kill at once, and a power cut from here on. Call it before acknowledging."""
        if self.synced < self.position:
            files.sync(self.journal)
            self.synced = self.position

    def scrub(self, vacuum: bool = False) -> None:
        """Leave no erased text in the write-ahead log, nor, with `vacuum`, in the slack of any page."""
        self.db.commit()
        if vacuum:
            self.db.execute("VACUUM")
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise sqlite3.OperationalError("database is locked")
        self.db.execute("BEGIN")

    def value(self, query: str, *arguments: object) -> Any:
        row = self.db.execute(query, arguments).fetchone()
        return row[0] if row else None

    def get(self, fact: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", fact)

    def set(self, fact: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (fact, value))
