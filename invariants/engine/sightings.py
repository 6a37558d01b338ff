"""Says of each failed assertion which fault it shows. It reads the trace alone, and never calls the system."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from invariants.engine.conditions import NOT_TWICE_RUNNING, conditions_at, named_by, repeats
from invariants.engine.faults import Fault
from invariants.engine.judge import assertions_of, key_of
from invariants.engine.tally import Key
from invariants.engine.wording import describe, first_attempt
from invariants.spec import Assertion, Clause
from invariants.steps import Chat, Job
from invariants.trace import Event, Trace
from invariants.wire import Request

_MOST_SUSPECTS = 16  # of one event's requests; each costs one more reading of the trace

type _Place = tuple[int, Key]


def faults_of(clause: Clause, trace: Trace, failed: Sequence[Assertion]) -> Iterator[tuple[Assertion, Fault]]:
    """An assertion comes once for each request that is to blame for it."""
    found = list(_traced(clause, trace, failed))
    by_event: dict[tuple[int, str], list[Fault]] = {}
    for assertion, fault in found:
        by_event.setdefault((assertion.event, assertion.kind), []).append(fault)
    for assertion, fault in found:
        # This tells a fault of one turn, or of every tenth, from one that sets in and stays.
        just_before = by_event.get((assertion.event - 1, assertion.kind), ())
        again = repeats(trace, assertion.event) and any(earlier.is_like(fault) for earlier in just_before)
        own = {NOT_TWICE_RUNNING: 1} if fault.act == "turn" and not again else {}
        yield assertion, replace(fault, needs=fault.needs | own)


def _traced(clause: Clause, trace: Trace, failed: Sequence[Assertion]) -> Iterator[tuple[Assertion, Fault]]:
    conditions = conditions_at(trace, {assertion.event for assertion in failed})
    suspects = _culprits(clause, trace, [assertion for assertion in failed if assertion.request is None])
    blamed = [[one.request] if one.request else suspects.get(_place(clause, one), []) for one in failed]
    guilty = {(*_cause(one), id(request)) for one, requests in zip(failed, blamed, strict=True) for request in requests}
    for assertion, requests in zip(failed, blamed, strict=True):
        event = trace.events[assertion.event]
        needs = conditions[event.index] | (named_by(assertion.path, event) if assertion.about is None else {})
        fault = Fault(_cause(assertion)[-1], act_of(event), needs, None, assertion.path)
        if not requests:
            yield assertion, fault
        for request in requests:
            # To send again what was wrong already is no second fault.
            first = first_attempt(request, event)
            origin = first if (*_cause(assertion), id(first)) in guilty else request
            yield assertion, replace(fault, request=describe(origin, event, trace))


def act_of(event: Event) -> str:
    if event.together or event.path == "background":
        return ""
    return "turn" if isinstance(event.step, Chat) else event.path if isinstance(event.step, Job) else event.step.do


def _cause(assertion: Assertion) -> tuple[int, str, str]:
    return assertion.event, assertion.kind, assertion.subject if assertion.about is None else assertion.about


def _place(clause: Clause, assertion: Assertion) -> _Place:
    return assertion.event, key_of(clause, assertion)


def _culprits(clause: Clause, trace: Trace, failed: Sequence[Assertion]) -> dict[_Place, list[Request]]:
    """For a clause that does not name the request: those that break it alone, unless it breaks with none at all."""
    counts = Counter(_place(clause, assertion) for assertion in failed)
    prompts = {index: sent for index, _ in counts if 0 < len(sent := trace.events[index].prompts) <= _MOST_SUSPECTS}
    if not prompts:
        return {}
    anyway = _failures(clause, trace, dict.fromkeys(prompts, ()))
    open_places = {place for place in counts.keys() - anyway if place[0] in prompts}
    found: dict[_Place, list[Request]] = {}
    for number in range(max((len(prompts[index]) for index, _ in open_places), default=0)):
        alone = {index: sent[number : number + 1] for index, sent in prompts.items()}
        for place in _failures(clause, trace, alone) & open_places:
            found.setdefault(place, []).extend(alone[place[0]])
    # Where any request will do, as for a clause that judges each turn with a prompt, the turn's own stands for all.
    for (index, key), requests in found.items():
        if len(requests) > counts[index, key] and len(requests) == len(prompts[index]):
            replies = [one for one in requests if describe(one, trace.events[index], trace).role == "reply"]
            requests[:] = replies or requests[:1]
    return found


def _failures(clause: Clause, trace: Trace, kept: Mapping[int, Sequence[Request]]) -> set[_Place]:
    """What the clause would find if these events had sent only these prompts."""
    events = [
        replace(event, requests=[*(one for one in event.requests if one.kind != "chat"), *kept[event.index]])
        if event.index in kept
        else event
        for event in trace.events
    ]
    try:
        return {_place(clause, one) for one in assertions_of(clause, Trace(trace.system, events)) if not one.holds}
    except Exception:  # it counts on a request that is gone, which says nothing about who is to blame
        return set()
