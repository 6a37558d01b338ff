"""Tries cases on one mutant until one kills it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from invariants.engine.case import CONTROL
from invariants.errors import UsageError
from tests.mutation.laboratory import Benches, Laboratory
from tests.mutation.mutants import Mutant
from tests.mutation.survey import Survey, asserting, case_id, objection, require_sound

NEIGHBOURS = 4  # of the cases that killed in the same function, and again in the same file
FIRST_CASES = 60  # after which the rest of its own invariant's cases go before all others
EARLY = 6  # cases, after which a clause that has made no assertion is looked into
PATIENCE = 3  # cases that could not be judged, before giving up on a violation

Fate = Literal["violated", "inconclusive", "survived"]


class Result(Struct):
    fate: Fate
    why: str = ""
    killer: str = ""
    passed: list[str] = []  # the cases that a survivor came through
    reaching: int = 0


class Task(NamedTuple):
    mutant: Mutant
    most: int | None  # cases to try; None for all that reach it
    killer: str  # that of the last run
    passed: list[str]  # not to be run again


class Trials:
    def __init__(self, laboratory: Laboratory, survey: Survey, killers: Iterable[tuple[Mutant, str]]) -> None:
        self._laboratory, self._survey = laboratory, survey
        self._killers: dict[str, Counter[str]] = defaultdict(Counter)
        self._sound: set[str] = set()
        for mutant, case in killers:
            self._credit(mutant, case)

    def run(self, task: Task) -> Result:
        order = self._order(task)
        due = [case for case in order[: task.most] if case not in task.passed]
        result = Result("survived", passed=list(task.passed), reaching=len(order))
        if due:
            try:
                with self._laboratory.mutated(task.mutant) as bench:
                    self._hunt(bench, due, set(order), result)
            except UsageError as error:
                return Result("inconclusive", f"it cannot be imported: {error}")
        if result.killer:
            self._confirm(result.killer)
            self._credit(task.mutant, result.killer)
            result.passed = []
        return result

    def _order(self, task: Task) -> list[str]:
        telling = self._survey.most_telling_first(task.mutant)
        reaching = set(telling)
        # A check runs nothing after a failed control, so no violation may be claimed for such a mutant.
        first = [case_id(CONTROL), task.killer]
        for near in task.mutant.place, task.mutant.file:
            first += [case for case, _ in self._killers[near].most_common() if case in reaching][:NEIGHBOURS]
        own = [case for case in telling if self._survey.is_own(task.mutant, case)]
        return [case for case in dict.fromkeys(first + telling[:FIRST_CASES] + own + telling) if case in reaching]

    def _hunt(self, bench: Benches, due: list[str], reaching: set[str], result: Result) -> None:
        expected = set(self._survey.pins)
        shown: set[str] = set()
        troubles = 0

        def in_turn() -> Iterator[str]:
            """A mutant that silences a clause or a path violates nothing, so that is asked early as well as last."""
            for stretch in due[:EARLY], due[EARLY:]:
                if not result.why or result.killer:
                    yield from stretch
                    yield from those_of_silent_clauses()

        def those_of_silent_clauses() -> Iterator[str]:
            witnesses = self._survey.witnesses
            for clause in sorted(expected - shown, key=lambda clause: (len(witnesses[clause]), clause)):
                if result.fate == "survived" and witnesses[clause] and witnesses[clause] <= reaching:
                    yield from (case for case in self._survey.cheapest_first(witnesses[clause]) if clause not in shown)
                    if clause not in shown:
                        result.fate, result.why = "inconclusive", f"{clause} made no assertion where it used to"

        for case in in_turn():
            tally = bench.run(self._survey.cases[case])
            if tally.violations:
                result.fate, result.why, result.killer = "violated", objection(tally), case
                return
            if why := objection(tally):
                result.fate, result.why, result.killer = "inconclusive", why[:300], case
                troubles += 1
                if tally.control or "(system.timeout)" in why or troubles == PATIENCE:
                    return
            elif case not in result.passed:
                result.passed.append(case)
            expected |= self._survey.asserting[case]
            shown |= asserting(tally)

    def _confirm(self, case: str) -> None:
        """A case that fails the reference too has killed nothing. Its footprint may be older than the clauses."""
        if case not in self._sound:
            require_sound(self._survey.cases[case], self._laboratory.bench.run(self._survey.cases[case]))
            self._sound.add(case)

    def _credit(self, mutant: Mutant, case: str) -> None:
        self._killers[mutant.place][case] += 1
        self._killers[mutant.file][case] += 1
