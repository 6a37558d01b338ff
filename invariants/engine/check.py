"""The engine: runs cases in a world, or in several at once, and adds up what the clauses find."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Literal, Protocol, Self

from invariants.config import Config
from invariants.drivers.child import TIMED_OUT
from invariants.engine.case import CONTROL, Case
from invariants.engine.excuses import Excuses
from invariants.engine.findings import SHRINK_SECONDS, each_counterexample
from invariants.engine.plan import Plan, selection
from invariants.engine.tally import OUT_OF_TIME, Tally
from invariants.engine.verdicts import Run
from invariants.world.world import World

# After this many timeouts in one family, the rest of it is left out: its clauses are inconclusive already.
_TIMEOUTS = 3
_TIMED_OUT = f"{_TIMEOUTS} cases like it timed out"
_REMEDIES = {
    OUT_OF_TIME: f"{OUT_OF_TIME}. Give a larger --budget or none, or use --jobs",
    _TIMED_OUT: f"{_TIMEOUTS} like them timed out. Mend the hang, or raise system.timeout",
}

# What becomes of a violation that the accepted list covers. The gate and `falsify` count it like any other.
type Listed = Literal["counted", "excused", "surveyed"]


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

    def __init__(self, config: Config, only: Sequence[str] = (), jobs: int = 1, listed: Listed = "counted") -> None:
        selection(config, only)
        self._config, self._only, self._jobs, self._listed = config, only, jobs, listed

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._pool = None
            if self._jobs > 1:
                from invariants.engine.pool import Pool

                self._pool = stack.enter_context(
                    Pool(self._jobs, partial(_worker, self._config, self._only, self._listed))
                )
            self.world = stack.enter_context(World(self._config))
            self.plan = Plan(self.world.system, self._only)
            entries = () if self._listed == "counted" else self.plan.accepted
            self.excuses = Excuses(self.world, entries, surveying=self._listed == "surveyed")
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def run(self, case: Case) -> Tally:
        return self.excuses.judge(case, self.world.run(case.steps), self.plan.clauses)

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


def check(
    config: Config,
    options: Options,
    progress: Progress | None = None,
    began: Callable[[Run, Plan], object] | None = None,
) -> Run:
    """`began` gets the run while it is still empty, so that the caller has what was found if it is interrupted."""
    end = deadline(options)
    with Bench(config, options.only, options.jobs, "excused") as bench:
        run = Run(bench.plan.scope(options.config_option), Tally(), [])
        if began:
            began(run, bench.plan)
        run_plan(bench, options, end, progress, run.tally)
        seconds = SHRINK_SECONDS if options.budget is None else min(SHRINK_SECONDS, options.budget / 4)
        for example in each_counterexample(bench.world, run.tally, seconds, bench.excuses.read):
            run.counterexamples.append(example)
        return run


def deadline(options: Options) -> float | None:
    return None if options.budget is None else time.monotonic() + options.budget


def run_plan(bench: Bench, options: Options, end: float | None, progress: Progress | None, into: Tally) -> Tally:
    """This shard's part of the enumerated cases and of the search."""
    plan, (shard, shards) = bench.plan, options.shard
    generated, owed = (
        islice(plan.generated(options.seed, endless), shard - 1, None, shards) for endless in (end is not None, False)
    )
    return run_cases(bench, plan.enumerated()[shard - 1 :: shards], generated, end, progress, shard == 1, owed, into)


def run_cases(
    bench: Bench,
    enumerated: Sequence[Case],
    generated: Iterable[Case] = (),
    end: float | None = None,
    progress: Progress | None = None,
    count_control: bool = True,
    owed: Iterable[Case] = (),
    into: Tally | None = None,
) -> Tally:
    """The healthy control, and if it works the cases, until the monotonic time `end`.

    `owed` are the first of `generated`: those that a run without a budget has. The rest may be left out freely.
    """
    tally = into or Tally()
    tally.left_out |= bench.plan.left_out
    control = bench.run(CONTROL)
    if count_control or control.control:
        tally.add(control)
    if control.control or not bench.plan.clauses:
        return tally
    timeouts: Counter[str] = Counter()

    def due() -> Iterator[Case]:
        for number, case in enumerate(chain(enumerated, generated)):
            if end is not None and time.monotonic() > end:
                unsearched = list(islice(owed, max(number - len(enumerated), 0), None))
                _leave_out(tally, enumerated[number:], unsearched, OUT_OF_TIME)
                if unsearched or number <= len(enumerated):
                    tally.left_out["generated histories"] = OUT_OF_TIME
                return
            if timeouts[case.family] < _TIMEOUTS:
                yield case
            elif number < len(enumerated):
                _leave_out(tally, [case], [], _TIMED_OUT)

    for case, found in bench.run_all(due()):
        tally.add(found)
        timeouts[case.family] += TIMED_OUT in found.trouble
        if progress:
            progress(tally, len(enumerated) + count_control)
    return tally


def _leave_out(tally: Tally, enumerated: Sequence[Case], generated: Sequence[Case], why: str) -> None:
    tally.left_out |= dict.fromkeys((case.name for case in enumerated), why)
    for case in (*enumerated, *generated):
        tally.add_unrun(case.clauses, _REMEDIES[why])


@contextmanager
def _worker(config: Config, only: Sequence[str], listed: Listed) -> Iterator[Callable[[Case], Tally]]:
    with Bench(config, only, listed=listed) as bench:
        yield bench.run
