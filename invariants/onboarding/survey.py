"""Compares what a check finds today with the accepted list, and makes the entries that the list lacks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.accepted import Accepted, load_accepted
from invariants.engine.case import Case
from invariants.engine.check import Bench, Options, deadline, run_plan
from invariants.engine.findings import cause_of, causes
from invariants.engine.tally import Sighting, Tally, Violation
from invariants.engine.verdicts import Report, Run, conclude
from invariants.history import History, unrolled
from invariants.report.progress import ProgressLine


class Survey:
    def __init__(self, bench: Bench, tally: Tally) -> None:
        self._bench, self.tally = bench, tally
        self.listed = list(load_accepted(bench.plan.config))  # the whole list, also for clauses that were not selected
        self.added: list[Accepted] = []
        self.completed = 0  # entries that had no fault, and were replaced by ones that do
        self._tried: set[tuple[tuple[str, str], bytes]] = set()
        cases = () if tally.control else enumerate(bench.plan.accepted_cases())
        self.stale = [bench.plan.accepted[number] for number, case in cases if self._is_stale(number, case)]

    @property
    def new(self) -> list[list[Violation]]:
        """What no entry excuses, by cause."""
        rank = self._bench.plan.clause_ids
        found = causes(self._violations().values())
        return sorted(found, key=lambda cause: (rank.index(cause[0].key.clause), cause[0].key.kind))

    def accept(self, cause: tuple[str, str], reason: str) -> None:
        self.added += self._entries(cause, "", reason)

    def complete_entries(self) -> None:
        """Replace each entry that has no fault by the faults that it excused, if every case has had its say."""
        if self.tally.cut_short:
            return
        accepted = self._bench.plan.accepted
        old = [accepted[number] for number in self.tally.excused if not accepted[number].fault]
        self.completed, self.listed = len(old), [entry for entry in self.listed if entry not in old]
        while seen := next((seen for seen in self.tally.sightings if seen.reason), None):
            self.listed += self._entries(cause_of(seen.violation), seen.reason, seen.reason)

    def report(self, dropped: Collection[Accepted]) -> Report:
        """What this run comes to under the new list."""
        plan = self._bench.plan
        entries = [entry for entry in (*self.listed, *self.added) if entry not in dropped]
        untried = [entry for number, entry in enumerate(plan.accepted) if number not in self.tally.excused]
        excused = {number for number, entry in enumerate(entries) if entry not in untried}
        scope = replace(plan.scope(), accepted=[(entry.key, entry.reason) for entry in entries])
        return conclude(Run(scope, replace(self.tally, violations=self._violations(), excused=excused), []))

    def _violations(self) -> dict[str, Violation]:
        unexcused = sorted((seen for seen in self.tally.sightings if not seen.reason), key=_order, reverse=True)
        return {str(seen.violation.key): seen.violation for seen in unexcused}

    def _is_stale(self, number: int, case: Case) -> bool:
        """Its own history is run once more: a spent budget, or a hang, does not show that anything was mended."""
        if number in self.tally.excused:
            return False
        if not self._bench.plan.runnable(case):
            return True
        self.tally.add(again := self._bench.run(case))
        return number not in again.excused and not again.of(case.clauses[0]).troubled

    def _entries(self, cause: tuple[str, str], excused_for: str, reason: str) -> list[Accepted]:
        """As few as cover every sighting of this cause that has the reason `excused_for` so far."""
        learner, known = self._bench.excuses.learner, list[Sighting]()

        def is_own(seen: Sighting) -> bool:
            return (cause_of(seen.violation), seen.reason) == (cause, excused_for)

        waiting: list[History] = []
        while (own := list(filter(is_own, self.tally.sightings))) or waiting:
            if own:
                found = learner.learn(seen := min(own, key=_order))
                self.tally.sightings.remove(seen)
                known = [*(one for one in known if not found.fault.covers(one.fault)), found]
                # Every check runs the entry's history, and every clause reads it.
                self.tally.sightings += self._sightings(cause, found.violation.steps)
                waiting += learner.neighbours(found.violation.steps)
            else:
                near = self._sightings(cause, waiting.pop(0))
                self.tally.sightings += (replace(one, reason=excused_for) for one in near if _is_of(cause, one))
            self._drop_covered([*self.listed, *self.added, *(_entry(one, reason) for one in known)])
        return [_entry(one, reason) for one in known]

    def _sightings(self, cause: tuple[str, str], steps: History) -> list[Sighting]:
        """Nothing for a history that was looked at before, so that the search for entries ends."""
        case, bench = Case("accepted: a new entry", tuple(unrolled(steps)), ()), self._bench
        if (tried := (cause, msgspec.json.encode(case.steps))) in self._tried or bench.plan.system.cannot_run(steps):
            return []
        self._tried.add(tried)
        return bench.excuses.judge(case, bench.excuses.learner.trace(steps), bench.plan.clauses).sightings

    def _drop_covered(self, entries: list[Accepted]) -> None:
        self.tally.sightings = [
            seen
            for seen in self.tally.sightings
            if not any(entry.covers(seen.violation.key, seen.fault) for entry in entries)
        ]


@contextmanager
def survey(config: Config, options: Options) -> Iterator[Survey]:
    """The system stays at hand, since learning what a fault needs takes runs of it."""
    end = deadline(options)
    with Bench(config, options.only, options.jobs, "surveyed") as bench:
        with ProgressLine() as progress:
            tally = run_plan(bench, options, end, progress, Tally())
        yield Survey(bench, tally)


def _is_of(cause: tuple[str, str], seen: Sighting) -> bool:
    return cause_of(seen.violation) == cause


def _order(seen: Sighting) -> tuple[object, ...]:
    """First those whose request was answered, since they say most about it; then the cheapest."""
    request = seen.fault.request
    return bool(request and request.role == "unknown"), seen.violation.rank, seen.violation.key


def _entry(seen: Sighting, reason: str) -> Accepted:
    key = seen.violation.key
    return Accepted(key.clause, key.kind, key.subject, key.path, reason, seen.violation.steps, seen.fault)
