"""Lives across the move, and the migration itself."""

import os
import sys
import venv
from pathlib import Path

import pytest

CONTINUITY = ["continuity"]
MIGRATION = ["migration"]
SWAP = "cd ..; cp -r home new && cp home/SOUL.md new/NEW.md && mv home old && mv new home"


def test_commands_in_two_environments_are_compared_on_the_wire(build, gate):
    for name in ("one", "two"):
        venv.create(name, symlinks=True)
    old = build("old", python="one/bin/python")
    assert gate(old, build("new", python="two/bin/python"), only=CONTINUITY).changes == {}
    result = gate(old, build("new", "forgets", python="two/bin/python"), only=CONTINUITY)
    assert result.changes == {"continuity.conversations": "regressed"}
    assert "not compared continuity.weave it needs the `days` view" in result.words


def test_a_shorter_window_loses_nothing(build, gate):
    assert gate(build("old"), build("new", "short window"), only=CONTINUITY).status == 0


@pytest.mark.parametrize(
    ("change", "loss"), [("[-4:]", "has lost the person's message of turn 6 of 8"), ("[::-1]", "in another order")]
)
def test_a_history_that_the_migration_changes_is_named(build, gate, change, loss):
    Path("move.py").write_text(
        f"import json\nold = json.load(open('c1.json'))\njson.dump(old{change}, open('c1.json', 'w'))"
    )
    result = gate(build("old"), build("new"), "--migrate", "{python} -S move.py", only=CONTINUITY)
    assert (result.status, loss in result.words) == (1, True)


def test_the_home_keeps_its_path_and_finds_the_new_model_server(build, gate):
    Path("template/settings").mkdir(parents=True)
    Path("template/settings/url").write_text("{model_url}")
    same = build("same", "knows its home", "reads its settings", system='template = "template"')
    result = gate(same, same, only=CONTINUITY)
    assert (result.status, result.entries["continuity.conversations"]["compared"]) == (0, True)


def test_a_build_that_needs_a_migration_is_rejected_without_one(build, gate, snapshot):
    result = gate(build("old"), build("new", documents=["PERSONA.md"]), only=["continuity.identity"])
    assert result.status == 1
    assert result.out == snapshot


def test_the_clauses_watch_the_joined_trace(build, gate):
    old, new = build("old", jobs=["tidy"]), build("new", "bare tidy", jobs=["tidy"])
    assert gate(old, new, only=CONTINUITY).changes == {"identity.whole": "regressed"}
    assert gate(new, new, only=CONTINUITY).changes == {}


@pytest.mark.parametrize(
    ("script", "broken"),
    [
        ("cp SOUL.md draft && mv draft NEW.md && date +%s%N > log", set()),
        ("mv SOUL.md NEW.md", set()),
        (SWAP, None),
        ("cat SOUL.md > draft; mv draft NEW.md; rm -f SOUL.md", {"migration.repeatable"}),
        ("[ -e done ] || { mkdir lock && mv SOUL.md NEW.md && mv lock done; }", {"migration.resumes"}),
        ("head -3 SOUL.md > NEW.md; tail -n +4 SOUL.md >> NEW.md", {"migration.half-done"}),
    ],
)
def test_the_migration_is_repeated_and_killed_after_each_write(build, gate, script, broken):
    Path("move.sh").write_text(script)
    result = gate(build("old"), build("new", documents=["NEW.md"]), "--migrate", "sh move.sh", only=MIGRATION)
    if broken is None:  # it swaps the whole home, so for a while there is none
        assert result.entries["migration.half-done"]["after"]["verdict"] == "held"
    elif sys.platform == "linux":
        assert result.changes.keys() == broken
    else:
        assert result.changes.keys() <= broken


def test_a_migration_that_fails_is_rejected_with_its_output(build, gate):
    Path("move").write_text('#!/bin/sh\necho "no room in $1" >&2; exit 7')
    os.chmod("move", 0o755)
    result = gate(build("old"), build("new"), "--migrate", "./move {home}", only=MIGRATION)
    assert (result.status, result.changes) == (1, {"migration.runs": "regressed"})
    assert "it exited 7. Its last words: no room in {home}" in result.words


def test_so_is_one_that_hangs(build, gate):
    new = build("new", tables="[gate]\ntimeout = 0.3")
    result = gate(build("old"), new, "--migrate", "sh -c 'echo waiting; sleep 60'", only=MIGRATION)
    assert result.status == 1
    assert "did not end within 0.3 s (gate.timeout). Its last words: waiting" in result.words


def test_a_module_beside_the_user_is_found_and_their_files_are_left_alone(build, gate):
    Path("SOUL.md").write_text("mine")
    Path("move.py").write_text("import os, sys; os.rename(*sys.argv[1:])")
    new = build("new", documents=["NEW.md"])
    result = gate(build("old"), new, "--migrate", "{python} -S -m move SOUL.md NEW.md", only=CONTINUITY)
    assert (result.status, Path("SOUL.md").read_text()) == (0, "mine")
