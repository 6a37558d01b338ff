"""What confinement adds to a check of the reference."""

import time

from invariants.config import config_from, load_config, reference_config
from invariants.engine.check import Bench


def test_confined_against_unconfined(once, figure):
    confined = load_config(reference_config())
    system = confined.tables["system"] | {"confine": False}
    configs = confined, config_from(confined.tables | {"system": system}, confined.path)

    def seconds():
        """The two take turns at each case, since the machine's speed varies by more than is to be measured."""
        spent = [0.0, 0.0]
        with Bench(configs[0]) as one, Bench(configs[1]) as other:
            assert one.world.confinement.binds and not other.world.confinement.way
            for number, case in enumerate(one.plan.enumerated()[::3]):
                for side in (0, 1) if number % 2 else (1, 0):
                    began = time.perf_counter()
                    assert not (one, other)[side].run(case).violations
                    spent[side] += time.perf_counter() - began
        return spent

    figure("cases, confined against unconfined", *once(seconds), at_most=1.1)
