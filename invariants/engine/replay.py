"""Runs one saved history, and judges what it exercises."""

from pathlib import Path

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.case import CONTROL, Case
from invariants.engine.check import Bench
from invariants.engine.findings import causes, unshrunk
from invariants.engine.judge import control_failure
from invariants.engine.verdicts import Run
from invariants.errors import UsageError
from invariants.history import load_history


def replay(config: Config, file: Path, config_option: str = "") -> Run:
    steps = load_history(file)
    with Bench(config, listed="excused") as bench:
        plan, world = bench.plan, bench.world
        case = Case(f"replay: {file.name}", steps, plan.clause_ids)
        if not world.greeting_trouble and not plan.runnable(case):
            raise UsageError(f"{file}: {plan.left_out[case.name]}. Replay it with the config that it was saved for.")
        trace = world.run(steps)
        tally = bench.excuses.judge(case, trace, plan.clauses)
        # A turn that the model answered shows that the system works. Without one, a refusal would prove nothing.
        if not any(event.answered and event.prompts for event in trace.events) and not trace.trouble:
            control = world.run(CONTROL.steps)
            tally.control = control_failure(control) or min(control.unseen, default="")
        examples = [unshrunk(cause[0], trace, bench.excuses.read) for cause in causes(tally.violations.values())]
    scope = plan.scope(config_option)
    exercised = {name for name, counts in tally.clauses.items() if counts.assertions or counts.troubled}
    scope = replace(
        scope,
        clauses=[
            replace(clause, covers_jobs=False, paths=(), pinned=(), files=())
            for clause in scope.clauses
            if clause.id in exercised
        ],
        exhaustive=False,
    )
    return Run(scope, tally, examples)
