"""Compares what a check finds today with the accepted list."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.accepted import Accepted, load_accepted
from invariants.engine.case import Case
from invariants.engine.check import Bench, Options, Progress, run_cases
from invariants.engine.findings import causes
from invariants.engine.plan import Scope
from invariants.engine.tally import Tally, Violation
from invariants.engine.verdicts import Report, Run, conclude


@dataclass(frozen=True)
class Survey:
    scope: Scope
    tally: Tally
    listed: tuple[Accepted, ...]  # the whole list, also for clauses that were not selected
    stale: list[Accepted]

    @property
    def new(self) -> list[list[Violation]]:
        """By cause. They are not shrunk, since a shrunk history can break other clauses in ways that none listed."""
        known = {entry.key for entry in self.listed}
        found = causes(violation for violation in self.tally.violations.values() if violation.key not in known)
        rank = [clause.id for clause in self.scope.clauses]
        return sorted(found, key=lambda cause: (rank.index(cause[0].key.clause), cause[0].key.kind))

    def report_with(self, entries: Iterable[Accepted]) -> Report:
        """What this run comes to under another list."""
        scope = replace(self.scope, accepted=[(entry.key, entry.reason) for entry in entries])
        return conclude(Run(scope, self.tally, []))


def survey(config: Config, options: Options, progress: Progress | None = None) -> Survey:
    end = None if options.budget is None else time.monotonic() + options.budget
    with Bench(config, options.only, options.jobs) as bench:
        plan = bench.plan
        tally = run_cases(bench, plan.enumerated(), plan.generated(options.seed, end is not None), end, progress)
        stale = [] if tally.control else [entry for entry in plan.accepted if _is_stale(entry, bench, tally)]
        return Survey(plan.scope(), tally, load_accepted(config), stale)


def entries_for(cause: Iterable[Violation], reason: str) -> list[Accepted]:
    return [Accepted(one.key.clause, one.key.kind, one.key.subject, one.key.path, reason, one.steps) for one in cause]


def _is_stale(entry: Accepted, bench: Bench, tally: Tally) -> bool:
    """Its own history is run once more: a budget that ran out, or a hang, does not show that anything was mended."""
    if str(entry.key) in tally.violations:
        return False
    case = Case(f"accepted: {entry.key}", entry.steps, (entry.clause,))
    if not bench.plan.runnable(case):
        return True
    tally.add(again := bench.run(case))
    return str(entry.key) not in again.violations and not again.of(entry.clause).troubled
