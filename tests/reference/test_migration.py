import os
from itertools import count

import pytest

from system_under_test.identity import STOP_ORDER, migration


class Killed(BaseException):
    pass


def tree(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def migrate_until(writes, wren, monkeypatch):
    """Whether it finished before it was killed, at its next write after that many."""
    made = count()

    def mortal(call):
        def write(*arguments):
            if next(made) == writes:
                raise Killed
            return call(*arguments)

        return write

    with monkeypatch.context() as patch:
        for name in "fsync", "replace", "rename":
            patch.setattr(os, name, mortal(getattr(os, name)))
        try:
            migration.migrate(wren.home)
        except Killed:
            return False
    return True


def test_a_life_goes_on_in_the_vault(start, companion, home, noon):
    old = start(layout="files")
    old.chat("c1", "hello", noon)
    bundle, turns = old.boot("agent"), old.turns()
    assert companion("migrate")[0] == 0
    new = start()
    assert (new.boot("agent"), new.turns()) == (bundle, turns)
    assert not (home / "identity").exists()


def test_a_second_run_changes_nothing(start, companion, home):
    start(layout="files")
    companion("migrate")
    before = tree(home)
    assert companion("migrate") == (0, "The identity is in the vault already.\n", "")
    assert tree(home) == before


def test_killed_at_any_write_it_is_whole_or_refused_and_can_be_run_again(start, tmp_path, monkeypatch):
    unbroken = start(tmp_path / "unbroken", "files")
    bundle = unbroken.boot("agent")
    migration.migrate(unbroken.home)
    for writes in count():
        root = tmp_path / str(writes)
        old = start(root, "files")
        if migrate_until(writes, old, monkeypatch):
            break
        assert old.boot("agent") == bundle
        half_done = start(root).boot("agent")
        assert half_done == bundle or half_done.endswith(STOP_ORDER)
        migration.migrate(old.home)
        assert tree(root / "vault") == tree(tmp_path / "unbroken/vault")
    assert writes > 10


def test_a_document_that_was_moved_by_hand_is_taken_as_it_is(start, companion, home):
    bundle = start(layout="files").boot("agent")
    os.renames(home / "identity/SHARED.md", home / "vault/documents/SHARED.md")
    companion("migrate")
    assert start().boot("agent") == bundle


@pytest.mark.parametrize("content", [b"", b"# Persona\n<!-- to do -->\n", b"\x93hello"])
def test_a_broken_document_stops_it_before_anything_is_written(start, companion, home, content):
    start(layout="files")
    (home / "identity/PERSONA.md").write_bytes(content)
    before = tree(home)
    status, _, err = companion("migrate")
    assert status == 1 and "PERSONA.md" in err
    assert tree(home) == before
