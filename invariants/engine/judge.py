"""Has every clause read one trace."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from invariants.engine.case import CONTROL, Case
from invariants.engine.tally import Key, Tally, Violation
from invariants.history import History, acts, length, unrolled
from invariants.spec import Assertion, Clause
from invariants.steps import Job, Repeat
from invariants.trace import Event, Trace, steps_in

_DAYS_SHOWN = 371

type Reader = Callable[[Clause, Trace], Iterator[Assertion]]


def assertions_of(clause: Clause, trace: Trace) -> Iterator[Assertion]:
    return iter(clause.judge(trace, trace.system.config.claims[clause.invariant]))


def key_of(clause: Clause, assertion: Assertion) -> Key:
    return Key(clause.id, assertion.kind, assertion.subject, assertion.path)


def violation_of(clause: Clause, assertion: Assertion, case: Case, trace: Trace) -> Violation:
    steps = _up_to(trace.events[assertion.event], case.steps, trace)
    rank = (acts(steps), length(steps), case.name)
    return Violation(key_of(clause, assertion), assertion.message, case.name, steps, rank)


def judge(case: Case, trace: Trace, clauses: Sequence[Clause], read: Reader = assertions_of) -> Tally:
    tally = Tally(cases=1, notes=trace.notes)
    for clause in clauses:
        try:
            _count(clause, read(clause, trace), case, trace, tally)
        except Exception as error:  # a user's clause with a bug must not end the run, nor pass
            tally.add_trouble(case.name, (clause.id,), f"the clause raised {type(error).__name__}: {error}")
    if any(event.together for event in trace.events):
        for counts in tally.clauses.values():
            counts.raced_assertions, counts.raced_cases = counts.assertions, counts.cases
    if trace.trouble:
        tally.add_trouble(case.name, case.clauses, trace.trouble)
    elif trace.unseen:
        # Any clause that read this trace might have found its fault in what was not seen. All rely on the control.
        relying = [clause.id for clause in clauses] if case == CONTROL else case.clauses
        tally.add_trouble(case.name, tuple(dict.fromkeys((*relying, *tally.clauses))), min(trace.unseen))
    for event, job in trace.of(Job):
        if event.undisturbed:
            tally.jobs_run.add(job.name)
        if event.prompts:
            tally.jobs_calling.add(job.name)
    for _, days in trace.seen("days"):
        tally.days = days[-_DAYS_SHOWN:]
    if case == CONTROL:
        tally.control = control_failure(trace)
    return tally


def control_failure(trace: Trace) -> str:
    if trace.trouble:
        return trace.trouble
    turn = trace.events[0]
    if turn.refused:
        return f"a healthy turn was refused: {turn.text[-1500:] or '(it said nothing)'}"
    if not turn.prompts:
        return "a healthy turn sent nothing to the model server. Point the system's base URL at {model_url}"
    return ""


def _count(clause: Clause, assertions: Iterator[Assertion], case: Case, trace: Trace, tally: Tally) -> None:
    count, paths, seen, doubt = 0, set(), set(), ""
    for assertion in assertions:
        if assertion.doubt:
            doubt = doubt or assertion.doubt
            continue
        count += 1
        paths.add(assertion.path)
        if not assertion.holds and (key := key_of(clause, assertion)) not in seen:
            seen.add(key)
            tally.violations[str(key)] = violation_of(clause, assertion, case, trace)
    if doubt:
        tally.add_trouble(case.name, (clause.id,), doubt)
    if count:
        if clause.further and (clause.files or clause.id in trace.system.config.check.pins):
            paths.update(clause.further.taken(trace))
        counts = tally.of(clause.id)
        counts.assertions, counts.cases, counts.paths = count, 1, paths


def _up_to(event: Event, steps: History, trace: Trace) -> History:
    """What came after a violation is not needed to show it. Nor is the rest of a repeat."""
    kept = steps[: event.position + 1]
    if kept and isinstance(last := kept[-1], Repeat):
        so_far = steps_in(
            [earlier for earlier in trace.events[: event.index + 1] if earlier.position == event.position]
        )
        rounds, rest = divmod(min(so_far, length([last])), max(length(last.steps), 1))
        return (*kept[:-1], *([Repeat(rounds, last.steps)] if rounds else []), *islice(unrolled(last.steps), rest))
    return kept
