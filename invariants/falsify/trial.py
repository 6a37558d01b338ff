"""Runs one variant on the same engine as any check."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path

from msgspec import Struct

from invariants.config import Config, load_config
from invariants.engine.case import CONTROL, Case
from invariants.engine.check import Bench, run_cases
from invariants.engine.findings import causes, counterexample, unshrunk
from invariants.engine.plan import Plan
from invariants.engine.story import Moment
from invariants.engine.tally import Tally, Violation
from invariants.engine.verdicts import Run, conclude
from invariants.falsify.catalogue import Move, Variant
from invariants.gate.run import GateOptions, aged_only, gate
from invariants.gate.saved import Before
from invariants.gate.selection import Selection
from invariants.history import History

# Ample, so that the generated pages tell the same stories on a slow machine.
_SHRINK_SECONDS = 300


class SaboteurResult(Struct):
    name: str
    clause: str
    caught: bool
    story: str
    deep: bool = False
    cases: int = 0  # run until it was caught
    violated: list[str] = []  # its row of the matrix: every clause that those cases showed violated
    message: str = ""  # what the clause saw, or what went wrong
    steps: History = ()
    counterexample: list[Moment] = []
    minimal: bool = False  # the counterexample was shrunk until each step is needed


class HonestResult(Struct):
    name: str
    accused: bool
    story: str
    cases: int = 0
    clauses: list[str] = []  # those that were violated, or were left inconclusive
    message: str = ""
    counterexample: list[Moment] = []


def try_variant(base: Config, variant: Variant, seed: int = 0, shrink: bool = True) -> SaboteurResult | HonestResult:
    if variant.move:
        return _try_move(variant.config(base), variant, variant.move)
    with Bench(variant.config(base)) as bench:
        if variant.clause:
            return _try_saboteur(bench, variant, variant.clause, seed, shrink)
        return _try_honest(bench, variant, seed)


def hunt(bench: Bench, clause: str, cases: Iterable[Case]) -> tuple[Tally, Violation | None]:
    """Run cases until this clause is violated. Only that counts: a crash, or another clause, does not."""
    tally = Tally()
    for case in cases:
        tally.add(found := bench.run(case))
        if own := causes(violation for violation in found.violations.values() if violation.key.clause == clause):
            return tally, own[0][0]
        if tally.control:
            break
    return tally, None


def _try_saboteur(bench: Bench, variant: Variant, clause: str, seed: int, shrink: bool) -> SaboteurResult:
    plan, world = Plan(bench.world.system, [clause]), bench.world
    tally, found = hunt(
        bench, clause, chain([CONTROL], () if variant.deep else plan.enumerated(), plan.generated(seed))
    )
    violated = sorted({violation.key.clause for violation in tally.violations.values()})
    result = SaboteurResult(variant.name, clause, found is not None, variant.story, variant.deep, tally.cases, violated)
    if found:
        example = counterexample(world, found, _SHRINK_SECONDS) if shrink else unshrunk(found, world.run(found.steps))
        result.message, result.steps, result.counterexample = example.message, example.steps, example.story
        result.minimal = example.minimal
    else:
        result.message = tally.control or tally.trouble
    return result


def _try_honest(bench: Bench, variant: Variant, seed: int) -> HonestResult:
    """Every clause judges; those that it touches must also come out as held."""
    plan = Plan(bench.world.system, variant.touches)
    tally = run_cases(bench, plan.enumerated(), plan.generated(seed))
    report = conclude(Run(plan.scope(), tally, []))
    doubted = [clause for clause in report.clauses if clause.verdict == "inconclusive"]
    clauses = sorted({*(clause.id for clause in doubted), *(found.key.clause for found in tally.violations.values())})
    result = HonestResult(variant.name, bool(clauses or report.status), variant.story, tally.cases, clauses)
    if tally.violations:
        example = counterexample(bench.world, causes(tally.violations.values())[0][0])
        result.message, result.counterexample = f"{example.key.clause}: {example.message}", example.story
    else:
        result.message = next(chain((clause.cause for clause in doubted), report.problems), "")
    return result


def _try_move(config: Config, variant: Variant, move: Move) -> SaboteurResult | HonestResult:
    """Both builds are sound, so only the lives are run, and for a saboteur only until it is caught."""
    selection = Selection([variant.clause] if variant.clause else ["continuity", "migration"], bool(variant.clause))
    report, _ = gate(_aged(config.here / move.before), config, GateOptions(selection, move.migrate))
    failing = [change for change in report.clauses if change.failing]
    names, lives = [change.id for change in failing], len(report.lives)
    own = [found for change in failing if variant.clause in (None, change.id) for found in change.regressions]
    message, story = (own[0].message, own[0].story) if own else (next(iter(report.problems), ""), [])
    if variant.clause:
        return SaboteurResult(
            variant.name, variant.clause, bool(own), variant.story, False, lives, names, message, (), story
        )
    return HonestResult(variant.name, bool(report.status), variant.story, lives, names, message, story)


@cache
def _aged(config: Path) -> Before:
    return aged_only(load_config(config))
