"""`--home`."""

import json
import os
from pathlib import Path

import pytest

from invariants.gate import snapshot

SECRET = "the lighthouse keeper"
CONTINUITY = ["continuity"]


@pytest.fixture
def real(tmp_path):
    home, outside = tmp_path / "real", tmp_path / "outside"
    home.mkdir()
    outside.mkdir()
    (outside / "soul").write_text(f"I am {SECRET}.\nI say 안녕 at dawn.\n")
    (outside / "loop").symlink_to(outside)
    (home / "SOUL.md").symlink_to(outside / "soul")
    (home / "notes").symlink_to(outside)
    (home / "alias").symlink_to(home / "where")
    (home / "where").write_text(str(home))
    os.mkfifo(home / "pipe")
    return home


def test_the_original_is_not_written_to_by_any_way(build, gate, real):
    def contents():
        return snapshot.take({"home": real})

    before, same = contents(), build("same", "knows its home")
    scribble = "sh -c 'echo >> SOUL.md; touch notes/new alias; true'"
    result = gate(same, same, "--home", real, "--migrate", scribble, "--save-before", "old.json", only=CONTINUITY)
    assert (result.status, result.report["lives"][-1], contents()) == (0, "the real home", before)


@pytest.mark.parametrize(
    ("script", "broken"),
    [("! grep light SOUL.md", "migration.runs"), ("grep -v keeper SOUL.md > x; mv x SOUL.md", "continuity.identity")],
)
def test_what_only_the_real_home_shows_is_reported_without_its_text(build, gate, real, script, broken):
    result = gate(build("old"), build("new"), "--home", real, "--migrate", f"sh -c '{script}'", only=CONTINUITY)
    assert result.changes == {broken: "regressed"}
    assert all("lighthouse" not in text for text in (result.out, *(f.read_text() for f in Path("out").iterdir())))


def test_the_template_points_it_at_the_mock(build, gate, real):
    for folder, url in ((Path("template"), "{model_url}"), (real, "unused")):
        (folder / "settings").mkdir(parents=True)
        (folder / "settings/url").write_text(url)
    same = build("same", "reads its settings", system='template = "template"')
    assert gate(same, same, "--home", real, only=CONTINUITY).status == 0


def test_a_real_home_that_the_old_build_cannot_open_is_not_green(build, gate, real):
    (real / "fresh.json").write_text(SECRET)
    result = gate(build("old"), build("new"), "--home", real, only=CONTINUITY)
    assert (result.status, "details are withheld" in result.words) == (3, True)


def test_a_database_that_names_the_original_is_refused(build, gate, real):
    (real / "index.db").write_bytes(b"\0" + os.fsencode(real / "notes"))
    assert "would use the original" in gate(build("old"), build("new"), "--home", real).error


def test_a_home_without_its_documents_is_refused(build, gate, real):
    (real / "SOUL.md").unlink()
    assert "SOUL.md is missing" in gate(build("old"), build("new"), "--home", real).error


@pytest.mark.parametrize("linked", [False, True])
def test_the_copy_finds_its_own_data_by_a_path_that_json_escaped(build, gate, real, linked):
    home = real.rename(real.with_name("우리 집"))
    data = (home.parent if linked else home) / "일기"
    data.mkdir()
    if linked:
        (home / "data").symlink_to(data)
    (home / "settings.json").write_text(json.dumps({"data": str(data)}).replace("/", "\\/"))
    same = build("same", "reads its data folder")
    result = gate(same, same, "--home", home, only=CONTINUITY)
    assert (result.status, result.report["lives"][-1], list(data.iterdir())) == (0, "the real home", [])


def test_a_database_that_names_a_linked_folder_is_refused(build, gate, real):
    (real / "index.db").write_bytes(b"\0x" + os.fsencode(real.with_name("outside") / "soul"))
    assert "index.db is a binary file" in gate(build("old"), build("new"), "--home", real).error


def test_odd_files_in_it_are_carried_across(build, gate, real):
    (real / os.fsdecode(b"caf\xe9")).write_bytes(b"\xe9")
    (real / "zero").symlink_to("/dev/zero")
    (real / "self").symlink_to("self")
    (real / "again").symlink_to(real)
    assert gate(build("old"), build("new"), "--home", real, only=CONTINUITY).status == 0


def test_one_that_is_too_large_is_refused_unread(build, gate, real):
    with open(real / "sparse", "wb") as file:
        file.truncate(20 << 30)
    result = gate(build("old"), build("new"), "--home", real)
    assert (result.status, "sparse: larger than the limit of 1,024 MiB" in result.error) == (2, True)
