"""Puts the question to one cell, once, in a fresh conversation."""

import json
import os
import sys
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path
from threading import Event

from invariants.placeholders import expand
from invariants.probe.config import LOCAL, NEUTRAL, Probe, Target
from invariants.probe.process import Finished, Launch, execute
from invariants.probe.remote import over_ssh
from invariants.probe.results import Cell


def ask(probe: Probe, target: Target, cell: Cell, stop: Event) -> Finished:
    if target.api_key_env and not os.environ.get(target.api_key_env):
        return Finished(failure="the variable that `api_key_env` names is not set")
    values = {"here": str(probe.here)}
    launch = _command(probe, target, values) if target.command else _endpoint(probe, target, cell.host)
    timeout = target.timeout or probe.settings.timeout
    directory = None if cell.directory == NEUTRAL else expand(cell.directory, values)
    if cell.host != LOCAL:
        ssh = [expand(word, values) for word in probe.settings.ssh]
        return execute(over_ssh(replace(launch, cwd=directory), ssh, cell.host), timeout, stop)
    with tempfile.TemporaryDirectory(prefix="probe-", ignore_cleanup_errors=True) as neutral:
        cwd = str(probe.here / os.path.expanduser(directory or neutral))
        argv = [os.path.expanduser(launch.argv[0]), *launch.argv[1:]]
        # A program that trusts PWD would otherwise load the project that the probe was started in.
        return execute(Launch(argv, launch.stdin, cwd, {**launch.env, "PWD": cwd}), timeout, stop)


def _command(probe: Probe, target: Target, values: dict[str, str]) -> Launch:
    words, question = target.command or (), probe.settings.question
    values = {**values, "message": question, "conversation": str(uuid.uuid4()), "model": ""}
    return Launch(
        [expand(word, values) for word in words],
        stdin="" if any("{message}" in word for word in words) else question + "\n",
        env={key: expand(value, values) for key, value in target.env.items()},
    )


def _endpoint(probe: Probe, target: Target, host: str) -> Launch:
    program = Path(__file__).with_name("endpoint.py").read_text(encoding="utf-8")
    key = os.environ.get(target.api_key_env or "", "").strip()
    order = {"url": target.url, "model": target.model, "question": probe.settings.question, "key": key}
    return Launch([sys.executable if host == LOCAL else "python3", "-c", program], json.dumps(order))
