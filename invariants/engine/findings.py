"""Groups violations by cause, and gives each cause its shortest counterexample."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest

from msgspec import Struct

from invariants.engine.judge import Reader, assertions_of, key_of
from invariants.engine.patterns import gathered
from invariants.engine.shrink import shrink
from invariants.engine.story import Moment, tell
from invariants.engine.tally import Key, Tally, Violation
from invariants.history import History, acts, length
from invariants.spec import Assertion
from invariants.trace import Trace, steps_in
from invariants.world.world import World

SHRINK_SECONDS = 60.0  # for all of a run's counterexamples
_SECONDS_EACH = 15.0
_TRIES = 3  # to see again a violation that did not come the second time
_FEW_ACTS, _MANY_ACTS = 3, 12


class Counterexample(Struct):
    key: Key
    rank: tuple[int, int, str]
    case: str
    message: str
    steps: History
    story: list[Moment]
    minimal: bool = False  # each step is needed; false when the effort ran out first
    intermittent: bool = False


class _OutOfTime(Exception):
    pass


class _Runs:
    """Tries histories for one violation until a monotonic time, and keeps the shortest that showed it."""

    def __init__(self, world: World, key: Key, end: float, read: Reader) -> None:
        self._world, self._key, self._end, self._read = world, key, end, read
        self.best: tuple[History, Trace, Assertion] | None = None

    def in_time(self) -> bool:
        return time.monotonic() < self._end

    def shows(self, steps: History, as_final: bool = False) -> int:
        trace = self._world.run(steps)
        if not (broken := breach(trace, self._key, self._read)):
            return 0
        if as_final or not self.best or length(steps) <= length(self.best[0]):
            self.best = steps, trace, broken
        return min(steps_in(trace.events[: broken.event + 1]), length(steps))

    def still_fails(self, steps: History) -> int:
        if not self.in_time():
            raise _OutOfTime
        return self.shows(gathered(steps))


def cause_of(violation: Violation) -> tuple[str, str]:
    return violation.key.clause, violation.key.kind


def causes(violations: Iterable[Violation]) -> list[list[Violation]]:
    """Violations of one clause and kind are one cause. The cheapest to show comes first in each."""
    groups: dict[tuple[str, str], list[Violation]] = {}
    for violation in sorted(violations, key=lambda violation: (violation.rank, violation.key)):
        groups.setdefault(cause_of(violation), []).append(violation)
    return list(groups.values())


def counterexamples(world: World, tally: Tally, seconds: float = SHRINK_SECONDS) -> list[Counterexample]:
    return list(each_counterexample(world, tally, seconds))


def each_counterexample(
    world: World, tally: Tally, seconds: float, read: Reader = assertions_of
) -> Iterator[Counterexample]:
    by_clause: dict[str, list[Violation]] = {}
    for cause in causes(tally.violations.values()):
        by_clause.setdefault(cause[0].key.clause, []).append(cause[0])
    # Every clause's first cause gets its share of the time before any clause's second.
    in_turn = [violation for layer in zip_longest(*by_clause.values()) for violation in layer if violation]
    end = time.monotonic() + seconds
    for violation in in_turn:
        yield counterexample(world, violation, min(_SECONDS_EACH, end - time.monotonic()), read)


def counterexample(
    world: World, violation: Violation, seconds: float = _SECONDS_EACH, read: Reader = assertions_of
) -> Counterexample:
    found = unshrunk(violation)
    if seconds <= 0:
        return found
    runs = _Runs(world, violation.key, time.monotonic() + seconds, read)
    try:
        if shortest := shrink(violation.steps, runs.still_fails):
            # What comes by chance seldom comes at the last of many steps, so a long history needs fewer runs to tell.
            size = acts(shortest)
            again = 1 if size > _MANY_ACTS else 5 if size <= _FEW_ACTS and runs.in_time() else 2
            found.minimal = all(runs.shows(shortest, as_final=True) == length(shortest) for _ in range(again))
        found.intermittent = not found.minimal
        any(runs.best or (runs.in_time() and runs.shows(violation.steps)) for _ in range(_TRIES))
    except _OutOfTime:
        found.intermittent = not (runs.best or runs.shows(violation.steps))
    if runs.best:
        found.steps, _, broken = runs.best
        found.message, found.story = broken.message, tell(*runs.best)
    return found


def unshrunk(violation: Violation, trace: Trace | None = None, read: Reader = assertions_of) -> Counterexample:
    """The case as it ran. With its trace, the story also tells what came of each step."""
    broken = breach(trace, violation.key, read) if trace else None
    story = tell(violation.steps, trace, broken)
    if not broken:
        story[-1].violation = violation.message
    return Counterexample(violation.key, violation.rank, violation.case, violation.message, violation.steps, story)


def breach(trace: Trace, key: Key, read: Reader = assertions_of) -> Assertion | None:
    clause = trace.system.config.invariants[key.clause.partition(".")[0]].clauses[key.clause]
    with suppress(Exception):  # the tally already reports a clause that raises
        for assertion in read(clause, trace):
            if not assertion.holds and key_of(clause, assertion) == key:
                return assertion
    return None
