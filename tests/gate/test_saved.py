"""The before side as a file."""

import json
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from invariants.gate import saved
from invariants.gate.aging import usable_place
from invariants.gate.snapshot import Entry

FORMAT_1 = Path(__file__).with_name("before-format-1.json")
RECOVERS = ["identity.recovers"]


def test_a_file_from_the_first_release_still_opens(build, gate):
    same = gate(FORMAT_1, build("new", "serves empty"), only=["identity.refuses"])
    assert (same.status, same.changes) == (0, {"identity.refuses": "already_broken"})
    assert same.entries["continuity.identity"]["compared"]
    assert f"saved at {json.loads(FORMAT_1.read_text())['at']}" in same.words
    assert gate(FORMAT_1, build("new", "forgets"), only=["continuity"]).status == 1


def test_it_serves_when_the_old_build_is_gone_and_is_never_overwritten_silently(build, gate):
    old, new = build("old", "knows its home"), build("new", "knows its home")
    assert gate(old, new, "--save-before", "kept", only=RECOVERS).status == 0
    kept = Path("kept").read_bytes()
    refused = gate(old, None, "--save-before", "kept")
    assert (refused.status, Path("kept").read_bytes()) == (2, kept)
    os.remove(old)
    assert gate("kept", new, only=RECOVERS).status == 0
    place = Path(saved.load(Path("kept")).lives[0].place)
    place.mkdir()
    try:
        assert "is in use or out of reach" in gate("kept", new, only=RECOVERS).words
    finally:
        place.rmdir()


def test_what_the_saved_side_never_ran_is_not_blamed_on_the_move(build, gate):
    old = build("old", "serves empty")
    gate(old, None, "--save-before", "old.json", only=["identity.boot"])
    result = gate("old.json", old, only=["identity.refuses"])
    assert result.status == 3
    assert "only a case that the saved side never ran shows it" in result.words


def test_a_build_that_does_not_work_is_not_saved(build, gate):
    assert gate(build("old", "dead"), None, "--save-before", "old.json", only=RECOVERS).status == 3
    assert not os.path.exists("old.json")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: text.replace('"at": "2', '"at": "1'), "its checksum does not match"),
        (lambda text: text[:-20] + text[-20:].swapcase(), "its checksum does not match"),
        (lambda text: text.replace('"format": 1', '"format": 99'), "comes from a newer release"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(build, gate, damage, cause):
    Path("old.json").write_text(damage(FORMAT_1.read_text()))
    result = gate("old.json", build("new"))
    assert (result.status, cause in result.error) == (2, True)


def test_a_home_in_it_cannot_reach_outside(build, gate):
    with pytest.raises(ValueError, match="not a path inside"):
        Entry(b"home/../../x", "file")
    with pytest.raises(ValueError, match="not a path inside"):
        Entry(b"home/x", "link", data=b"/etc")
    before = saved.load(FORMAT_1)
    through_a_link = [Entry(b"home", "link", data=b"other"), Entry(b"home/x", "file")]
    saved.save(Path("old.json"), replace(before, lives=[replace(before.lives[0], home=through_a_link)]), False)
    assert "a file out of place" in gate("old.json", build("new")).error
    assert usable_place(f"{Path.cwd()}/invariants-life-00") is None


def test_overwrite_replaces_only_a_saved_side(build, gate):
    old = build("old")
    config = Path(old).read_text()
    assert "another kind of file" in gate(old, None, "--save-before", old, "--overwrite").error
    assert Path(old).read_text() == config
    Path("old.json").write_text(FORMAT_1.read_text())
    assert gate(old, None, "--save-before", "old.json", "--overwrite", only=RECOVERS).status == 0
    assert Path("old.json").read_text() != FORMAT_1.read_text()
