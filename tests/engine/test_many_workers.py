"""One worker, many workers, shards and pytest give the same verdicts and the same reports."""

import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

SETTINGS = {"fault": "second", "check": "search = 40", "system": "jobs = { tidy = {} }"}
SOCKET_WORKER = """
import socket, sys, execnet
from execnet.script import socketserver
socketserver.execmodel = execnet.gateway_base.get_execmodel("main_thread_only")
socketserver.startserver(socket.socket(fileno=int(sys.argv[1])))
"""


def files(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_jobs_and_shards_give_the_same_reports(project):
    project.configure(**SETTINGS)
    latest = project.path / "reports/latest"
    assert project.run("check") == 1
    one = files(latest)
    assert project.run("check", "--jobs", "2") == 1
    assert files(latest) == one
    for shard in (1, 2, 3):
        assert project.run("check", "--shard", f"{shard}/3", "--out", f"s{shard}") == 1
    assert project.run("merge", "s3", "s1", "s2") == 1
    assert files(latest) == one

    for shards, message in [(["s1", "s3"], "shard 2/3 is missing"), (["s1", "s1", "s2"], "is given twice")]:
        assert project.run("merge", *shards) == 2
        assert message in project.err
    project.run("check", "--shard", "2/3", "--seed", "1", "--out", "s2")
    assert project.run("merge", "s1", "s2", "s3") == 2
    assert "a shard of another check" in project.err


def test_a_worker_that_dies_cannot_turn_a_run_green(project):
    project.configure("kills its harness", system="confine = false")
    assert project.run("check", "--jobs", "2") == 3
    assert "the worker that ran it died" in project.clause()["cause"]


def test_a_pytest_worker_that_dies_cannot_turn_a_run_green(project, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    project.configure("kills its harness", system="confine = false")
    assert run_pytest("-n", "1", "-k", "control or 1").returncode == 1
    assert project.clause()["verdict"] == "inconclusive"


@pytest.mark.parametrize("workers", ["none", "local", "socket"])
def test_pytest_gives_the_same_report(project, workers):
    project.configure(**SETTINGS)
    project.run("check", "--out", "one")
    with ExitStack() as stack:
        options = ["-n", "2"] if workers == "local" else []
        for _ in range(2 * (workers == "socket")):
            port = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            command = [sys.executable, "-c", SOCKET_WORKER, str(port.fileno())]
            worker = stack.enter_context(subprocess.Popen(command, pass_fds=[port.fileno()]))
            stack.callback(worker.kill)
            options += ["-d", "--tx", f"socket=127.0.0.1:{port.getsockname()[1]}//chdir={project.path}"]
        done = run_pytest(*options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "FAILED invariants.toml::manners/talk: 1 turns" in done.stdout
    assert project.report() | {"config": ""} == project.report("one")


@pytest.mark.parametrize(
    ("settings", "arguments", "status", "text"),
    [
        ({}, [], 0, "1 held, 1 not applicable"),
        ({"tables": "[manners]\nblind = true"}, [], 1, "it made no assertion"),
        ({"tables": "[manners]\nblind = true"}, ["-n", "2"], 1, "it made no assertion"),
        ({"fault": "refuses"}, [], 1, "the healthy control failed"),
        ({"fault": "second"}, ["-x"], 1, "not every case ran"),
        ({}, ["-k", "1"], 0, "1 passed"),
        ({"system": "tiemout = 1"}, [], 2, "Did you mean `timeout`?"),
    ],
)
def test_pytest_adds_up_verdicts(project, settings, arguments, status, text):
    project.configure(**settings)
    done = run_pytest(*arguments)
    assert (done.returncode, text in done.stdout) == (status, True), done.stdout


@pytest.mark.parametrize("config", [None, '[probe]\nname = "Wren"'])
def test_the_plug_in_does_nothing_without_a_system(project, config):
    file = project.path / "invariants.toml"
    file.write_text(config) if config else file.unlink()
    (project.path / "test_mine.py").write_text("def test_mine(): assert 1")
    done = run_pytest("-q")
    assert (done.returncode, "1 passed" in done.stdout, "invariants" in done.stdout) == (0, True, False)
    assert not (project.path / "reports").exists()
