"""A user's project folder, for the tests of the drivers and of getting started."""

import json
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

from invariants.cli import main
from invariants.config import load_config
from invariants.world.world import World

PROGRAMS = Path(__file__).with_name("programs")
IDENTITY = '[identity]\ndocuments = ["SOUL.md"]\n'


def python(*words):
    """A command in TOML. Without `site`, Python starts in half the time."""
    return json.dumps(["{python}", "-S", *words])


def inline(code, *words):
    return python("-c", f"import os, sys; sys.path.append(os.environ['HERE']); {code}", *words)


class Project:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")

    def configure(self, system, tables=IDENTITY, check=""):
        text = f'[check]\nsearch = 0\n{check}\n[system]\nenv.HERE = "{{here}}"\n{textwrap.dedent(system)}\n{tables}'
        self.write("invariants.toml", text)

    def adapt(self, code, system="", tables=IDENTITY, check=""):
        self.write("adapter.py", "from agent import ask, soul\n" + textwrap.dedent(code))
        # Bytecode is trusted by size and second, which an edit in a test can both keep.
        self.configure(f'python = "adapter:Adapter"\nenv.PYTHONDONTWRITEBYTECODE = "1"\n{system}', tables, check)

    def world(self):
        return World(load_config(self.folder / "invariants.toml"))

    def play(self, *steps):
        with self.world() as world:
            return world.run(steps)

    def run(self, line):
        """The exit status of `invariants LINE`, and all that it printed."""
        try:
            status = main(shlex.split(line))
        except SystemExit as stopped:
            status = stopped.code
        return status, "".join(self._capsys.readouterr()).replace(str(self.folder), "{here}")

    def verdicts(self):
        report = json.loads((self.folder / "reports/latest/report.json").read_text())
        return {clause["id"]: clause["verdict"] for clause in report["clauses"] if clause["claimed"]}


def unwrapped(text):
    return " ".join(text.split())


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, capsys)


OBEY = """
import json, os, subprocess, sys
from agent import ask, soul

def obey(message):
    return json.dumps(eval(message))

class Adapter:
    def start(self): pass
    def chat(self, message): return obey(message)
"""
SERVE = "import agent, obey; agent.ask = lambda soul, message: obey.obey(message); import server"
DRIVERS = {
    "python": 'python = "obey:Adapter"',
    "command": f"command = {inline('import obey; print(obey.obey(input()))')}",
    "process": f"process = {python('{here}/speaker.py')}\n"
    "env.CHAT = \"import obey; send(ok=obey.obey(call['message']))\"",
    "service": f"service = {inline(SERVE, '{port}')}",
}


@pytest.fixture(params=DRIVERS)
def attach(request, project):
    """One behaviour, given as a Python expression in each message, behind each of the four drivers."""
    project.write("obey.py", OBEY)
    return lambda system="", tables=IDENTITY: project.configure(f"{DRIVERS[request.param]}\n{system}", tables)
