"""The engine: runs cases in a world, or in several at once, and adds up what the clauses find."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Protocol, Self

from invariants.config import Config
from invariants.drivers.child import TIMED_OUT
from invariants.engine.case import CONTROL, Case
from invariants.engine.findings import SHRINK_SECONDS, counterexamples
from invariants.engine.judge import judge
from invariants.engine.plan import Plan, selection
from invariants.engine.tally import OUT_OF_TIME, Tally
from invariants.engine.verdicts import Run
from invariants.world.world import World

# After this many timeouts in one family, the rest of it is left out: its clauses are inconclusive already.
_TIMEOUTS = 3


@dataclass(frozen=True)
class Options:
    only: Sequence[str] = ()
    seed: int = 0
    budget: float | None = None  # seconds; what the enumerated cases leave of it goes to the search
    jobs: int = 1
    shard: tuple[int, int] = (1, 1)
    config_option: str = ""


class Progress(Protocol):
    def __call__(self, tally: Tally, enumerated: int, side: str = "") -> None: ...


class Bench:
    """A system in its world, with the plan for it."""

    def __init__(self, config: Config, only: Sequence[str] = (), jobs: int = 1) -> None:
        selection(config, only)
        self._config, self._only, self._jobs = config, only, jobs

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._pool = None
            if self._jobs > 1:
                from invariants.engine.pool import Pool

                self._pool = stack.enter_context(Pool(self._jobs, partial(_worker, self._config, self._only)))
            self.world = stack.enter_context(World(self._config))
            self.plan = Plan(self.world.system, self._only)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, case: Case) -> Tally:
        return judge(case, self.world.run(case.steps), self.plan.clauses)

    def run_all(self, cases: Iterable[Case]) -> Iterator[tuple[Case, Tally]]:
        """In the order in which they finish."""
        if self._pool is None:
            yield from ((case, self.run(case)) for case in cases)
            return
        for case, tally in self._pool.run(cases):
            yield case, tally or lost(case, "the worker that ran it died")


def lost(case: Case, why: str) -> Tally:
    tally = Tally()
    tally.add_trouble(case.name, case.clauses, why)
    return tally


def check(config: Config, options: Options, progress: Progress | None = None) -> Run:
    end = None if options.budget is None else time.monotonic() + options.budget
    with Bench(config, options.only, options.jobs) as bench:
        plan, (shard, shards) = bench.plan, options.shard
        enumerated = plan.enumerated()[shard - 1 :: shards]
        generated = islice(plan.generated(options.seed, endless=end is not None), shard - 1, None, shards)
        tally = run_cases(bench, enumerated, generated, end, progress, count_control=shard == 1)
        scope = plan.scope(options.config_option)
        seconds = SHRINK_SECONDS if options.budget is None else min(SHRINK_SECONDS, options.budget / 4)
        return Run(scope, tally, counterexamples(bench.world, tally, dict(scope.accepted), seconds))


def run_cases(
    bench: Bench,
    enumerated: Sequence[Case],
    generated: Iterable[Case] = (),
    end: float | None = None,
    progress: Progress | None = None,
    count_control: bool = True,
) -> Tally:
    """The healthy control, and if it works the cases, until the monotonic time `end`."""
    control = bench.run(CONTROL)
    tally = Tally(left_out=dict(bench.plan.left_out))
    if count_control or control.control:
        tally.add(control)
    if control.control or not bench.plan.clauses:
        return tally
    timeouts: Counter[str] = Counter()

    def due() -> Iterator[Case]:
        for number, case in enumerate(chain(enumerated, generated)):
            if end is not None and time.monotonic() > end:
                tally.left_out |= dict.fromkeys((case.name for case in enumerated[number:]), OUT_OF_TIME)
                begun = {clause for case in enumerated[:number] for clause in case.clauses}
                for case in enumerated[number:]:
                    untried = tuple(clause for clause in case.clauses if clause not in begun)
                    tally.add(lost(Case(case.name, (), untried), "the budget ran out before this, its first case"))
                    begun.update(untried)
                if number <= len(enumerated):
                    tally.left_out["generated histories"] = OUT_OF_TIME
                return
            if timeouts[case.family] < _TIMEOUTS:
                yield case
            elif number < len(enumerated):
                tally.left_out[case.name] = f"{_TIMEOUTS} cases like it timed out"

    for case, found in bench.run_all(due()):
        tally.add(found)
        timeouts[case.family] += TIMED_OUT in found.trouble
        if progress:
            progress(tally, len(enumerated) + count_control)
    return tally


@contextmanager
def _worker(config: Config, only: Sequence[str]) -> Iterator[Callable[[Case], Tally]]:
    with Bench(config, only) as bench:
        yield bench.run
