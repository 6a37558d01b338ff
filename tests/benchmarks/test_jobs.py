"""Two jobs against one, on the reference and on a system that takes a second to start."""

import time

from invariants.config import config_from, reference_config
from invariants.engine.check import Bench
from invariants.inputs import read_toml
from tests.benchmarks.measure import in_turn, invariants

SLOW_START = """
import time
from system_under_test.adapter import Adapter as Reference

class Adapter(Reference):
    def start(self, home, model_url, explicit_url, seed, host, account, options):
        time.sleep(1)
        with open(__file__ + ".starts", "a") as starts:
            starts.write(".")
        super().start(home, model_url, explicit_url, seed, host, account, options)
"""


def test_two_jobs_on_the_full_check(tmp_path, once, figure):
    sides = [lambda n=n: invariants("check", "--reference", "--jobs", n, "--out", tmp_path) for n in (1, 2)]
    one, two = once(lambda: in_turn(*sides, rounds=1))
    figure("full check, one job against two", one.wall, two.wall, at_least=1.6)


def test_a_system_that_takes_a_second_to_start(tmp_path, once, figure):
    (tmp_path / "slow.py").write_text(SLOW_START)
    tables = read_toml(reference_config())
    tables["system"]["python"] = "slow:Adapter"
    config = config_from(tables, tmp_path / "invariants.toml")
    config.path.touch()

    def first_forty(jobs):
        began, exercised = time.perf_counter(), set()
        with Bench(config, jobs=jobs) as bench:
            for _, tally in bench.run_all(bench.plan.enumerated()[:39]):  # the healthy control is the fortieth
                exercised |= {clause for clause, counts in tally.clauses.items() if counts.assertions}
            assert exercised == set(bench.plan.clause_ids)
        return time.perf_counter() - began

    two = first_forty(2)
    (tmp_path / "slow.py.starts").unlink()
    one = once(lambda: first_forty(1))
    asleep = len((tmp_path / "slow.py.starts").read_text())
    figure("slow system, all but its start-ups against the whole", one - asleep, one, at_most=0.1)
    figure("slow system, one job against two", one, two, at_least=1.6)
