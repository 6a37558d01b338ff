"""Judges a trace under the accepted list: an entry excuses its own fault, on any path, and no other."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from invariants.engine.accepted import Accepted
from invariants.engine.case import Case
from invariants.engine.faults import Fault
from invariants.engine.judge import assertions_of, judge, key_of, violation_of
from invariants.engine.learning import Learner
from invariants.engine.sightings import faults_of
from invariants.engine.tally import Key, Sighting, Tally
from invariants.history import length
from invariants.spec import Assertion, Clause
from invariants.trace import Trace
from invariants.world.world import World

_NO_FAULT = (
    "some accepted entries do not say which fault they excuse, so it is taken to be what their histories show today. "
    "Run `invariants accept` to record that"
)


class Excuses:
    def __init__(self, world: World, entries: Sequence[Accepted], surveying: bool = False) -> None:
        """With `surveying`, a tally also holds each sighting that has no entry with a fault of its own."""
        self._entries, self._surveying = entries, surveying
        self.learner = Learner(world)
        # An entry without a fault costs runs of the system, so those wait until a violation calls for them.
        self._shown = cache(self._shown_by)
        self._learnt = cache(lambda number: [self.learner.learn(seen).fault for seen in self._shown(number)])

    def judge(self, case: Case, trace: Trace, clauses: Sequence[Clause]) -> Tally:
        aside = Tally()
        tally = judge(case, trace, clauses, partial(self.read, case=case, tally=aside))
        tally.add(aside)
        return tally

    def read(
        self, clause: Clause, trace: Trace, case: Case | None = None, tally: Tally | None = None
    ) -> Iterator[Assertion]:
        """The clause's assertions, of which those that are excused hold."""
        assertions = assertions_of(clause, trace)
        if not (self._surveying or any(entry.clause == clause.id for entry in self._entries)):
            return assertions
        made, tally, unexcused = list(assertions), tally or Tally(), set()
        for assertion, fault in faults_of(clause, trace, [one for one in made if not one.holds]):
            numbers = self._covering(key_of(clause, assertion), fault)
            tally.excused.update(numbers)
            if not numbers:
                unexcused.add(id(assertion))
            if not any(self._entries[number].fault for number in numbers):
                tally.notes.update([_NO_FAULT] * bool(numbers))
                if self._surveying and case:
                    reason = self._entries[numbers[0]].reason if numbers else ""
                    tally.sightings.append(Sighting(violation_of(clause, assertion, case, trace), fault, reason))
        return (one if one.holds or id(one) in unexcused else replace(one, holds=True) for one in made)

    def _covering(self, key: Key, seen: Fault) -> list[int]:
        """The numbers of the entries that excuse it."""
        own = {
            n: entry for n, entry in enumerate(self._entries) if (entry.clause, entry.kind) == (key.clause, key.kind)
        }
        found = [
            number
            for number, entry in own.items()
            if entry.covers(key, seen) or (not entry.fault and entry.key == key and self._is_shown(number, seen))
        ]
        if found:
            return found
        # The shortest histories are the cheapest to learn from, and the likeliest to need nothing by the way.
        unlearnt = sorted((n for n, entry in own.items() if not entry.fault), key=lambda n: length(own[n].steps))
        for number in unlearnt:
            if any(one.fault.is_like(seen) for one in self._shown(number)) and any(
                fault.covers(seen) for fault in self._learnt(number)
            ):
                return [number]
        return []

    def _is_shown(self, number: int, seen: Fault) -> bool:
        """Under the entry's own key, it only has to be the same request."""
        if not seen.request or any(one.fault.is_like(seen) for one in self._shown(number)):
            return True
        return any(fault.is_like(seen) for fault in self._learnt(number))

    def _shown_by(self, number: int) -> list[Sighting]:
        """An entry's history ends with its violation. One that comes earlier was not there when it was accepted."""
        entry = self._entries[number]
        found = self.learner.sightings(entry.steps, self.learner.world.config.clauses[entry.clause])
        return [
            one
            for one in found
            if one.violation.key == entry.key and length(one.violation.steps) == length(entry.steps)
        ]
