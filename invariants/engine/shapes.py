"""The shapes of a generated history, and the order in which the search takes them.

A plain state machine picks each step from all kinds and stops after fifty, so it rarely lines up four rare steps and
never repeats one thirty times. A drill repeats one move, and the moves take turns at it. A deep history has a few
kinds of move, in stretches that carry a repeat count. A broad one is long, and lacks a random few kinds, which might
undo what the others build up (swarm testing).
"""

import itertools
import math
from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple

from invariants.history import History, acts, length, unrolled
from invariants.spec import Move, Place
from invariants.steps import Crash, Repeat, Restart, Step, Together

MoveTable = dict[str, list[Move]]
Shape = Literal["drill", "broad", "deep"]

_DRILL: tuple[Shape, ...] = ("drill",)
_FIRST_CYCLE: tuple[Shape, ...] = ("broad", "drill", "drill")  # deep histories cost the most, so they wait
_CYCLE: tuple[Shape, ...] = ("broad", "drill", "broad", "drill", "drill", "deep", "drill")
_ENDS: tuple[Place, ...] = ("first", "last")
_REPEATS = (1,) * 8 + (3, 8, 21, 34, 55)
_FIRST_LAP = 44  # uses of each move, before any is drilled for longer
_FIRST_LAP_EVERYDAY = 66  # past a counter of 64
_DRILL_STEPS = 240  # since a restart or a look takes time too, though it is no act


class Outline(NamedTuple):
    seed: int  # of all its other choices: a Hypothesis draw for each would cost more than running the steps
    guests: int  # moves of other invariants
    stretches: int


def placed(moves: list[Move], *places: Place) -> list[Move]:
    return [move for move in moves if move.place in places]


class Composer:
    """Makes one history after another from an invariant's moves. `longest` is in acts."""

    def __init__(self, table: MoveTable, focus: str, longest: int, seed: int) -> None:
        self._table, self._focus, self._longest, self._seed = table, focus, longest, seed
        self._always, self._own = placed(table[focus], "always"), placed(table[focus], "any")
        self._leads = self._laps(Random(f"{seed} {focus}"))
        self._made = 0
        # The moves of everyday life are drilled first, since most counters count those.
        first_lap = _DRILL * len(self._always) + _FIRST_CYCLE * math.ceil(len(self._own) / 2)
        roomy = longest > _FIRST_LAP
        shapes = itertools.chain[Shape](first_lap if roomy else (), itertools.cycle(_CYCLE))
        self._shapes = (shape for shape in shapes if shape != "drill" or roomy)

    def compose(self, outline: Outline) -> History:
        self._made += 1
        shape, table = next(self._shapes), self._table
        # The run's seed goes in too, since Hypothesis's first example is the same for all.
        choose = Random(f"{self._seed} {self._made} {outline.seed}")
        foreign = [(name, move) for name in table if name != self._focus for move in placed(table[name], "any")]
        guests = choose.sample(foreign, 0 if shape == "drill" else min(len(foreign), outline.guests))
        names = dict.fromkeys([self._focus, *(name for name, _ in guests)])
        opening, closing = (
            _once_each([m for name in names for m in placed(table[name], end)], choose) for end in _ENDS
        )
        swarm, room = [move for _, move in guests] + self._always, self._longest - acts(opening)
        if shape == "drill":
            middle = self._drill(closing, room - acts(closing), choose)
        elif shape == "broad":
            swarm += [move for move in self._own if choose.random() < 0.9]
            middle = _stretches(swarm or self._own, [1] * (self._longest // 2), room, choose)
        else:
            swarm += choose.sample(self._own, min(len(self._own), choose.randint(1, 3))) + self._always
            middle = _stretches(swarm, choose.choices(_REPEATS, k=outline.stretches), room, choose)
        return (*opening, *middle, *closing)

    def _laps(self, choose: Random) -> Iterator[tuple[list[History], int]]:
        """The ways of each move in turn, and the most uses of them. The first lap leaves only its order to chance."""
        yield from ((move.ways[:2], _FIRST_LAP_EVERYDAY) for move in self._always)
        cheap_first = sorted(choose.sample(self._own, len(self._own)), key=_starts_anew)
        yield from ((move.ways[:2], _FIRST_LAP) for move in cheap_first)
        while moves := self._always + choose.sample(self._own, len(self._own)):
            yield from ((_two_ways(move, choose), _DRILL_STEPS) for move in moves)

    def _drill(self, closing: History, room: int, choose: Random) -> Iterator[Step]:
        """One move again and again, and then each move once, to show what that has changed."""
        ways, uses = next(self._leads)
        everyday = _once_each(self._always, choose)
        afterwards = (*everyday, *closing, *_once_each(choose.sample(self._own, len(self._own)), choose))
        # A move that does not call the system would go unnoticed by it.
        stretch = tuple(step for way in ways for step in (*way, *(() if acts(way) else everyday)))
        room -= acts((*everyday, *afterwards))
        times = min(uses // len(ways), room // max(acts(stretch), 1), _DRILL_STEPS // length(stretch))
        yield from (*everyday, Repeat(max(times, 1), stretch), *afterwards)


def _stretches(swarm: list[Move], counts: list[int], room: int, choose: Random) -> Iterator[Step]:
    """One stretch of moves for each repeat count, as far as there is room for their acts."""
    ways = [_two_ways(move, choose) for move in swarm]
    weights = [1 if _starts_anew(move) else 2 for move in swarm]
    for count in counts:
        moves = choose.choices(ways, weights, k=1 if count == 1 else choose.randint(1, 2))
        stretch = tuple(step for move in moves for step in choose.choice(move))
        if (times := min(count, room // max(acts(stretch), 1))) > 0:
            room -= times * acts(stretch)
            yield from stretch if times == 1 else [Repeat(times, stretch)]


def _starts_anew(move: Move) -> bool:
    """A start costs as much as ten acts, or far more."""
    return any(isinstance(step, Restart | Crash | Together) for way in move.ways[:2] for step in unrolled(way))


def _two_ways(move: Move, choose: Random) -> list[History]:
    """A history keeps to two ways of each move, so that its steps meet on the same file, model or conversation."""
    return choose.sample(move.ways, min(len(move.ways), 2))


def _once_each(moves: list[Move], choose: Random) -> History:
    return tuple(step for move in moves for step in choose.choice(move.ways))
