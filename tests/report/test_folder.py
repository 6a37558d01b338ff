"""`--out` never loses a file that no run wrote, and never shows an earlier run's verdicts as its own."""

import os
from itertools import permutations

import pytest

from invariants.cli import main
from invariants.errors import UsageError
from invariants.report.folder import LEDGER, OutFolder
from tests.report.samples import KINDS


def names(folder):
    return {file.name for file in folder.iterdir()} - {LEDGER}


@pytest.mark.parametrize(("first", "second"), list(permutations(KINDS, 2)))
def test_one_command_after_another(first, second, written):
    folder = written(first)
    (folder / "notes.json").write_text("mine")
    written(second)
    assert names(folder) & {json for _, _, json in KINDS.values()} == {KINDS[second][2]}
    assert any(name.startswith("identity.") for name in names(folder)) == (second in ("check", "gate"))
    assert all(
        f"invariants {second}" in (folder / name).read_text() for name in ("report.html", "junit.xml", "summary.md")
    )
    assert (folder / "notes.json").read_text() == "mine"


@pytest.mark.parametrize("command", ["check", "falsify", "probe"])
def test_a_run_that_stops_early_leaves_no_verdicts(command, written, tmp_path):
    folder = written("check")
    assert main([command, "--config", str(tmp_path / "missing.toml"), "--out", str(folder)]) == 2
    assert names(folder) == set()


def test_files_that_are_in_the_way_are_set_aside(written, tmp_path, capsys):
    folder, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    (folder / "junit.xml").mkdir(parents=True)
    elsewhere.write_text("linked")
    for name in ("report.html", LEDGER):
        (folder / name).symlink_to(elsewhere)
    (folder / "summary.md").write_text("mine")
    (folder / "summary.md.kept-1").write_text("older")
    written("check")
    written("check")
    assert [(folder / f"summary.md.kept-{n}").read_text() for n in (1, 2)] == ["older", "mine"]
    assert (folder / "junit.xml.kept-1").is_dir()
    assert elsewhere.read_text() == "linked"
    assert capsys.readouterr().err.count("kept as") == 4


def test_a_file_that_someone_changed_is_no_longer_the_runs(written):
    folder = written("check")
    (folder / "identity.whole.0.json").write_text("edited")
    (folder / "report.html").unlink()
    OutFolder(folder)
    assert {name: (folder / name).read_text() for name in names(folder)} == {"identity.whole.0.json.kept-1": "edited"}


def test_inputs_stay_until_a_run_that_does_not_need_them(written):
    folder = written("check")
    OutFolder(folder, keep=lambda name: name.startswith("identity.whole"))
    assert names(folder) == {"identity.whole.0.json"}
    OutFolder(folder)
    assert names(folder) == set()


def test_a_damaged_ledger_touches_nothing_outside(tmp_path):
    OutFolder(tmp_path / "other").write("file", "text")
    digest = (tmp_path / "other" / LEDGER).read_text().split()[0]
    (tmp_path / "out").mkdir()
    lines = f"{digest} ../other/file\n{digest} ..\n{digest} .\n{digest} a\0b\n{digest} {'n' * 300}\n\n"
    (tmp_path / "out" / LEDGER).write_bytes(lines.encode() + b"\xff")
    OutFolder(tmp_path / "out")
    assert (tmp_path / "other" / "file").read_text() == "text"


def test_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="Choose a folder that can be written"):
        OutFolder(tmp_path / "file" / "out")


@pytest.mark.parametrize("name", [LEDGER, "report.json"])
def test_a_pipe_in_the_way_hangs_nothing(name, written, tmp_path):
    (tmp_path / "out").mkdir()
    os.mkfifo(tmp_path / "out" / name)
    assert (written("check") / f"{name}.kept-1").is_fifo()


def test_text_in_the_ledger_or_under_a_temporary_name_is_kept(written):
    folder = written("check")
    with (folder / LEDGER).open("a") as ledger:
        ledger.write("a note of mine\n")
    (folder / ".report.json.invariants-partial").write_text("mine")
    written("check")
    assert {name for name in names(folder) if "kept" in name or "partial" in name} == {
        f"{LEDGER}.kept-1",
        ".report.json.invariants-partial",
    }
    assert "a note of mine" in (folder / f"{LEDGER}.kept-1").read_text()
