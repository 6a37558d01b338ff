"""The adapter's worker runs in the user's own interpreter, which may be as old as 3.10."""

import os
import subprocess

import pytest

from invariants.drivers import instance
from invariants.steps import Chat, Crash, Wait
from tests.drivers.project import IDENTITY

ADAPTER = """
import asyncio, datetime, sys, threading
class Adapter:
    async def start(self): pass
    def days(self): return []
    async def chat(self, message%s):
        if message.startswith("!"):
            return str(eval(message[1:]))
        return ask(soul(), message)
"""


@pytest.fixture(scope="module")
def interpreter():
    try:
        command = ["python3.10", "-c", "import sys; print(sys.executable, end='')"]
        found = subprocess.check_output(command, env={**os.environ, "PYENV_VERSION": "3.10"}, text=True)
    except OSError, subprocess.CalledProcessError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no python3.10 on the PATH")
    return f'interpreter = "{found}"'


def test_a_check_holds(project, interpreter):
    project.adapt(ADAPTER % "", interpreter)
    assert project.play(Chat(message="!sys.version_info[:2]")).events[0].text == "(3, 10)"
    assert project.run("check --only identity.refuses --only identity.recovers")[0] == 0


def test_kills_bugs_and_pending_work_show(project, interpreter, monkeypatch):
    monkeypatch.setattr(instance, "_PATIENCE", 0.1)
    project.adapt(ADAPTER % "", interpreter)
    with project.world() as world:
        assert world.run([Crash(Chat(message="!open('a', 'w').close()"), 1)]).events[0].outcome.status == "killed"
        assert world.run([Chat(message="!{}[1]")]).events[0].outcome.bug == "KeyError: 1"
        assert world.run([Chat(message="!asyncio.create_task(asyncio.sleep(60))")]).unseen
        assert world.run([Chat(message="!threading.Timer(60, int).start()")]).unseen


def test_a_clock_that_cannot_be_held_is_inconclusive_until_the_adapter_takes_now(project, interpreter):
    project.adapt(ADAPTER % "", interpreter, f"{IDENTITY}[weave]")
    status, output = project.run("check --only identity.names-cause --only weave.absence")
    assert (status, project.verdicts()["weave.absence"]) == (3, "inconclusive")
    assert "`now`" in output and "time-machine" in output
    project.adapt(ADAPTER.replace("eval(message[1:])", "now.date()") % ", now", interpreter, f"{IDENTITY}[weave]")
    with project.world() as world:
        assert world.system.offers("clock")
        assert world.run([Wait(days=1), Chat(message="!")]).events[1].text == "2031-03-04"
