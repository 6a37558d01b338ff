"""What each case does to the unmutated reference, and from that the order in which to try cases on a mutant."""

import time
from collections import Counter, defaultdict
from functools import partial
from hashlib import sha256

import msgspec
from msgspec import Struct

from invariants.engine.case import Case
from invariants.engine.tally import Tally
from invariants.errors import UsageError
from tests.mutation.laboratory import PLAIN_FILES, Laboratory
from tests.mutation.mutants import SCOPE, Mutant

FOREIGN = 6  # how much less a case written for another invariant is worth


class Footprint(Struct):
    arcs: list[str]
    asserting: set[str]
    cost: float


def case_id(case: Case) -> str:
    return sha256(msgspec.json.encode(case.steps)).hexdigest()[:12]


def asserting(tally: Tally) -> set[str]:
    """The clauses that made an assertion, and each `clause: path` on which they did."""
    spoke = {clause: counts for clause, counts in tally.clauses.items() if counts.assertions}
    return {*spoke, *(f"{clause}: {path}" for clause, counts in spoke.items() for path in counts.reached)}


def objection(tally: Tally) -> str:
    return next(iter(tally.violations), "") or tally.control or tally.trouble


def require_sound(case: Case, tally: Tally) -> None:
    if why := objection(tally):
        raise UsageError(f"the unmutated reference fails `{case.name}`: {why}. Make `make check` pass first.")


def footprint(laboratory: Laboratory, case: Case) -> Footprint:
    start = time.monotonic()
    tally, arcs = laboratory.traced(case)
    require_sound(case, tally)
    return Footprint(arcs, asserting(tally), time.monotonic() - start)


class Survey:
    def __init__(self, cases: dict[str, Case], footprints: dict[str, Footprint], pins: set[str]) -> None:
        self.cases, self.pins = cases, pins
        self.asserting = {case: {one for one in footprints[case].asserting if ":" not in one} for case in cases}
        self._costs = {case: footprints[case].cost for case in cases}
        self._arcs: dict[str, dict[str, set[str]]] = defaultdict(partial(defaultdict, set))
        self._reaching: dict[tuple[str, int], set[str]] = defaultdict(set)
        self.witnesses: dict[str, set[str]] = defaultdict(set)  # by clause or path, the cases of a check that show it
        for case in cases:
            for shown in footprints[case].asserting if cases[case].family != PLAIN_FILES else ():
                self.witnesses[shown].add(case)
            for arc in footprints[case].arcs:
                file, _, line = arc.split()
                self._arcs[file][case].add(arc)
                self._reaching[file, int(line)].add(case)

    def reaching(self, mutant: Mutant) -> set[str]:
        if not mutant.lines:
            return set(self.cases)
        return set().union(*(self._reaching[mutant.file, line] for line in mutant.lines))

    def is_own(self, mutant: Mutant, case: str) -> bool:
        """Whether the case is written for an invariant that the mutant's file keeps."""
        invariant = self.cases[case].family.partition("/")[0]
        return invariant in SCOPE[mutant.file].split() and not self.cases[case].family.endswith("/search")

    def cheapest_first(self, cases: set[str]) -> list[str]:
        return sorted(cases, key=lambda case: (self._costs[case], case))

    def most_telling_first(self, mutant: Mutant) -> list[str]:
        """Cases of one family that take the same way through the file are alike, so one of each kind goes first."""
        alike: Counter[object] = Counter()
        in_family: Counter[object] = Counter()
        rank = {}
        for case in self.cheapest_first(self.reaching(mutant)):
            family, way = self.cases[case].family, frozenset(self._arcs[mutant.file][case])
            alike[family, way] += 1
            in_family[family, alike[family, way]] += 1
            depth = alike[family, way] ** 2 * in_family[family, alike[family, way]] ** 0.5
            rank[case] = depth * self._costs[case] ** 0.5 * (1 if self.is_own(mutant, case) else FOREIGN)
        return sorted(rank, key=rank.__getitem__)
