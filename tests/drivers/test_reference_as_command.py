"""The reference gets the same verdicts through its adapter and through its own command line."""

from pathlib import Path

from invariants.config import load_config, reference_config
from invariants.engine.check import Bench, run_cases
from invariants.engine.verdicts import Run, conclude
from invariants.history import acts


def verdicts(bench, cases):
    scope = bench.plan.scope()
    for clause in scope.clauses:
        clause.pinned = clause.files = ()  # these few cases do not take every path
    report = conclude(Run(scope, run_cases(bench, cases), []))
    return {clause.id: clause.verdict for clause in report.clauses if clause.verdict != "not_applicable"}


def first_cases(plan):
    """The first short case of each family, or else its shortest, since a program starts for each act."""
    families = {}
    for case in plan.enumerated():
        families.setdefault(case.family, []).append(case)
    return [min(cases, key=lambda case: max(acts(case.steps), 4)) for cases in families.values()]


def test_the_same_verdicts_wherever_both_apply():
    as_command = load_config(Path(__file__).with_name("reference-as-command.toml"))
    reference = load_config(reference_config())
    assert as_command.claims == {name: reference.claims[name] for name in as_command.claims}
    with Bench(as_command) as bench:
        cases = first_cases(bench.plan)
        by_command = verdicts(bench, cases)
    with Bench(reference, list(by_command)) as bench:
        # By name: a command's histories are fitted to it, and hold no restarts.
        names = {case.name for case in cases}
        by_adapter = verdicts(bench, [case for case in bench.plan.enumerated() if case.name in names])
    assert by_command == by_adapter
    assert set(by_command.values()) == {"held"}
