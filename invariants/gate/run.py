"""The gate from end to end: the old build first, then the move, then the new build."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.case import Case
from invariants.engine.check import Progress
from invariants.engine.plan import Plan
from invariants.errors import UsageError
from invariants.gate import doubts, real_home
from invariants.gate.aging import age_all
from invariants.gate.clauses import Comparison
from invariants.gate.continuity import properties, watched
from invariants.gate.crossing import Crossed, cross_all
from invariants.gate.doubts import unlived as unlived
from invariants.gate.migration import Migration
from invariants.gate.names import Names, Outline, outline_of
from invariants.gate.partial import SoFar
from invariants.gate.result import FORMAT, ClauseChange, GateReport, SideSummary
from invariants.gate.saved import Before
from invariants.gate.selection import Selection, invariant_of
from invariants.gate.settings import gate_settings
from invariants.gate.sides import Crossing, Side, run_before, unmatched
from invariants.inputs import suggest
from invariants.probe.results import now
from invariants.system import System
from invariants.world.copies import Copy
from invariants.world.world import World


@dataclass(frozen=True)
class GateOptions:
    selection: Selection = field(default_factory=Selection)
    migrate: str | None = None
    home: Path | None = None
    seed: int = 0
    budget: float | None = None
    jobs: int = 1
    progress: Progress | None = None
    so_far: SoFar = field(default_factory=SoFar)


def record(config: Config, options: GateOptions) -> Before:
    """The before side alone, with no new build in sight."""
    options.selection.check(config.clauses, config.claims)
    return replace(aged_only(config, options.jobs), side=_run_old(config, options, (), options.budget))


def aged_only(config: Config, jobs: int = 1) -> Before:
    system, lives = age_all(config, None, None, jobs, gate_settings(config).waive)
    return Before(now(), outline_of(system), Side(), lives)


def gate(old: Config | Before, new: Config, options: GateOptions) -> tuple[GateReport, Before]:
    began, at, selection = time.monotonic(), now(), options.selection
    migration = None if options.migrate is None else Migration.from_text(options.migrate, new)
    settings = gate_settings(new)
    if isinstance(old, Config):
        selection.check([*old.clauses, *new.clauses], [*old.claims, *new.claims])
        real = real_home.read(options.home) if options.home else None
        confinement = _confinement(old, real, options) | _confinement(new, real, options)
        old_system, lives = age_all(old, real, options.home, options.jobs, settings.waive)
        before = Before(at, outline_of(old_system), Side(), lives)
    else:
        selection.check([*(one.id for one in old.side.scope.clauses), *new.clauses], [*old.outline.claims, *new.claims])
        old_system, before = System(new, old.outline.capabilities), old
        confinement = _confinement(new, None, options)
    system, crossed = cross_all(new, before.outline, before.lives, migration, selection, options.jobs)

    _check_renamed(settings.renamed, outline_of(system), new)
    renamed = crossed.merged | settings.renamed
    forward = Names.between(before.outline, outline_of(system), renamed)
    back = Names.between(outline_of(system), before.outline, {to: name for name, to in forward.renamed.items()})
    options.so_far.properties = list(properties(before.outline, system, forward, before.lives, crossed, selection))
    own = _own_cases(system, back, old_system, options)
    if isinstance(old, Config):
        # The new build runs all that the old one did, and its counterexamples are shrunk, so it gets the larger half.
        left = options.budget and max(0.4 * (options.budget - (time.monotonic() - began)), options.budget / 4)
        before.side = _run_old(old, options, list(Crossing(back, old_system).cases(own)), left)
    comparison = Comparison(
        before.side,
        old if isinstance(old, Config) else None,
        list(before.outline.claims),
        Crossing(forward, system),
        back,
        selection,
        Side(tally=options.so_far.after),
    )
    options.so_far.old_keys = comparison.old_keys
    if isinstance(old, Config):
        old_system = System(new, old_system.capabilities)
    comparison.run(own, unmatched(own, before.side.enumerated, old_system, back), options.jobs, options.progress)
    changes = _with_lives(list(comparison.changes()), comparison, before, crossed)
    changes += options.so_far.properties
    doubts.settle(changes, settings.waive)
    problems, notes = doubts.of_the_old_build(before.lives, settings.waive)
    problems += doubts.of_the_budget(before.side.tally, saved=not isinstance(old, Config))
    tallies = (before.side.tally, comparison.after.tally)
    report = GateReport(
        FORMAT,
        0,
        SideSummary("", before.at, tallies[0].cases, saved=not isinstance(old, Config)),
        SideSummary("", at, tallies[1].cases),
        options.migrate,
        changes,
        [aged.script.name for aged in before.lives if aged.script.name in crossed.lived],
        forward.renamed,
        _problems(changes, before, [*problems, *crossed.problems], selection),
        sorted(confinement | tallies[0].notes | tallies[1].notes) + notes + _notes(comparison),
        dict(sorted((tallies[0].left_out | tallies[1].left_out).items())),
    )
    return decided(report), before


def decided(report: GateReport) -> GateReport:
    for change in report.clauses:
        if change.verdict == "inconclusive":
            change.change = "inconclusive"
    doubt = report.problems or any(change.inconclusive for change in report.clauses)
    report.status = 1 if any(change.failing for change in report.clauses) else 3 if doubt else 0
    return report


def _confinement(config: Config, real: Copy | None, options: GateOptions) -> set[str]:
    """What the report must say of it. Nothing has run yet, so a real home can still be refused."""
    with World(config) as world:
        if real and options.home:
            real_home.require_protected(real, options.home, world)
        return world.confinement.notes


def _check_renamed(renamed: dict[str, str], new: Outline, config: Config) -> None:
    """An entry for an earlier move may stay, so long as its new name is one of the new side's."""
    for name, to in renamed.items():
        if to not in new.names:
            raise UsageError(f"{config.path}: gate.renamed.{name}: this config has no `{to}`. {suggest(to, new.names)}")


