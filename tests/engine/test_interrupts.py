"""Ctrl-C and SIGTERM keep what was found, in a report that is never green, and leave nothing else behind."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from invariants.engine.stopping import Stop

CHECK = ["invariants", "check"]

# The clause says, by a file, that the run has come to the place where the test wants it, and waits there.
STALLING = '''
import pathlib, time
from invariants.api import Invariant, Table, expect
from invariants.steps import Chat

class Settings(Table, frozen=True):
    stall: str

invariant = Invariant("manners", "it says please", Settings)

@invariant.clause("please")
def please(trace, settings):
    """Every request says please."""
    places = [chat.conversation for _, chat in trace.of(Chat)]
    if places == [settings.stall]:
        pathlib.Path(__file__).with_name("stalled").touch()
        time.sleep(120)
    for event in trace.events:
        yield expect(all("please" in request.text for request in event.prompts), event, "it was rude")

@invariant.clause("other")
def other(trace, settings):
    """It answers."""
    return (expect(event.answered, event, "it did not") for event in trace.events)

@invariant.cases("please", "other")
def talk(system, settings):
    for number in range(8):
        yield f"rude {number}", [Chat(f"c{number}"), Chat("second")]
    yield "late", [Chat("late")]
'''


@contextmanager
def started(folder, arguments):
    # A background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    (scratch := folder / "tmp").mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-m", *arguments],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(scratch)},
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        try:
            yield run
        finally:
            run.kill()


def wait_for(run, condition):
    while not condition():
        assert run.poll() is None, run.communicate()
        time.sleep(0.002)


def send(run, number):
    """Ctrl-C goes to the whole group, and SIGTERM to the one process."""
    os.killpg(run.pid, number) if number == signal.SIGINT else run.send_signal(number)


def left_behind(folder):
    left = list((scratch := folder / "tmp").iterdir())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("TMPDIR", "").startswith(str(scratch)):
                left += psutil.wait_procs([process], 5)[1]  # multiprocessing's tracker ends just after its parent
    return left


def interrupt(folder, number, options, delay):
    """Interrupt a check that would run for a minute, and return the processes and temporary files that it left."""
    with started(folder, [*CHECK, "--budget", "60", *options]) as run:
        wait_for(run, lambda: any((folder / "tmp").iterdir()))
        time.sleep(delay)
        send(run, number)
        assert (run.communicate(timeout=40)[1].splitlines()[-1:], run.returncode) == (["interrupted"], 130)
    return left_behind(folder)


def interrupt_at(project, stall, arguments, number, again=False):
    """The case "late" comes after the violations. Only shrinking runs "second" alone."""
    (project.path / "toy_invariant.py").write_text(STALLING)
    project.configure("second", tables=f'[manners]\nstall = "{stall}"')
    with started(project.path, arguments) as run:
        wait_for(run, (project.path / "stalled").exists)
        send(run, number)
        while again and run.poll() is None and not any(project.path.glob("reports/latest/report.html")):
            send(run, number)
            time.sleep(0.001)
        output = "".join(run.communicate(timeout=60))
    assert "Traceback" not in output
    assert left_behind(project.path) == []
    return run.returncode, output


def assert_partial(project):
    report = project.report()
    assert report["partial"] and report["status"] != 0
    assert [project.clause(f"manners.{name}")["verdict"] for name in ("please", "other")] == [
        "violated",
        "inconclusive",
    ]
    assert (project.path / "reports/latest" / project.clause()["counterexample"]).exists()
    for name in ("report.html", "summary.md", "junit.xml"):
        assert "this report is partial" in (project.path / "reports/latest" / name).read_text()


@pytest.mark.parametrize(
    ("number", "jobs", "delay"),
    [(signal.SIGINT, "1", 0), (signal.SIGTERM, "1", 0.6), (signal.SIGINT, "2", 0.8), (signal.SIGTERM, "2", 0.03)],
)
def test_an_interrupted_run_leaves_nothing_green(project, number, jobs, delay):
    assert project.run("check") == 0
    project.configure(check="")
    assert interrupt(project.path, number, ["--jobs", jobs], delay) == []
    assert not any(project.path.glob("reports/latest/[!.]*")) or project.report()["status"] == 130


@pytest.mark.parametrize(
    ("stall", "jobs", "number", "again"),
    [
        ("late", "1", signal.SIGINT, False),
        ("late", "2", signal.SIGTERM, False),
        ("late", "2", signal.SIGINT, True),
        ("second", "1", signal.SIGTERM, True),
    ],
)
def test_the_violations_so_far_are_kept(project, stall, jobs, number, again):
    status, output = interrupt_at(project, stall, [*CHECK, "--jobs", jobs], number, again)
    assert status == 130 and "it was rude" in output and "this report is partial" in output
    assert_partial(project)


def test_an_interrupted_shard_makes_the_merge_partial(project):
    assert interrupt_at(project, "late", [*CHECK, "--shard", "1/1"], signal.SIGINT)[0] == 130
    assert_partial(project)
    (project.path / "reports/latest").rename(project.path / "shard")
    assert project.run("merge", "shard") == 1
    assert_partial(project)


@pytest.mark.parametrize(
    ("stall", "options", "number", "again"),
    [
        ("late", [], signal.SIGINT, True),
        ("second", [], signal.SIGTERM, False),
        ("second", ["-n", "1"], signal.SIGINT, False),
    ],
)
def test_pytest_keeps_the_violations_so_far(project, stall, options, number, again):
    arguments = ["pytest", "-p", "no:cacheprovider", "--basetemp", "base", "invariants.toml", *options]
    assert interrupt_at(project, stall, arguments, number, again)[0] == pytest.ExitCode.INTERRUPTED
    assert_partial(project)


def test_a_signal_that_was_swallowed_can_be_sent_again():
    stop = Stop()
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            stop(signal.SIGINT, None)


def test_an_interrupted_gate_keeps_the_new_builds_violations(project):
    (project.path / "toy_invariant.py").write_text(STALLING)
    project.configure(tables='[manners]\nstall = "never"')
    (project.path / "invariants.toml").rename(project.path / "old.toml")
    project.configure("second", tables='[manners]\nstall = "late"')
    with started(project.path, ["invariants", "gate", "--before", "old.toml", "--after", "invariants.toml"]) as run:
        wait_for(run, (project.path / "stalled").exists)
        send(run, signal.SIGINT)
        output = "".join(run.communicate(timeout=60))
    report = json.loads((project.path / "reports/latest/gate.json").read_text())
    assert (run.returncode, report["status"], left_behind(project.path)) == (130, 130, [])
    assert [(entry["id"], entry["change"]) for entry in report["clauses"]] == [("manners.please", "inconclusive")]
    assert "it was rude" in output and "partial" in output and "Traceback" not in output
