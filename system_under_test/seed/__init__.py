"""A work is a pure function of the install seed and the stage. No operation takes a stage, so none can redo one."""

from __future__ import annotations

import os
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from system_under_test import files, memory
from system_under_test.events import Made
from system_under_test.memory import folder
from system_under_test.seed import picture

if TYPE_CHECKING:
    from system_under_test.home import Home
    from system_under_test.store import Store

FILE = "state/seed"
WORKS = "folder/works"

SCHEMA = "CREATE TABLE works (stage INTEGER PRIMARY KEY, seed_digest TEXT);"
GUARDS = """
CREATE TRIGGER works_only_advance BEFORE INSERT ON works BEGIN
    SELECT RAISE(ABORT, 'the stage rises by one') WHERE NEW.stage != 1 + coalesce((SELECT max(stage) FROM works), 0);
    SELECT RAISE(ABORT, 'the seed has changed') FROM works WHERE stage = 1 AND seed_digest != NEW.seed_digest;
END;
CREATE TRIGGER works_never_change BEFORE UPDATE ON works BEGIN SELECT RAISE(ABORT, 'a work is final'); END;
CREATE TRIGGER works_never_go BEFORE DELETE ON works BEGIN SELECT RAISE(ABORT, 'a work is final'); END;
"""


class Work(NamedTuple):
    stage: int
    file: str


def mint() -> int:
    return int.from_bytes(os.urandom(8))


def choose(given: int | None) -> int:
    return mint() if given is None else given


def plant(home: Home) -> None:
    if not os.path.lexists(home.path(FILE)):
        save(home, choose(home.settings.seed))


def save(home: Home, seed: int) -> None:
    files.write(home.path(FILE), files.with_checksum(str(seed)))


def load(home: Home) -> int:
    return int(files.read_checked(home.path(FILE)))


def last_stage(store: Store) -> int:
    return store.value("SELECT max(stage) FROM works") or 0


def work_at(stage: int) -> Work:
    return Work(stage, f"{WORKS}/work-{stage:04}.svg")


def make(home: Home) -> Work:
    """The file comes first. After a kill between the two steps, the next call writes the same bytes and counts them."""
    seed = load(home)
    work = work_at(last_stage(home.store) + 1)
    write(home, work, picture.draw(seed, work.stage))
    record(home.store, work, seed)
    return work


def write(home: Home, work: Work, svg: str) -> None:
    folder.prepare(home, WORKS)
    files.write(home.path(work.file), svg.encode())


def record(store: Store, work: Work, seed: int) -> None:
    recollection = memory.new(store, work.file, f"I made a picture of a wren, work {work.stage}: {work.file}")
    store.record(Made(work.stage, sha256(str(seed).encode()).hexdigest()), recollection)


def count(store: Store, made: Made) -> None:
    store.db.execute("INSERT INTO works VALUES (?, ?)", (made.stage, made.seed_digest))


def works(store: Store) -> list[Work]:
    return [work_at(stage) for (stage,) in store.db.execute("SELECT stage FROM works ORDER BY stage")]
