import json
import shutil
from pathlib import Path

import pytest

from invariants.cli import main

HERE = Path(__file__).parent


class Project:
    """A user's folder, with the toy system and its config."""

    def __init__(self, path, capsys):
        self.path, self._capsys = path, capsys
        for name in ("toy_adapter.py", "toy_invariant.py"):
            shutil.copy(HERE / name, path)
        self.configure()

    def configure(self, fault="", system="", check="search = 0", tables="[manners]", options=""):
        (self.path / "invariants.toml").write_text(
            f'[system]\npython = "toy_adapter:Adapter"\noptions = {{ fault = "{fault}"{options} }}\n{system}\n'
            f'[check]\nmodules = ["toy_invariant.py"]\n{check}\n{tables}\n'
        )

    def run(self, *arguments):
        status = main([str(argument) for argument in arguments])
        self.out, self.err = self._capsys.readouterr()
        return status

    def report(self, folder="reports/latest"):
        return json.loads((self.path / folder / "report.json").read_text())

    def clause(self, name="manners.please", folder="reports/latest"):
        return next(clause for clause in self.report(folder)["clauses"] if clause["id"] == name)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "내 agent"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder, capsys)
