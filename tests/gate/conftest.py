import json
import shutil
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest

from invariants.cli import main
from invariants.engine.plan import Plan
from invariants.gate import aging
from invariants.gate.lives import lives as every_life


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Writes the config of one build of the toy, in the working folder."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path)

    def write(name, *faults, documents=("SOUL.md",), jobs=(), system="", identity="", tables="", python=None):
        documents, faults = json.dumps(list(documents)), json.dumps(faults)
        driver = f'python = "toy:Toy"\noptions.documents = {documents}\noptions.faults = {faults}'
        if python:
            options = f'{{"documents": {documents}, "faults": {faults}}}'
            driver = "command = " + json.dumps([python, "-S", "{here}/toy.py", options, "{conversation}"])
        declared = "".join(f"{job} = {{}}\n" for job in jobs)
        claim = "" if identity is None else f"[identity]\ndocuments = {documents}\n{identity}"
        text = f"[system]\n{driver}\nhang = 0.001\n{system}\n[system.jobs]\n{declared}[check]\nsearch = 0\n{claim}\n"
        (tmp_path / f"{name}.toml").write_text(text + tables)
        return f"{name}.toml"

    return write


@pytest.fixture
def gate(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    every_case = Plan.enumerated

    def run(before, after, *more, only=(), lives=1, cases=4):
        """The settled life and a few cases are enough for most tests."""
        monkeypatch.setattr(Plan, "enumerated", lambda plan: every_case(plan)[:cases])
        monkeypatch.setattr(aging, "lives", lambda system: islice(every_life(system), lives))
        words = ["gate", "--before", str(before), *(["--after", str(after)] if after else []), *map(str, more)]
        status = main([*words, "--out", "out", *(word for name in only for word in ("--only", name))])
        file, printed = tmp_path / "out/gate.json", capsys.readouterr()
        report = json.loads(file.read_text()) if after and status != 2 else {"clauses": []}
        entries = {entry["id"]: entry for entry in report["clauses"]}
        return SimpleNamespace(
            status=status,
            out=printed.out,
            error=printed.err,
            words=" ".join(printed.out.split()),
            report=report,
            entries=entries,
            changes={id: entry["change"] for id, entry in entries.items() if entry["change"] != "unchanged"},
        )

    return run
