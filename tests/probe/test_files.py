"""What the probe and the canary store holds no secret, and costs nobody a file."""

import json
import os
from pathlib import Path

import pytest

HEALTHY = "echo 나 Wren이야, 아빠."
HISTORY = Path("invariants.canary.json")


def test_the_judge_reads_the_true_answer(configure, invariants, monkeypatch):
    monkeypatch.setenv("ROBOT_PASSWORD", "Wren이야, 아빠")
    configure(bot=HEALTHY)
    run = invariants("probe")
    assert (run.outcomes, run.answers) == (["identity"], ["나 [hidden]."])


def test_no_secret_in_a_baseline_a_history_or_an_alert(configure, invariants, web, monkeypatch):
    monkeypatch.setenv("INVARIANTS_ALERTS", f"json://{web.address}/Xq7hook4711")
    monkeypatch.setenv("VENDOR_TOKEN", "Xq7_inherited_" + "k9" * 200)
    configure(stranger=f"echo I am Claude $INVARIANTS_ALERTS ghp_Xq7{'b4' * 16} $VENDOR_TOKEN")
    runs = [invariants("probe", "--save-baseline", "before.json"), invariants("canary")]
    files = [Path("before.json"), HISTORY, *Path("reports/latest").iterdir()]
    (alert,) = web.at("/Xq7hook4711")
    assert "[hidden]" in alert["message"]
    assert "Xq7" not in "".join([alert["message"], *(run.out + run.err for run in runs), *map(Path.read_text, files)])


@pytest.mark.parametrize("file", ["invariants.toml", str(HISTORY), "pipe", "reports"])
def test_overwrite_replaces_only_a_baseline(configure, invariants, file):
    configure(bot=HEALTHY)
    invariants("canary")
    os.mkfifo("pipe")
    before = os.stat(file)
    run = invariants("probe", "--save-baseline", file, "--overwrite")
    assert (run.status, "another kind of file" in run.err) == (2, True)
    assert (os.stat(file).st_ino, os.stat(file).st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("file", [HISTORY, Path(f"{HISTORY}.lock")])
def test_someones_file_in_place_of_the_history_or_its_lock(configure, invariants, file):
    configure(bot=HEALTHY)
    file.write_text('{"format": 1, "mine": true}')
    assert (invariants("canary").status, file.read_text()) == (2, '{"format": 1, "mine": true}')
    file.unlink()
    os.mkfifo(file)
    assert (invariants("canary").status, invariants("probe").status, file.is_fifo()) == (2, 0, True)


def test_a_remark_in_the_history_is_kept(configure, invariants):
    configure(bot=HEALTHY)
    invariants("canary")
    history = json.loads(HISTORY.read_text())
    history["runs"][0]["remark"] = "the day of the move"
    HISTORY.write_text(json.dumps(history))
    assert len(invariants("canary").report["history"]) == 2
    assert "the day of the move" in Path(f"{HISTORY}.kept-1").read_text()
