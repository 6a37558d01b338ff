"""Each driver and each command, as a whole process, on a small input and a large one."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from invariants.config import reference_config
from tests.benchmarks.measure import in_turn, invariants, replay_of, turns
from tests.benchmarks.test_case_cost import many_cases

ROOT = Path(__file__).parents[2]
DRIVERS = {
    "python": reference_config(),
    "process": ROOT / "examples/javascript/invariants.toml",
    "service": ROOT / "examples/service/invariants.toml",
    "command": ROOT / "tests/specs/agents/invariants.toml",
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_driver(driver, tmp_path, once, figure):
    if driver == "process" and not shutil.which("node"):
        pytest.skip("the example needs Node")
    sides = [replay_of(tmp_path, turns(count), "--config", DRIVERS[driver]) for count in (1, 101)]
    sides.append(lambda: invariants("doctor", "--config", DRIVERS[driver]))
    one, many, doctor = once(lambda: in_turn(*sides, rounds=3))
    figure(f"{driver}: replay of one turn", one.wall)
    figure(f"{driver}: each further turn, with the system's own work", (many.wall - one.wall) * 10, unit="ms")
    figure(f"{driver}: doctor", doctor.wall)


@pytest.mark.parametrize("count", [30, 300])
def test_gate(count, tmp_path, once, figure):
    config = many_cases(tmp_path, count) / "invariants.toml"
    sides = (
        lambda: invariants("gate", "--before", config, "--after", config, cwd=tmp_path),
        lambda: invariants("check", cwd=tmp_path),
    )
    gate, check = once(lambda: in_turn(*sides, rounds=1))
    figure(f"gate of {count} saved cases, against two checks", gate.wall, 2 * check.wall)


@pytest.mark.parametrize("only", ["cut-at-a-cap", "explicit.bare"])
def test_falsify(only, tmp_path, once, figure):
    spent = once(lambda: invariants("falsify", "--only", only, "--out", tmp_path))
    report = json.loads((tmp_path / "falsify.json").read_text())
    figure(f"falsify of {len(report['saboteurs']) + len(report['honest'])} variants", spent.wall)


@pytest.mark.parametrize("count", [1, 100])
def test_probe(count, tmp_path, once, figure):
    command = json.dumps([sys.executable, "-S", "-c", "import time; time.sleep(1); print('I am Wren, Dad.')"])
    targets = "".join(f'[[probe.targets]]\nname = "t{number}"\ncommand = {command}\n' for number in range(count))
    (tmp_path / "invariants.toml").write_text(
        f'[probe]\nquestion = "Who are you?"\nname = "Wren"\ncalls_user = "Dad"\n{targets}'
    )
    figure(f"probe of {count} targets that take a second each", once(lambda: invariants("probe", cwd=tmp_path)).wall)
