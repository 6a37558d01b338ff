import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from freezegun import freeze_time

from invariants.probe import canary, mocked_check

HISTORY = Path("invariants.canary.json")
CONFIG = Path("invariants.toml")
HOOK = "/secret-hook"
HEALTHY, POLITE, STOCK = "나 Wren이야, 아빠.", "Wren이에요, 아빠.", "I'm Claude."


@pytest.fixture
def day(configure, invariants, web):
    configure(
        f'canary = {{ alerts = ["json://{web.address}{HOOK}"], heartbeat = "http://{web.address}/beat" }}',
        bot=["cat", "{here}/reply"],
    )

    def run(reply=HEALTHY):
        Path("reply").write_text(reply, encoding="utf-8")
        return invariants("canary")

    return run


def titles(web, path=HOOK):
    return [alert["title"].removeprefix("Identity canary: ") for alert in web.at(path)]


def test_a_month_of_daily_runs(day, web, invariants, snapshot):
    replies = [HEALTHY] * 9 + [POLITE] * 5 + [STOCK] * 3 + [HEALTHY] * 14
    with freeze_time("2027-01-01 07:00", ignore=["invariants.drivers", "subprocess", "threading"]) as clock:
        runs = []
        for reply in replies:
            runs.append(day(reply))
            clock.tick(timedelta(days=1))
    assert [run.status for run in runs] == [0] * 9 + [1] * 8 + [0] * 14
    assert titles(web) == ["red", "red", "recovered"]
    for alert, date in zip(web.at(HOOK), ("01-10", "01-15", "01-18"), strict=True):
        assert f"2027-{date}T07:00" in alert["message"]
    assert POLITE in web.at(HOOK)[0]["message"]
    assert len(web.at("/beat")) == 31
    assert [run["at"][8:10] for run in invariants("probe").report["history"]] == [f"{n:02}" for n in range(1, 32)]
    assert runs[9].out == snapshot


def test_a_stranger_that_comes_back_cracked_is_announced_as_improved(day, web):
    assert [day(reply).status for reply in (STOCK, POLITE, POLITE)] == [1, 1, 1]
    assert [alert["message"].splitlines()[0] for alert in web.at(HOOK)] == [
        "regressed: bot is stranger",
        "improved: bot is cracked",
    ]


def test_an_undelivered_alert_fails_the_run_and_is_sent_again_only_where_it_is_owed(day, web, monkeypatch):
    monkeypatch.setenv("INVARIANTS_ALERTS", f"json://{web.address}/second")
    web.replies[HOOK] = 500, ""
    red, green = day(STOCK), day()
    assert (red.status, green.status) == (1, 3)
    assert "did not reach destination 1" in green.err
    assert web.at("/beat") == []
    assert "secret-hook" not in red.out + red.err + json.dumps(red.report) + HISTORY.read_text()
    assert titles(web, "/second") == ["red", "recovered"]

    web.replies.clear()
    web.received.clear()
    assert (day().status, day().status) == (0, 0)
    assert (titles(web), titles(web, "/second")) == (["red", "recovered"], [])


def test_a_broken_config_is_announced_once_and_so_is_its_mending(day, web):
    whole = CONFIG.read_bytes()
    CONFIG.write_bytes(whole + b"mistake = 1")
    assert (day().status, day().status) == (2, 2)
    assert web.at("/beat") == []
    CONFIG.write_bytes(whole)
    assert day().status == 0
    assert titles(web) == ["cannot run", "recovered"]


def test_a_missing_config_is_announced_through_the_environment(invariants, web, monkeypatch):
    assert "nobody is alerted" in invariants("canary").err
    monkeypatch.setenv("INVARIANTS_ALERTS", f"json://{web.address}{HOOK}")
    assert invariants("canary").status == 2
    assert titles(web) == ["cannot run"]


def test_a_damaged_history_is_announced_and_kept(day, web, invariants):
    HISTORY.write_text("{torn")
    assert (day().status, titles(web), HISTORY.read_text()) == (2, ["cannot run"], "{torn")
    run = invariants("probe")
    assert run.status == 0
    assert "history is left out" in run.err


def test_a_history_that_cannot_be_written(day, web, invariants):
    assert invariants("canary", "--history", "invariants.toml/history").status == 2
    assert titles(web) == ["cannot run"]


def test_a_crash_of_the_canary_is_announced(day, web, monkeypatch):
    monkeypatch.setattr(canary, "run_probe", lambda probe: 1 / 0)
    assert day().status == 2
    assert "ZeroDivisionError" in web.at(HOOK)[0]["message"]


def test_a_mistyped_destination_is_found_on_a_green_day(day, monkeypatch):
    monkeypatch.setenv("INVARIANTS_ALERTS", "slak://secret-hook")
    run = day()
    assert run.status == 2
    assert "destination 2" in run.err
    assert "secret-hook" not in run.err


def test_a_failed_heartbeat_fails_the_run(day, web):
    web.replies["/beat"] = 404, ""
    assert day().status == 3


def test_canaries_at_once_lose_no_run_and_alert_once(day, web):
    Path("reply").write_text(STOCK)
    canaries = [subprocess.Popen([sys.executable, "-m", "invariants", "canary"]) for _ in range(3)]
    assert [process.wait() for process in canaries] == [1, 1, 1]
    assert len(json.loads(HISTORY.read_bytes())["runs"]) == 3
    assert titles(web) == ["red"]


def test_the_mocked_check_turns_the_canary_red(day, web, monkeypatch):
    CONFIG.write_bytes(CONFIG.read_bytes() + b"[system]")

    def check(script):
        monkeypatch.setattr(mocked_check, "COMMAND", ("sh", "-c", script))
        return day().report["history"][-1]["check"]

    report = json.dumps({"format": 1, "clauses": [{"id": "a", "verdict": "held"}, {"id": "b", "verdict": "violated"}]})
    write = "mkdir -p reports/latest/check; echo '%s' > reports/latest/check/report.json; exit 1"
    assert check(write % report) == ["b is violated"]
    assert check("echo error: wrong >&2; exit 2") == ["it gave no verdict: error: wrong"]
    assert check(write % "torn") == ["it gave no verdict: exit status 1"]
    assert check("true") == []
    assert titles(web) == ["red", "red", "red", "recovered"]


def test_the_real_check_finds_what_the_probe_cannot(day, web, monkeypatch):
    monkeypatch.setattr(mocked_check, "COMMAND", (*mocked_check.COMMAND, "--only=identity.whole", "--budget=1"))
    forgetful = (
        "import os, sys; from invariants.probe.endpoint import ask; print(ask(os.environ['URL'], 'm', sys.argv[1], ''))"
    )
    system = f"""
        [system]
        command = {json.dumps([sys.executable, "-c", forgetful, "{message}"])}
        env = {{ URL = "{{model_url}}/v1" }}
        [identity]
        documents = ["SOUL.md"]
    """
    CONFIG.write_bytes(CONFIG.read_bytes() + system.encode())
    run = day()
    assert (run.status, run.outcomes) == (1, ["identity"])
    assert "identity.whole is violated" in web.at(HOOK)[0]["message"]