def _run_old(config: Config, options: GateOptions, offered: Sequence[Case], seconds: float | None) -> Side:
    return run_before(config, options.selection, offered, options.seed, options.jobs, seconds, options.progress)


def _own_cases(system: System, back: Names, old: System, options: GateOptions) -> list[Case]:
    """All of the new side's enumerated cases, and those generated ones that go where the old side's cannot."""
    if not (clauses := options.selection.clauses_of(system.config)):
        return []
    plan = Plan(system, clauses)
    gained = system.capabilities - old.capabilities or None in (back.files | back.jobs).values()
    generated = plan.generated(options.seed) if gained and options.budget is None else ()
    stand_in = System(system.config, old.capabilities)
    return plan.enumerated() + [c for c in generated if back.missing(c.steps) or stand_in.cannot_run(c.steps)]


def _with_lives(changes: list[ClauseChange], found: Comparison, before: Before, crossed: Crossed) -> list[ClauseChange]:
    """Adds what the clauses saw across the move. Only one that judged the old build too can tell what is new."""
    system, keys = found.forward.to, {loss.key for loss in crossed.losses}
    excused = {found.forward.names.key(key, keys) for aged in before.lives for key in aged.broken}
    excused |= found.old_keys | found.excused
    old = System(system.config, before.outline.capabilities)
    entries = {change.id: change for change in changes}
    for id, clause in system.config.clauses.items():
        judged = invariant_of(id) in before.outline.claims and not old.lacks(clause.needs)
        if not (judged and found.selection.watches(id)):
            continue
        if seen := watched(crossed.losses, excused, id):
            entry = entries.setdefault(id, ClauseChange(id, "regressed", "clauses", clause.promise))
            shown = {finding.kind for finding in entry.regressions}
            entry.change = "regressed"
            entry.regressions = entry.regressions + [finding for finding in seen if finding.kind not in shown]
        elif id in crossed.doubts:
            entries.setdefault(id, ClauseChange(id, "unchanged", "clauses", clause.promise)).doubt(crossed.doubts[id])
    return list(entries.values())


def _problems(changes: list[ClauseChange], before: Before, known: list[str], selection: Selection) -> list[str]:
    if control := before.side.tally.control:
        return [f"the old build fails the healthy control, so nothing can be compared with it: {control}"]
    problems = list(dict.fromkeys(known))
    compared = [change.id for change in changes if change.compared or change.failing or change.inconclusive]
    for name in selection.only:
        if not any(name in (id, invariant_of(id)) for id in compared):
            problems.append(f"--only {name}: nothing of it could be compared")
    clauses = [change for change in changes if change.part == "clauses"]
    if not compared or (clauses and not any(change.id in compared for change in clauses)):
        problems += ["no clause was judged on both sides"] * (not problems)
    return problems


def _notes(comparison: Comparison) -> list[str]:
    fresh = comparison.excused - comparison.old_keys
    return [f"not blamed on the move, since the old build shows it too when tried again: {k}" for k in sorted(fresh)]
