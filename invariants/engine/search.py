"""Generates histories that mix the moves of all the claimed invariants.

A plain state machine picks each step from all kinds and stops after fifty, so it rarely lines up four rare steps and
never repeats one thirty times. Here a history is either deep, with a few kinds of move in stretches that carry a repeat
count, or broad: long, and without a random few kinds, which might undo what the others build up (swarm testing).
Histories are generated first and then run as any other case.
"""

import itertools
from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING, Any
from unittest import mock

import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from invariants.engine.case import Case
from invariants.history import History, acts
from invariants.spec import Move, Place
from invariants.steps import Repeat, Step
from invariants.system import System

if TYPE_CHECKING:
    from invariants.engine.plan import Plan

# The acts that a default run spends on each invariant, and the most in one history. A command or a service starts a
# program for most of them.
_EFFORT = {"python": (300, 100), "process": (300, 100), "command": (40, 12), "service": (40, 20)}
_LONGEST = 160
_REPEATS = (1,) * 8 + (3, 8, 21, 34, 55)
_ENDS: tuple[Place, ...] = ("first", "last")
_BATCH = 12

MoveTable = dict[str, list[Move]]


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


def search(plan: "Plan", seed: int, endless: bool) -> Iterator[Case]:
    table = moves_of(plan.system)
    invariants = dict.fromkeys(clause.invariant for clause in plan.clauses)
    focuses = [name for name in invariants if _placed(table[name], "any", "always")]
    each, longest = _EFFORT[plan.config.system.driver]
    if plan.config.check.search:
        each, longest = plan.config.check.search, min(plan.config.check.search, _LONGEST)
    streams = [
        _cases(plan, focus, _drawn(table, focus, longest, seed), seed, None if endless else each) for focus in focuses
    ]
    return (case for layer in itertools.zip_longest(*streams) for case in layer if case)


def _cases(plan: "Plan", focus: str, histories: Iterator[History], seed: int, most: int | None) -> Iterator[Case]:
    clauses = tuple(clause.id for clause in plan.clauses if clause.invariant == focus)
    spent = 0
    for number, steps in enumerate(histories, 1):
        yield Case(f"{focus}/search: seed {seed}, history {number}", steps, clauses)
        spent += max(acts(steps), 1)
        if most is not None and spent >= most:
            return


def _drawn(table: MoveTable, focus: str, longest: int, seed: int) -> Iterator[History]:
    """Deep and broad histories in turn, until a whole batch brings nothing new."""
    shapes = [_histories(table, focus, longest, seed, broad) for broad in (False, True)]
    seen: set[int] = set()
    for batch in itertools.count():
        before = len(seen)
        pairs = zip(*(_draw(shape, f"{seed} {focus} {batch}") for shape in shapes), strict=False)
        for steps in itertools.chain.from_iterable(pairs):
            if (fingerprint := hash(repr(steps))) not in seen:
                seen.add(fingerprint)
                yield steps
        if len(seen) == before:
            return


def _histories(table: MoveTable, focus: str, longest: int, seed: int, broad: bool) -> st.SearchStrategy[History]:
    own = _placed(table[focus], "any")
    foreign = [(name, move) for name in table if name != focus for move in _placed(table[name], "any")]

    @st.composite
    def history(draw: st.DrawFn) -> History:
        # One source of choices for a history: a Hypothesis draw for each would cost more than running the steps.
        # The seed goes in too, since Hypothesis's first example is the same for all.
        choose = Random(f"{seed} {broad} {draw(st.integers(0, 2**64))}")
        guests = choose.sample(foreign, min(len(foreign), draw(st.sampled_from((0, 0, 1, 2)))))
        swarm = [move for _, move in guests] + _placed(table[focus], "always")
        if broad:
            swarm += [move for move in own if choose.random() < 0.9]
            counts = [1] * (longest // 2)
        else:
            swarm += choose.sample(own, min(len(own), choose.randint(1, 3))) + _placed(table[focus], "always")
            counts = choose.choices(_REPEATS, k=draw(st.sampled_from((12, 8, 16))))
        involved = [move for name in dict.fromkeys([focus, *(name for name, _ in guests)]) for move in table[name]]
        opening, closing = (
            [step for move in _placed(involved, place) for step in choose.choice(move.ways)] for place in _ENDS
        )
        return (*opening, *_stretches(swarm or own, counts, longest - acts(opening), choose), *closing)

    return history()


def _stretches(swarm: list[Move], counts: list[int], room: int, choose: Random) -> Iterator[Step]:
    """One stretch of moves for each repeat count, as far as there is room for their acts."""
    # Each move keeps to two of its ways, so that steps meet on the same file, model or conversation.
    ways = [choose.sample(move.ways, min(len(move.ways), 2)) for move in swarm]
    for count in counts:
        moves = choose.choices(ways, k=1 if count == 1 else choose.randint(1, 2))
        stretch = tuple(step for move in moves for step in choose.choice(move))
        if (times := min(count, room // max(acts(stretch), 1))) > 0:
            room -= times * acts(stretch)
            yield from stretch if times == 1 else [Repeat(times, stretch)]


def _draw(strategy: st.SearchStrategy[History], seed: str) -> list[History]:
    drawn: list[History] = []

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
    @hypothesis.given(strategy)
    def collect(steps: History) -> None:
        drawn.append(steps)

    # Hypothesis also draws on constants in whichever modules are imported, and caches them in the working folder.
    # Either would make a seed mean different histories under pytest and on the command line.
    with mock.patch.object(providers, "_get_local_constants", _no_constants):
        collect()
    return drawn


def _no_constants() -> Any:
    return providers.Constants()  # type: ignore[attr-defined]


def _placed(moves: list[Move], *places: Place) -> list[Move]:
    return [move for move in moves if move.place in places]
