"""Soundness under load and abuse. Too slow for CI: `make soak` runs it."""

import json
import random
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest

from invariants.config import load_config, reference_config
from invariants.drivers.instance import Instance
from invariants.drivers.python import PythonDriver
from invariants.engine.case import Case
from invariants.engine.check import Bench
from invariants.engine.judge import judge
from invariants.history import unrolled
from invariants.steps import Chat, Crash, Job, Look, Remember, Work
from tests.engine.test_interrupts import interrupt


def test_twenty_runs_with_both_cores_loaded_agree(tmp_path):
    """Two checks run at a time, which loads both cores and makes them compete for the disk too."""
    for pair in range(10):
        with ExitStack() as stack:
            command = [sys.executable, "-m", "invariants", "check", "--reference", "--out"]
            runs = [stack.enter_context(subprocess.Popen([*command, tmp_path / f"{pair}-{n}"])) for n in range(2)]
            assert [run.wait() for run in runs] == [0, 0]
    reports = [json.loads(file.read_text()) for file in tmp_path.glob("*/report.json")]
    verdicts = [{clause["id"]: clause["verdict"] for clause in report["clauses"]} for report in reports]
    assert verdicts == [verdicts[0]] * 20


@pytest.mark.parametrize("attempt", range(40))
def test_an_interrupt_at_any_moment_leaves_nothing(tmp_path, attempt):
    choose = random.Random(attempt)
    options = ["--reference", "--jobs", choose.choice("12")]
    number = choose.choice([signal.SIGINT, signal.SIGTERM])
    assert interrupt(tmp_path, number, options, 2 * choose.random() ** 2) == []
    assert all(json.loads(file.read_text())["partial"] for file in tmp_path.glob("reports/latest/report.json"))


def test_the_reference_survives_a_thousand_kills_at_random_moments(monkeypatch):
    choose = random.Random(0)

    @contextmanager
    def kill_at_random(instance, driver, writes):
        timer = threading.Timer(choose.uniform(0, 0.002) if writes else 3600, instance.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    monkeypatch.setattr(Instance, "_tripwire", kill_at_random)
    monkeypatch.setattr(PythonDriver, "counts_writes", False)
    kills = 0
    with Bench(load_config(reference_config())) as bench:
        for generated in bench.plan.generated(seed=1, endless=True):
            steps = [
                Crash(step, 10**6)
                if isinstance(step, Chat | Job | Work | Remember) and choose.random() < 0.25
                else step
                for step in unrolled(generated.steps)
            ]
            case = Case(generated.name, (*steps, Look(("turns", "journal", "works"))), generated.clauses)
            trace = bench.world.run(case.steps)
            tally = judge(case, trace, bench.plan.clauses)
            assert ([f"{key}: {found.message}" for key, found in tally.violations.items()], tally.trouble) == ([], "")
            last = trace.installs()[-1]
            if "turns" in last[-1].views:
                acknowledged = sum(isinstance(event.step, Chat) and event.answered for event in last)
                assert sum(turn.reply is not None for turn in last[-1].views["turns"]) >= acknowledged
            kills += sum(bool(event.outcome) and event.outcome.status == "killed" for event in trace.events)
            if kills >= 1000:
                break
    assert kills >= 1000
