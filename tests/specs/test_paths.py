"""The paths that a config can pin: the reference takes each, and a system that lacks one is not green."""

import pytest

from invariants.config import reference_config
from invariants.engine.check import Bench
from tests.mutation.declared import declared
from tests.specs.finch import finch, results


def test_the_reference_takes_every_path_that_it_declares():
    config = declared(reference_config().parent)
    unreached = {(clause, path) for clause, paths in config.check.pins.items() for path in paths}
    with Bench(config) as bench:
        for case in bench.plan.enumerated():
            if any(clause in case.clauses for clause, _ in unreached):
                tally = bench.run(case)
                assert (list(tally.violations), tally.trouble) == ([], ""), case.name
                unreached -= {(clause, path) for clause, counts in tally.clauses.items() for path in counts.reached}
    assert unreached == set()


@pytest.mark.parametrize("path", ["retry after 429", "fallback after 500", "compaction in a turn"])
def test_a_system_without_a_pinned_path_is_told_so(path):
    config = finch(safeguard={}, identity={"documents": ["SOUL.md"]}, check={"reach": {"identity.whole": [path]}})
    assert path in results(config, every=20)["whole"].cause
