"""Runs the real `invariants` command on an example, in the environment that the example pins."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

# The examples' configs are run by the tests here. Several are meant to be violated.
collect_ignore_glob = ["*.toml"]

EXAMPLES = Path(__file__).parent


def install(example):
    """Build the example's environment, unless it was built from the same pins."""
    requirements, constraints, venv = example / "requirements.txt", example / "constraints.txt", example / ".venv"
    if not requirements.exists():
        return
    pins = f"{sys.version}\n{requirements.read_text()}{constraints.read_text()}"
    stamp, uv = venv / "pins", [sys.executable, "-m", "uv", "--quiet"]
    with FileLock(example / ".venv-lock" / "lock"):
        if not (stamp.exists() and stamp.read_text() == pins):
            subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, venv], check=True)
            packages = ["--requirement", requirements, "--constraint", constraints]
            subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", venv, *packages], check=True)
            stamp.write_text(pins)


class Run:
    """One finished command, and its report."""

    def __init__(self, example, out, *arguments):
        install(EXAMPLES / example)
        command = [sys.executable, "-m", "invariants", *arguments, "--out", out]
        done = subprocess.run(command, cwd=EXAMPLES / example, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        self.status, self.out = done.returncode, out
        self.report = json.loads((out / ("gate.json" if arguments[0] == "gate" else "report.json")).read_text())
        self.clauses = {clause["id"]: clause for clause in self.report["clauses"]}
        assert "was refused" not in " ".join(self.report.get("notes", [])), "traffic was meant for another host"

    def having(self, verdict):
        return {id for id, clause in self.clauses.items() if clause["verdict"] == verdict}

    def kinds(self, clause):
        return {finding["kind"] for finding in self.clauses[clause]["findings"]}


@pytest.fixture
def invariants(tmp_path_factory):
    return lambda example, *arguments: Run(example, tmp_path_factory.mktemp("out"), *arguments)


@pytest.fixture
def replay(invariants):
    def run(example, history, config="invariants"):
        return invariants(example, "replay", f"histories/{history}.json", "--config", f"{config}.toml")

    return run
