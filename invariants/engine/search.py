"""Generates histories that mix the moves of all the claimed invariants. They then run as any other case."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import hypothesis
from hypothesis import strategies as st

from invariants.engine.case import Case
from invariants.engine.shapes import Composer, MoveTable, Outline, placed
from invariants.history import History, acts
from invariants.spec import Move
from invariants.system import System

if TYPE_CHECKING:
    from invariants.engine.plan import Plan

# The acts that a default run spends on each invariant, and the most in one history. A command or a service starts a
# program for most of them.
_EFFORT = {"python": (300, 100), "process": (300, 100), "command": (40, 12), "service": (40, 20)}
_LONGEST = 160
_BATCH = 12


def _number(bits: int) -> st.SearchStrategy[int]:
    """Made of booleans, since any other draw may take a constant from whichever modules are imported.

    A seed would then mean different histories under pytest and on the command line.
    """
    return st.tuples(*[st.booleans()] * bits).map(lambda drawn: sum(bit << place for place, bit in enumerate(drawn)))


_OUTLINES = st.builds(
    Outline, _number(12), _number(2).map((0, 0, 1, 2).__getitem__), _number(2).map((12, 8, 16, 12).__getitem__)
)


def moves_of(system: System) -> MoveTable:
    """Each claimed invariant's moves, without the ways that this system cannot run."""
    table: MoveTable = {}
    for name, settings in system.config.claims.items():
        table[name] = []
        for make in system.config.invariants[name].move_makers:
            for move in make(system, settings):
                ways = [system.fitted(way) for way in move.ways if not (system.cannot_run(way) or system.too_long(way))]
                if any(ways):
                    table[name].append(Move(move.name, *filter(None, ways), place=move.place))
    return table


def search(plan: Plan, seed: int, endless: bool) -> Iterator[Case]:
    table = moves_of(plan.system)
    invariants = dict.fromkeys(clause.invariant for clause in plan.clauses)
    each, longest = _EFFORT[plan.config.system.driver]
    if plan.config.check.search:
        each, longest = plan.config.check.search, min(plan.config.check.search, _LONGEST)
    streams = []
    for focus in (name for name in invariants if placed(table[name], "any", "always")):
        histories = _drawn(Composer(table, focus, longest, seed), f"{seed} {focus}")
        streams.append(_cases(plan, focus, histories, seed))
    # All that a default run does comes first, so that a budget which allows for it leaves none of it out.
    yield from _in_turn([_until_spent(stream, each) for stream in streams])
    if endless:
        yield from _in_turn(streams)


def _in_turn(streams: list[Iterator[Case]]) -> Iterator[Case]:
    return (case for layer in itertools.zip_longest(*streams) for case in layer if case)


def _cases(plan: Plan, focus: str, histories: Iterator[History], seed: int) -> Iterator[Case]:
    clauses = tuple(clause.id for clause in plan.clauses if clause.invariant == focus)
    for number, steps in enumerate(histories, 1):
        yield Case(f"{focus}/search: seed {seed}, history {number}", steps, clauses)


def _until_spent(cases: Iterator[Case], most: int) -> Iterator[Case]:
    spent = 0
    for case in cases:
        yield case
        spent += max(acts(case.steps), 1)
        if spent >= most:
            return


def _drawn(composer: Composer, seed: str) -> Iterator[History]:
    """Until a whole batch brings nothing new."""
    seen: set[int] = set()
    for batch in itertools.count():
        before = len(seen)
        for steps in map(composer.compose, _draw(f"{seed} {batch}")):
            if (fingerprint := hash(repr(steps))) not in seen:
                seen.add(fingerprint)
                yield steps
        if len(seen) == before:
            return


def _draw(seed: str) -> list[Outline]:
    drawn: list[Outline] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=_BATCH,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(_OUTLINES)
    def collect(outline: Outline) -> None:
        drawn.append(outline)

    collect()
    return drawn
