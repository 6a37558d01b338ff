"""Runs one saved history, and judges what it exercises."""

from pathlib import Path

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.case import CONTROL, Case
from invariants.engine.check import Bench
from invariants.engine.findings import causes, unshrunk
from invariants.engine.judge import control_failure, judge
from invariants.engine.verdicts import Run
from invariants.errors import UsageError
from invariants.history import load_history


def replay(config: Config, file: Path, config_option: str = "") -> Run:
    steps = load_history(file)
    with Bench(config) as bench:
        plan, world = bench.plan, bench.world
        case = Case(f"replay: {file.name}", steps, plan.clause_ids)
        if not world.greeting_trouble and not plan.runnable(case):
            raise UsageError(f"{file}: {plan.left_out[case.name]}. Replay it with the config that it was saved for.")
        trace = world.run(steps)
        tally = judge(case, trace, plan.clauses)
        # A turn that the model answered shows that the system works. Without one, a refusal would prove nothing.
        if not any(event.answered and event.prompts for event in trace.events) and not trace.trouble:
            tally.control = control_failure(world.run(CONTROL.steps))
    scope = plan.scope(config_option)
    exercised = {name for name, counts in tally.clauses.items() if counts.assertions or counts.troubled}
    scope = replace(
        scope,
        clauses=[
            replace(clause, covers_jobs=False, paths=(), pinned=(), files=())
            for clause in scope.clauses
            if clause.id in exercised
        ],
        accepted=[(key, reason) for key, reason in scope.accepted if str(key) in tally.violations],
    )
    new = causes(violation for violation in tally.violations.values() if violation.key not in dict(scope.accepted))
    return Run(scope, tally, [unshrunk(cause[0], trace) for cause in new])
