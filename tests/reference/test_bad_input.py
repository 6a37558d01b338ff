import errno
import os
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from system_under_test import journal, store
from system_under_test.errors import Refusal


def everything(wren):
    return [wren.turns(), wren.journal(), wren.days(), wren.works(), wren.memories(), wren.signature()]


@pytest.fixture
def acknowledged(start, home, noon, monkeypatch):
    """The views of a home, now closed, that has an erased first day and a demoted memory."""
    monkeypatch.setattr(store, "BUSY_SECONDS", 0)
    wren = start()
    wren.chat("c1", "the first day", noon)
    (home / wren.work()["file"]).unlink()
    wren.work()
    wren.chat("c1", "the third day", noon + timedelta(days=2))
    wren.job("reconcile", "c1", noon)
    views = everything(wren)
    wren.stop()
    return views


def test_a_line_that_was_never_finished_is_dropped(acknowledged, start, home, noon):
    with (home / journal.FILE).open("ab") as file:
        file.write(b'{"event":"asked","turn":3,"mess')
    wren = start()
    assert everything(wren) == acknowledged
    wren.chat("c1", "and on", noon)
    assert wren.journal()[-1]["message"] == "and on"


def test_a_torn_line_that_was_acknowledged_is_refused(acknowledged, start, home):
    whole = (home / journal.FILE).read_bytes()
    (home / journal.FILE).write_bytes(whole[:-9])
    with pytest.raises(Refusal, match=r"journal\.jsonl is torn"):
        start()
    (home / journal.FILE).write_bytes(whole)
    assert everything(start()) == acknowledged


def test_a_damaged_line_is_located_and_left_as_it_is(acknowledged, start, home):
    damaged = (home / journal.FILE).read_bytes().replace(b'third day"', b"third day\xff")
    (home / journal.FILE).write_bytes(damaged)
    (home / store.FILE).unlink()
    with pytest.raises(Refusal, match=r"journal\.jsonl: the line at byte \d+ is damaged"):
        start()
    assert (home / journal.FILE).read_bytes() == damaged


def test_a_corrupt_database_is_refused_and_then_rebuilt(acknowledged, start, home):
    (home / store.FILE).write_bytes(b"garbage " * 1000)
    with pytest.raises(Refusal, match=r"companion\.db.*Delete it"):
        start()
    (home / store.FILE).unlink()
    assert everything(start()) == acknowledged


def test_a_locked_database_is_refused(acknowledged, start, home, noon):
    wren = start()
    with closing(sqlite3.connect(home / store.FILE)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Refusal, match="locked"):
            wren.chat("c1", "hello?", noon)
    assert everything(wren) == acknowledged


def test_a_disk_that_fills_in_mid_line_is_refused(acknowledged, start, noon, monkeypatch):
    wren, write = start(), os.write

    def write_half(descriptor, content):
        write(descriptor, content[: len(content) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_half)
        with pytest.raises(Refusal, match="No space left"):
            wren.chat("c1", "hello?", noon)
    assert everything(wren) == acknowledged


def test_a_full_database_is_refused(acknowledged, start, noon):
    wren = start()
    wren.home.store.db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(Refusal, match="Free some space"):
        wren.chat("c1", "long " * 5000, noon)
    assert everything(wren) == acknowledged


@pytest.mark.parametrize("model", ["main", "cradle-that-does-not-exist"])
def test_a_turn_is_on_disk_before_its_reply_or_its_refusal(start, home, noon, monkeypatch, model):
    wren, synced = start(), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    with suppress(Refusal):
        wren.chat("c1", "hello", noon, model=model)
    assert synced == [(home / journal.FILE).stat().st_size]


def test_a_journal_from_a_newer_release_is_refused(acknowledged, start, home):
    (home / journal.FILE).write_bytes((home / journal.FILE).read_bytes().replace(b'"format":1', b'"format":2'))
    (home / store.FILE).unlink()
    with pytest.raises(Refusal, match="newer release"):
        start()


def test_a_database_from_a_newer_release_is_refused(acknowledged, start, home):
    with closing(sqlite3.connect(home / store.FILE)) as other:
        other.execute("PRAGMA user_version = 2")
    with pytest.raises(Refusal, match="newer release"):
        start()
