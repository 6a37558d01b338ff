"""What cases found, added up. Tallies merge in any order to the same sum, across workers and shards alike."""

from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from msgspec import Struct, field

from invariants.engine.faults import Fault
from invariants.history import History
from invariants.protocol import Day

OUT_OF_TIME = "the budget ran out"  # why a case was left out


class Key(Struct, frozen=True, order=True):
    """What makes two violations the same one in a report. The accepted list goes by their `Fault`."""

    clause: str
    kind: str
    subject: str
    path: str

    def __str__(self) -> str:
        return " | ".join((self.clause, self.kind, self.subject, self.path))


class Violation(Struct):
    """One key, with the shortest case that showed it."""

    key: Key
    message: str
    case: str
    steps: History
    rank: tuple[int, int, str]  # lowest for the case that is cheapest to shrink
    cases: int = 1


class Sighting(Struct):
    """One violation, with the fault that it shows."""

    violation: Violation
    fault: Fault
    reason: str = ""  # that of the entry without a fault which excuses it, if one does


class ClauseTally(Struct, omit_defaults=True):
    assertions: int = 0
    cases: int = 0  # in which it made an assertion
    # Those of cases in which two acts ran at once. Their number differs from run to run.
    raced_assertions: int = 0
    raced_cases: int = 0
    paths: set[str] = field(default_factory=set)
    troubled: int = 0
    trouble: str = ""  # that of the first troubled case, by name
    unrun: str = ""  # why a case that was written for it was left out, though the system could have run it

    @property
    def reached(self) -> set[str]:
        """A path such as "stream, fallback" has reached both."""
        return {part for path in self.paths for part in path.split(", ")}


class Tally(Struct, omit_defaults=True):
    cases: int = 0
    clauses: dict[str, ClauseTally] = field(default_factory=dict)
    violations: dict[str, Violation] = field(default_factory=dict)  # by their key, as text
    jobs_run: set[str] = field(default_factory=set)
    jobs_calling: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)  # case: why
    control: str = ""  # why the healthy control failed, if it did
    days: list[Day] = field(default_factory=list)  # the most varied weave that a look found, for the report to draw
    excused: set[int] = field(default_factory=set)  # the accepted entries that excused something, by their place
    sightings: list[Sighting] = field(default_factory=list)  # kept only for `accept`

    def add(self, other: Tally) -> None:
        self.cases += other.cases
        for clause, theirs in other.clauses.items():
            ours = self.of(clause)
            ours.assertions += theirs.assertions
            ours.cases += theirs.cases
            ours.raced_assertions += theirs.raced_assertions
            ours.raced_cases += theirs.raced_cases
            ours.paths |= theirs.paths
            ours.troubled += theirs.troubled
            ours.trouble = min(filter(None, (ours.trouble, theirs.trouble)), default="")
            ours.unrun = min(filter(None, (ours.unrun, theirs.unrun)), default="")
        for key, new in other.violations.items():
            old = self.violations.get(key)
            best = old if old and old.rank <= new.rank else new
            cases = new.cases + (old.cases if old else 0)
            self.violations[key] = Violation(best.key, best.message, best.case, best.steps, best.rank, cases)
        self.jobs_run |= other.jobs_run
        self.jobs_calling |= other.jobs_calling
        self.notes |= other.notes
        self.excused |= other.excused
        self.sightings += other.sightings
        self.left_out |= other.left_out
        self.control = self.control or other.control
        if other.days:
            self.days = max(self.days, other.days, key=_variety)

    def of(self, clause: str) -> ClauseTally:
        if clause not in self.clauses:
            self.clauses[clause] = ClauseTally()
        return self.clauses[clause]

    def add_trouble(self, case: str, clauses: tuple[str, ...], trouble: str) -> None:
        for clause in clauses:
            self.of(clause).troubled += 1
            self.of(clause).trouble = f"{case}: {trouble}"

    def add_unrun(self, clauses: Iterable[str], why: str) -> None:
        self.add(Tally(clauses={clause: ClauseTally(unrun=why) for clause in clauses}))

    @property
    def cut_short(self) -> bool:
        return any(clause.unrun for clause in self.clauses.values())

    @property
    def trouble(self) -> str:
        return next((clause.trouble for clause in self.clauses.values() if clause.trouble), "")


def _variety(days: list[Day]) -> tuple[int, list[tuple[date, int, bool, bool, str]]]:
    """The rows themselves break a tie, so that the order of merging does not matter."""
    changes = sum(one.turns != following.turns for one, following in pairwise(days))
    return changes, [(row.day, row.turns, row.absent, row.closed, row.note) for row in days]
