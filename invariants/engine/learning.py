"""Learns what a fault needs, by running its history with less in it and with its last turn changed."""

from collections.abc import Iterator
from contextlib import suppress
from math import isqrt
from typing import get_args

import msgspec
from msgspec.structs import replace

from invariants.engine import conditions
from invariants.engine.case import Case
from invariants.engine.faults import Asked, Fault
from invariants.engine.judge import assertions_of, violation_of
from invariants.engine.patterns import gathered
from invariants.engine.shrink import shrink
from invariants.engine.sightings import act_of, faults_of
from invariants.engine.tally import Sighting
from invariants.engine.wording import describe
from invariants.history import History, length, unrolled
from invariants.spec import Clause
from invariants.steps import Chat, Edit, Fail, ModelFault
from invariants.trace import Trace
from invariants.world.world import World

_MOST_TRIALS = 100  # to shrink one fault's history; a count, so that a slow machine learns the same
_HALVINGS = 7
_KEPT_TRACES = 64


class _Enough(Exception):
    pass


class Learner:
    def __init__(self, world: World) -> None:
        self.world = world
        self._traces: dict[bytes, Trace] = {}  # faults of several documents or clauses often share their histories

    def trace(self, steps: History) -> Trace:
        name = msgspec.json.encode(tuple(unrolled(steps)))
        if name not in self._traces:
            self._traces[name] = self.world.run(tuple(unrolled(steps)))
        if len(self._traces) > _KEPT_TRACES:
            del self._traces[next(iter(self._traces))]
        return self._traces[name]

    def sightings(self, steps: History, clause: Clause) -> list[Sighting]:
        if self.world.system.cannot_run(steps):
            return []
        case, trace = Case("a variation of an accepted history", tuple(unrolled(steps)), ()), self.trace(steps)
        try:
            failed = [assertion for assertion in assertions_of(clause, trace) if not assertion.holds]
        except Exception:  # a check reports a clause that raises
            return []
        found = faults_of(clause, trace, failed)
        return [Sighting(violation_of(clause, assertion, case, trace), fault) for assertion, fault in found]

    def learn(self, seen: Sighting) -> Sighting:
        """The shortest history that shows this fault, and the fault with only what it needs. That covers `seen`."""
        for strict in (False, True):  # without its conditions of absence, a history may slip to another fault
            if (found := _Inquiry(self, seen, strict).result()) and found.fault.covers(seen.fault):
                return found
        # For want of its needs, the key's path has to tell it from others.
        return Sighting(seen.violation, replace(seen.fault, needs={}, request=_saved(seen.fault.request)))

    def neighbours(self, steps: History) -> Iterator[History]:
        """Where another seed may meet the same cause: after each other kind of failure, and in each job."""
        system, flat = self.world.system, tuple(unrolled(steps))
        if any(isinstance(step, Fail) for step in flat):
            for how in get_args(ModelFault):
                yield tuple(replace(step, how=how) if isinstance(step, Fail) else step for step in flat)
        if any(isinstance(step, Edit) for step in flat) and isinstance(flat[-1], Chat):
            yield from ((*flat[:-1], *system.job(job)) for job in system.model_jobs)


def _saved(request: Asked | None) -> Asked | None:
    if request is None:
        return None
    return Asked(
        request.model, request.role, request.attempt, frozenset(() if request.role == "reply" else request.wording)
    )


