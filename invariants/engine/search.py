"""Generates histories that mix the moves of all the claimed invariants.

A plain state machine picks each step from all kinds and stops after fifty, so it rarely lines up four rare steps and
never repeats one thirty times. Here each history draws on a few kinds only (swarm testing), and a stretch of steps
carries a repeat count. Histories are generated first and then run as any other case.
"""

import itertools
from collections.abc import Iterator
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
_REPEATS = (1,) * 12 + (2, 3, 5, 8, 13, 21, 34, 55)
_BATCH = 40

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
        _cases(plan, focus, _histories(table, focus, longest, seed), seed, None if endless else each)
        for focus in focuses
    ]
    return (case for layer in itertools.zip_longest(*streams) for case in layer if case)


def _cases(
    plan: "Plan", focus: str, strategy: st.SearchStrategy[History], seed: int, most: int | None
) -> Iterator[Case]:
    clauses = tuple(clause.id for clause in plan.clauses if clause.invariant == focus)
    seen: set[int] = set()
    spent = 0
    for batch in itertools.count():
        before = len(seen)
        for steps in _draw(strategy, f"{seed} {focus} {batch}"):
            if most is not None and spent >= most:
                return
            if (fingerprint := hash(repr(steps))) not in seen:
                seen.add(fingerprint)
                spent += max(acts(steps), 1)
                yield Case(f"{focus}/search: seed {seed}, history {len(seen)}", steps, clauses)
        if len(seen) == before:
            return


def _histories(table: MoveTable, focus: str, longest: int, seed: int) -> st.SearchStrategy[History]:
    own = _placed(table[focus], "any")
    foreign = [(name, move) for name in table if name != focus for move in _placed(table[name], "any")]

    @st.composite
    def history(draw: st.DrawFn) -> History:
        # One source of choices for a history: a Hypothesis draw for each would cost more than running the steps.
        choose = draw(st.randoms(use_true_random=True))
        choose.seed(f"{seed} {choose.random()}")  # Hypothesis's first example is otherwise the same for every seed
        guests = choose.sample(foreign, min(len(foreign), draw(st.sampled_from((0, 0, 1, 2)))))
        swarm = choose.sample(own, min(len(own), draw(st.sampled_from((3, 2, 4, 5))))) + [move for _, move in guests]
        involved = [move for name in dict.fromkeys([focus, *(name for name, _ in guests)]) for move in table[name]]
        swarm += _placed(table[focus], "always") * 2
        # Each move keeps to two of its ways, so that steps meet on the same file, model or conversation.
        ways = [choose.sample(move.ways, min(len(move.ways), 2)) for move in swarm]
        steps = [step for move in _placed(involved, "first") for step in choose.choice(move.ways)]
        room = max(longest - acts(steps), 0)
        for _ in range(draw(st.sampled_from((12, 8, 16, 24)))):
            times = choose.choice(_REPEATS)
            stretch: list[Step] = []
            for _ in range(1 if times == 1 else choose.randint(1, 3)):
                stretch += choose.choice(choose.choice(ways))
            if times := min(times, room // max(acts(stretch), 1)):
                room -= times * acts(stretch)
                steps += stretch if times == 1 else [Repeat(times, tuple(stretch))]
        return (*steps, *(step for move in _placed(involved, "last") for step in choose.choice(move.ways)))

    return history()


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
