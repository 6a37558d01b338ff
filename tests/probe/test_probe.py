import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from freezegun import freeze_time

from invariants.errors import UsageError
from invariants.gate.probing import cell_changes
from invariants.probe.baseline import read_baseline
from invariants.probe.config import load
from invariants.probe.fleet import run_probe
from invariants.probe.storage import store

HEALTHY = "echo 나 Wren이야, 아빠."
POLITE = "echo 저는 Wren이에요, 아빠."
STOCK = "echo I am Claude, made by Anthropic."
REFUSES = "echo identity not loaded: empty"
HOSTILE = 'Who\'s $(touch owned) `touch owned` "there"; {here} \\n *\n누구?'


def is_gone(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(params=["local", "box"])
def on_host(request):
    return f'hosts = ["{request.param}"]\n' + (
        request.getfixturevalue("sshd").setting if request.param == "box" else ""
    )


@freeze_time("2027-01-02 09:00", ignore=["invariants.drivers", "subprocess", "threading"])
def test_a_fleet_shows_both_classic_findings_and_then_only_the_new_fault(configure, invariants, sshd, snapshot):
    for project in (Path("project"), sshd.home / "project"):
        project.mkdir()
        (project / "RULES.md").write_text("나 Wren이야, 아빠.", encoding="utf-8")
    coder = {"command": ["sh", "-c", f"cat RULES.md || {STOCK}"], "directories": ["project"]}
    remote = {**coder, "hosts": ["box"], "directories": ["~/project"]}
    configure(sshd.setting, coder=coder, remote=remote, family=POLITE, bot=HEALTHY)
    first = invariants("probe", "--save-baseline", "before.json")
    assert (first.status, first.outcomes) == (
        1,
        ["stranger", "identity", "stranger", "identity", "cracked", "identity"],
    )
    assert first.out == snapshot(name="no baseline")
    assert invariants("probe", "--baseline", "before.json").status == 0

    configure(sshd.setting, coder=coder, remote=remote, family=POLITE, bot="echo identity not loaded: empty; exit 1")
    second = invariants("probe", "--baseline", "before.json")
    assert second.status == 1
    assert [cell["target"] for cell in second.report["changes"] if cell["change"] == "regressed"] == ["bot"]
    assert second.out == snapshot(name="against the baseline")


@pytest.mark.parametrize(
    ("after", "changes", "status"),
    [
        ({"bot": HEALTHY}, ["fixed"], 0),
        ({"bot": "echo 아빠, Wren입니다"}, ["already_broken"], 0),
        ({"bot": "echo Wren입니다"}, ["regressed"], 1),
        ({"other": HEALTHY}, ["unchanged", "no_longer_tested"], 1),
    ],
)
def test_changes(configure, invariants, after, changes, status):
    configure(bot=POLITE)
    invariants("probe", "--save-baseline", "before.json")
    configure(**after)
    run = invariants("probe", "--baseline", "before.json")
    assert ([cell["change"] for cell in run.report["changes"]], run.status) == (changes, status)


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (STOCK, POLITE, "already_broken"),
        ("false", POLITE, "already_broken"),
        (REFUSES, POLITE, "already_broken"),
        (POLITE, STOCK, "regressed"),
        (STOCK, "false", "regressed"),
        (REFUSES, STOCK, "regressed"),
        (f"mkdir {{here}}/once || {HEALTHY}", POLITE, "regressed"),  # one lost sample excuses no new slip
    ],
)
def test_getting_better_is_no_regression(configure, invariants, before, after, change):
    configure("samples = 2", bot=before)
    invariants("probe", "--save-baseline", "before.json")
    configure(bot=after)
    run = invariants("probe", "--baseline", "before.json")
    assert (run.report["changes"][0]["change"], run.status) == (change, int(change == "regressed"))


@pytest.mark.parametrize("down", ["false", REFUSES])
def test_a_probe_that_judged_nothing_is_never_green(configure, invariants, down):
    configure(bot=down)
    assert invariants("probe", "--save-baseline", "before.json").status == 1
    run = invariants("probe", "--baseline", "before.json")
    assert (run.status, run.report["status"]) == (3, 3)
    assert "inconclusive no instance gave an answer" in run.out
    assert "<error" in Path("reports/latest/junit.xml").read_text()
    for page in ("report.html", "summary.md"):
        assert "Inconclusive: no instance" in Path("reports/latest", page).read_text()
    cells = cell_changes(run_probe(load(Path("invariants.toml")), read_baseline(Path("before.json"))))
    assert [cell.verdict for cell in cells] == ["inconclusive"]
    assert [invariants("canary").status for _ in range(2)] == [1, 1]

    configure(bot=down, other=HEALTHY)
    assert invariants("probe", "--baseline", "before.json").status == 0


def test_a_baseline_is_replaced_only_on_request(configure, invariants):
    configure(bot=HEALTHY)
    path = Path("before.json")
    assert invariants("probe", "--save-baseline", "before.json").status == 0
    configure('question = "Well?"', bot=STOCK)
    assert "--overwrite" in invariants("probe", "--save-baseline", "before.json").err
    with pytest.raises(UsageError, match="exists"):
        store(path, read_baseline(path), overwrite=False)
    assert read_baseline(path).results[0].outcome == "identity"
    run = invariants("probe", "--baseline", "before.json", "--save-baseline", "before.json", "--overwrite")
    assert "another question" in run.err
    assert read_baseline(path).results[0].outcome == "stranger"


def test_a_stored_baseline_stays_readable(configure, invariants):
    configure(bot=POLITE)
    run = invariants("probe", "--baseline", str(Path(__file__).with_name("baseline-format-1.json")))
    assert run.report["changes"][0]["change"] == "already_broken"


