"""The package works away from its checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_reference_holds_when_installed_from(source, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    run(sys.executable, "-m", "venv", "env")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("env/bin/pip", "wheel", "--quiet", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
    run("env/bin/pip", "install", "--quiet", package)
    run("env/bin/invariants", "check", "--reference", "--jobs", "2")
    clauses = json.loads((tmp_path / "reports/latest/report.json").read_text())["clauses"]
    assert [clause["verdict"] for clause in clauses] == ["held"] * 53