class _Inquiry:
    """Into one fault."""

    def __init__(self, learner: Learner, seen: Sighting, strict: bool) -> None:
        self._learner, self._seen, self._strict = learner, seen, strict
        self._clause = learner.world.config.clauses[seen.violation.key.clause]
        self._best = seen
        self._trials = 0
        self._paths: set[str | None] = set()  # those on which the first history shows faults of this kind
        self._ever_sound = False  # the same request was also sent without the fault

    def result(self) -> Sighting | None:
        """None if the fault does not come again."""
        if not self._comes_again():
            return None
        with suppress(_Enough):
            self._try(self._with_plain_messages())
            if shortest := shrink(self._steps, self._try):
                self._try(shortest)
            self._shorten_messages()
        settled = self._trials <= _MOST_TRIALS
        fault = self._best.fault
        request, needs = _saved(self._steady(fault).request), self._needs()
        if request and request.stands_out and settled and not self._ever_sound:
            needs = {}  # they only say when this request is sent, and whenever it is sent it is at fault
        elif request and (request.role, request.attempt) == ("reply", "first") and needs.keys() & {"edit", "break"}:
            request = None  # the file is read wrongly, so whatever else the act sends is wrong too
        violation = replace(self._best.violation, steps=gathered(self._steps))
        return Sighting(violation, Fault(fault.about, fault.act, needs, request))

    @property
    def _steps(self) -> History:
        return tuple(unrolled(self._best.violation.steps))

    def _of_its_kind(self, steps: History) -> list[Sighting]:
        kind = self._seen.violation.key.kind
        return [one for one in self._learner.sightings(steps, self._clause) if one.violation.key.kind == kind]

    def _comes_again(self) -> bool:
        """Words that differ between two runs of one history come by chance, and are no part of its wording."""
        fault, again = self._seen.fault, [one.fault for one in self._of_its_kind(self._steps)]
        self._paths = {fault.path, *(one.path for one in again)}
        if any(fault.is_like(one) for one in again):
            return True
        if not (asked := fault.request):
            return False
        for other in (one.request for one in again if one.request and one.needs == fault.needs):
            steady = replace(asked, wording=asked.wording & other.wording)
            if steady.wording and steady.covers(other):
                self._seen = self._best = replace(self._seen, fault=replace(fault, request=steady))
                return True
        return False

    def _steady(self, fault: Fault) -> Fault:
        """With only those of its words that the first sighting had too, if it has all of that one's wording."""
        first = self._seen.fault
        if not (fault.request and first.request and first.is_like(fault)):
            return fault
        return replace(fault, request=replace(fault.request, wording=fault.request.wording & first.request.words))

    def _try(self, steps: History) -> int:
        """How many of these steps show the same fault, with no more conditions; 0 if they do not show it."""
        self._trials += 1
        if self._trials > _MOST_TRIALS:
            raise _Enough
        found = self._of_its_kind(steps)
        self._look_for_a_sound_one(steps, found)
        same = [one for one in found if self._bare(one.fault).covers(self._seen.fault)]
        if not same:
            return 0
        first = min(same, key=lambda one: length(one.violation.steps))
        if length(first.violation.steps) <= len(self._steps):
            self._best = first
        return length(first.violation.steps)

    def _bare(self, fault: Fault) -> Fault:
        ignored = (conditions.CHARACTERS, *(() if self._strict else conditions.ABSENCES))
        needs = {name: count for name, count in self._telling(fault).items() if name not in ignored}
        return replace(self._steady(fault), needs=needs, path=None)

    def _telling(self, fault: Fault) -> dict[str, int]:
        """A path that came only with leaving steps out names the circumstances, and not what was wrong."""
        moved = fault.path not in self._paths
        return {name: count for name, count in fault.needs.items() if not (moved and name.startswith(conditions.PATH))}

    def _look_for_a_sound_one(self, steps: History, found: list[Sighting]) -> None:
        fault = self._best.fault
        if self._ever_sound or not (fault.request and fault.request.stands_out):
            return
        trace = self._learner.trace(steps)
        sent = (
            replace(fault, act=act_of(event), request=describe(request, event, trace))
            for event in trace.events
            for request in event.prompts
        )
        self._ever_sound = sum(map(fault.is_like, sent)) > sum(fault.is_like(one.fault) for one in found)

    def _with_plain_messages(self) -> History:
        return tuple(replace(one, message=Chat().message) if isinstance(one, Chat) else one for one in self._steps)

    def _shorten_messages(self) -> None:
        """So that what it needs is an amount of text, however another seed spreads that over turns."""
        steps, too_few = self._steps, conditions.LONG_MESSAGE
        enough = _longest_message(steps)
        for _ in range(_HALVINGS * (enough > too_few)):
            size = isqrt(too_few * enough) + 1
            if self._try(tuple(replace(s, message=s.message[:size]) if isinstance(s, Chat) else s for s in steps)):
                enough = size
            else:
                too_few = size

    def _needs(self) -> dict[str, int]:
        """Of the shortest history's conditions, those that every variation with the fault had too."""
        fault = self._steady(self._best.fault)
        needs = self._telling(fault)
        if _longest_message(self._steps) <= conditions.LONG_MESSAGE:
            needs.pop(conditions.CHARACTERS, None)
        for steps in self._variations():
            found = self._of_its_kind(steps)
            self._look_for_a_sound_one(steps, found)
            for one in found:
                if length(one.violation.steps) == len(steps) and fault.is_like(one.fault):
                    needs = {
                        name: min(n, one.fault.needs[name]) for name, n in needs.items() if name in one.fault.needs
                    }
        return needs

    def _variations(self) -> Iterator[History]:
        *before, last = self._steps
        if isinstance(last, Chat):
            yield (*before, replace(last, stream=not last.stream))
            yield (*before, last, last)
            resumed = conditions.FIRST_TURN not in self._best.fault.needs
            if resumed and self._learner.world.system.offers("chat.conversation"):
                yield (*before, replace(last, conversation="{new}"))


def _longest_message(steps: History) -> int:
    return max((len(step.message) for step in steps if isinstance(step, Chat)), default=0)
