"""Runs the same cases on both builds."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.case import Case
from invariants.engine.check import Bench, Progress, run_cases
from invariants.engine.plan import Plan, Scope
from invariants.engine.tally import OUT_OF_TIME, Tally
from invariants.gate.names import Names
from invariants.gate.selection import Selection
from invariants.history import History, every_step
from invariants.protocol import VIEWS
from invariants.steps import Look
from invariants.system import System, need_in_words


class Side(Struct):
    """What one build did with its cases."""

    scope: Scope = msgspec.field(default_factory=lambda: Scope("", [], [], []))
    tally: Tally = msgspec.field(default_factory=Tally)
    enumerated: list[Case] = []
    generated: list[Case] = []


@dataclass
class Crossing:
    """Carries cases from one side to the system on the other."""

    names: Names
    to: System
    lost: dict[str, str] = field(default_factory=dict)  # clause: the first reason why one of its cases cannot cross

    def obstacle(self, steps: History) -> str | None:
        if missing := self.names.missing(steps):
            return f"it needs {missing}"
        if self.to.too_long(steps):
            return "its message is too long for an argument"
        return self.to.cannot_run(self.names.history(steps))

    def blindness(self, steps: History) -> str | None:
        """A history runs without the views that a system lacks, but is no longer the same test."""
        views = (view for step in every_step(steps) if isinstance(step, Look) for view in step.views if view in VIEWS)
        return next((f"it needs {need_in_words(view)}" for view in views if not self.to.offers(view)), None)

    def history(self, steps: History) -> History:
        return self.to.fitted(self.names.history(steps))

    def cases(self, cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            if not self.obstacle(case.steps):
                family, colon, detail = case.name.partition(":")
                yield Case(family + colon + self.names.text(detail), self.history(case.steps), case.clauses)

    def note_losses(self, cases: Iterable[Case]) -> None:
        for case in cases:
            if why := self.obstacle(case.steps) or self.blindness(case.steps):
                for clause in case.clauses:
                    self.lost.setdefault(clause, f'the new build cannot run "{case.name}": {why}')


def distinct(*groups: Iterable[Case]) -> list[Case]:
    """Each history once, for all the clauses that it was written for."""
    cases: dict[bytes, Case] = {}
    for group in groups:
        for case in group:
            same = cases.setdefault(history := msgspec.json.encode(case.steps), case)
            cases[history] = replace(same, clauses=tuple(dict.fromkeys(same.clauses + case.clauses)))
    return list(cases.values())


def written_for(cases: Iterable[Case], clauses: Sequence[str]) -> list[Case]:
    return [case for case in cases if not set(case.clauses).isdisjoint(clauses)]


def scope_of(plan: Plan) -> Scope:
    """Accepted violations are compared like any others."""
    return replace(plan.scope(), accepted=[])


def run_before(
    config: Config,
    selection: Selection,
    offered: Sequence[Case],
    seed: int,
    jobs: int,
    seconds: float | None,
    progress: Progress | None,
) -> Side:
    """The old build runs its own cases, and those that the new one has `offered`."""
    if not (clauses := selection.clauses_of(config)):
        return Side()
    end = None if seconds is None else time.monotonic() + seconds
    with Bench(config, clauses, jobs) as bench:
        enumerated = distinct(bench.plan.enumerated(), written_for(offered, clauses))
        generated: list[Case] = []

        def search() -> Iterator[Case]:
            for case in bench.plan.generated(seed, endless=end is not None):
                yield case
                generated.append(case)  # once the next is asked for, since the budget may end before it runs

        tally = run_cases(bench, enumerated, search(), end, progress and partial(progress, side="before: "))
        ran = [case for case in enumerated if tally.left_out.get(case.name) != OUT_OF_TIME]
        return Side(scope_of(bench.plan), tally, ran, generated)


def unmatched(cases: Iterable[Case], ran: Iterable[Case], old: System, back: Names) -> list[Case]:
    """Those of the new side's cases that the old build could have run, and did not."""
    histories = {msgspec.json.encode(case.steps) for case in ran}
    return [
        case
        for case in cases
        if not (back.missing(case.steps) or old.cannot_run(case.steps) or old.too_long(case.steps))
        and msgspec.json.encode(old.fitted(back.history(case.steps))) not in histories
    ]
