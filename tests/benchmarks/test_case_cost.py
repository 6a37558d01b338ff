"""What the harness adds to a case: over a bare script, and under pytest."""

import os
import shutil
import sys
import time
from pathlib import Path

import msgspec

from invariants.config import load_config, reference_config
from invariants.engine.check import Bench
from invariants.history import unrolled
from invariants.steps import Chat, Job, Restart
from invariants.world.clock import FIRST_MOMENT
from invariants.world.documents import document_text
from invariants.world.models import ModelServer
from system_under_test.adapter import Adapter
from tests.benchmarks.measure import cost, cpu_so_far, in_turn

ENGINE_TESTS = Path(__file__).parents[1] / "engine"
BARE_TEST = """
import pytest
from pathlib import Path
from invariants.config import load_config
from invariants.engine.check import Bench

bench = Bench(load_config(Path("invariants.toml"))).__enter__()

def teardown_module():
    bench.__exit__()

@pytest.mark.parametrize("case", bench.plan.enumerated())
def test_case(case):
    assert not bench.run(case).violations
"""


def bare_script(home, documents, server, steps):
    """The same home and the same requests, by plain calls in this process: no worker, no trace and no clause."""

    def start():
        companion = Adapter()
        companion.start(str(home), server.url, server.explicit_url, 1, "studio", "account-1", {})
        return companion

    shutil.rmtree(home, ignore_errors=True)
    for document in documents:
        (home / document).parent.mkdir(parents=True, exist_ok=True)
        (home / document).write_text(document_text(document, 0, "plain"))
    companion = start()
    companion.seal()
    for number, step in enumerate(unrolled(steps)):
        if isinstance(step, Chat):
            turn = msgspec.structs.asdict(step) | {"conversation": step.conversation.replace("{new}", f"new{number}")}
            companion.chat(now=FIRST_MOMENT, deliver=len, **turn)
        elif isinstance(step, Job):
            companion.job(step.name, step.conversation, FIRST_MOMENT)
        else:
            companion.stop()
            companion = start()
    companion.stop()
    return server.drain()


def test_a_case_against_a_bare_script(tmp_path, once, figure):
    """Over every enumerated case that a script can run without faults of its own making."""
    config = load_config(reference_config())
    with Bench(config) as bench, ModelServer(models=config.system.models, explicit="cradle") as server:
        cases = []
        for case in bench.plan.enumerated():
            if all(isinstance(step, Chat | Job) or step == Restart() for step in unrolled(case.steps)):
                trace = bench.world.run(case.steps)
                if not any(event.refused for event in trace.events):
                    sent = bare_script(tmp_path / "home", config.documents, server, case.steps)
                    assert len(sent) == sum(len(event.requests) for event in trace.events)
                    cases.append(case)

        def each_case(run):
            wall, cpu = time.perf_counter(), cpu_so_far()
            for case in cases * 3:
                run(case)
            return [1000 * spent / len(cases) / 3 for spent in (time.perf_counter() - wall, cpu_so_far() - cpu, 0)]

        ours, bare = once(
            lambda: in_turn(
                lambda: each_case(bench.run),
                lambda: each_case(lambda case: bare_script(tmp_path / "home", config.documents, server, case.steps)),
            )
        )
    figure(f"a case against a bare script ({len(cases)} cases), time", ours.wall, bare.wall, "ms", at_most=2)
    figure(f"a case against a bare script ({len(cases)} cases), CPU", ours.cpu, bare.cpu, "ms", at_most=2)


def many_cases(folder, count):
    """A project with the toy system and this many saved histories of one turn."""
    (folder / "invariants-histories").mkdir(parents=True)
    for name in ("toy_adapter.py", "toy_invariant.py"):
        shutil.copy(ENGINE_TESTS / name, folder)
    config = (
        '[system]\npython = "toy_adapter:Adapter"\n[check]\nmodules = ["toy_invariant.py"]\nsearch = 0\n[manners]\n'
    )
    (folder / "invariants.toml").write_text(config)
    for number in range(count):
        history = f'{{"format": 1, "steps": [{{"do": "chat", "message": "turn {number}"}}]}}'
        (folder / f"invariants-histories/{number}.json").write_text(history)
    return folder


def test_a_case_under_pytest(tmp_path, once, figure, count=1000):
    (many_cases(tmp_path, count) / "test_bare.py").write_text(BARE_TEST)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def side(file):
        return lambda: cost(
            sys.executable, "-m", "pytest", "-q", "-p", "invariants", file, cwd=tmp_path, env=environment
        )

    ours, bare = once(lambda: in_turn(side("invariants.toml"), side("test_bare.py"), rounds=3))
    figure(
        "a case under pytest, over a bare test of the same case",
        (ours.cpu - bare.cpu) / count * 1000,
        unit="ms",
        at_most=1,
    )
