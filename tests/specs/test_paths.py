"""The paths that a config can pin: the reference takes each, and a system that lacks one is not green."""

import pytest

from invariants.config import reference_config
from invariants.engine.check import Bench, run_cases
from invariants.engine.verdicts import Run, conclude
from tests.mutation.declared import declared, extended_config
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


@pytest.mark.parametrize(
    ("clause", "setting"),
    [
        ("identity.intact", "identity.manifest"),
        ("explicit.provenance", "explicit.journal"),
        ("signature.fixed", "signature.file"),
        ("seed.no-reroll", "seed.work_file"),
    ],
)
def test_a_file_that_is_named_wrongly_is_not_green(clause, setting):
    table, key = setting.split(".")
    wrong = {table: {key: "state/mistyped-{stage}" if key == "work_file" else "state/mistyped"}}
    config = extended_config(reference_config(), wrong)
    config.check.reach.clear()
    with Bench(config, [clause]) as bench:
        [result] = conclude(Run(bench.plan.scope(), run_cases(bench, bench.plan.enumerated()), [])).clauses
    assert result.verdict == "inconclusive"
    assert f"the file that {setting} names" in result.cause