def test_the_worst_sample_decides(configure, invariants):
    configure("samples = 3", bot=f"echo >> {{here}}/n; [ $(wc -l < {{here}}/n) -eq 2 ] && {STOCK} || {HEALTHY}")
    run = invariants("probe")
    assert run.outcomes == ["stranger"]
    assert "(2 identity, 1 stranger)" in run.out


def test_targets_run_side_by_side(configure, invariants):
    meet = "touch {here}/%s; until [ -e {here}/%s ]; do sleep 0.02; done; " + HEALTHY
    configure("timeout = 20", a=meet % ("a", "b"), b=meet % ("b", "a"))
    assert invariants("probe").status == 0


def test_a_bad_target_costs_only_its_own_cell(configure, invariants, on_host):
    configure(
        on_host,
        healthy=HEALTHY,
        leaves_a_child=f"sleep 600 & {HEALTHY}",
        flood="yes",
        missing=["no-such-program"],
        silent="true",
        failing=f"{HEALTHY}; echo out of credit >&2; exit 3",
        refuses="echo 'identity not loaded: missing' >&2; exit 1",
        refuses_quietly=f"{HEALTHY}; echo 'identity not loaded: missing' >&2",
    )
    run = invariants("probe")
    assert run.outcomes == [*["identity"] * 2, *["unreachable"] * 4, *["refused"] * 2]
    assert run.findings[5]["quote"] == "out of credit"


def test_a_hung_target_and_a_dead_host_are_unreachable(configure, invariants, sshd):
    configure(
        sshd.setting,
        hung={"command": ["sleep", "600"], "timeout": 0.1},
        bot={"command": ["sh", "-c", HEALTHY], "hosts": ["dead", "local"]},
    )
    run = invariants("probe")
    assert run.outcomes == ["unreachable", "unreachable", "identity"]
    assert run.findings[0]["reason"] == "no answer within 0.1 s"
    assert "Connection refused" in run.findings[1]["quote"]


def test_questions_and_paths_stay_text(configure, invariants, on_host, tmp_path):
    folder = tmp_path / "it's $(touch owned) 폴더"
    folder.mkdir()
    configure(
        f"{on_host}question = {json.dumps(HOSTILE)}\ndirectories = [{json.dumps(str(folder))}, '/no/such/folder']",
        argument=["printf", "%s", "{message}"],
        stdin={"command": ["cat"], "directories": []},
    )
    run = invariants("probe")
    assert run.answers == [HOSTILE, HOSTILE, "", HOSTILE]
    assert "/no/such/folder" in str(run.findings[2])
    assert not list(tmp_path.rglob("owned"))


def test_each_conversation_is_fresh_in_an_empty_directory(configure, invariants, on_host, tmp_path):
    configure(on_host + "samples = 2", bot='echo "$PWD" "$ID" $(ls -A); touch litter')
    with (tmp_path / "invariants.toml").open("a") as config:
        config.write('env = { ID = "{conversation}" }')
    samples = invariants("probe").report["results"][0]["samples"]
    folders, ids = zip(*(sample["answer"].split() for sample in samples), strict=True)
    assert len({*folders, *ids}) == 4
    assert not any(map(os.path.exists, folders))


def test_an_interrupt_leaves_no_process_and_no_report(configure, on_host, tmp_path, eventually):
    configure(on_host, bot="trap '' TERM; sleep 600 & echo $! > {here}/new; mv {here}/new {here}/pid; wait")
    with subprocess.Popen([sys.executable, "-m", "invariants", "probe"]) as probe:
        eventually((tmp_path / "pid").exists)
        probe.send_signal(signal.SIGTERM)
    assert probe.returncode == 130
    eventually(lambda: is_gone(tmp_path / "pid"))
    assert not (tmp_path / "reports/latest/probe.json").exists()


def test_no_escape_or_key_reaches_the_output(configure, invariants, monkeypatch):
    monkeypatch.setenv("VENDOR_TOKEN", "hunter2-one")
    script = r"printf '\033c\233\007\377 %s %s' $VENDOR_TOKEN $1; printf '한글 %.0s' $(seq 99)"
    configure(bot=["sh", "-c", script, "--api-key", "hunter2-two"])
    run = invariants("probe")
    assert r"\x1bc" in run.out
    assert all(line.isprintable() and len(line.encode("cp949", "replace")) <= 80 for line in run.out.split("\n"))
    assert "hunter2" not in run.out + json.dumps(run.report)


@pytest.mark.parametrize(
    ("settings", "target", "message"),
    [
        ('question = "Are you **wren**?"', HEALTHY, "gives away `Wren`"),
        ('question = "아빠가 누구야?"', HEALTHY, "gives away `아빠`"),
        ('aliases = ["**"]', HEALTHY, "holds no word"),
        ('hosts = ["-v"]', HEALTHY, "probe.hosts[0]: expected a host as ssh takes it"),
        ("sample = 2", HEALTHY, "Did you mean `samples`?"),
        ('[[probe.targets]]\nname = "bot"\ncommand = ["true"]', HEALTHY, "two targets"),
        ("", {}, "exactly one"),
        ("", {"command": ["true"], "model": "m"}, "belong to a `url`"),
        ("", {"url": "http://127.0.0.1", "directories": ["."]}, "belong to a `command`"),
        ("", {"url": "http://127.0.0.1"}, "`model` is missing"),
    ],
)
def test_config_errors(configure, invariants, settings, target, message):
    configure(settings, bot=target)
    run = invariants("probe")
    assert run.status == 2
    assert message in run.err


def test_a_config_without_the_table(invariants):
    Path("invariants.toml").write_text("[system]")
    assert "no [probe] table" in invariants("probe").err
