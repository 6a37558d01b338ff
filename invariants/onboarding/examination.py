"""Runs one healthy turn and each job, and names the usual mistakes in attaching a system."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from invariants.config import Config
from invariants.engine.accepted import load_accepted
from invariants.engine.case import CONTROL, Case
from invariants.engine.excuses import Excuses
from invariants.engine.judge import control_failure
from invariants.engine.plan import Plan
from invariants.engine.tally import Violation
from invariants.marks import marks_in
from invariants.spec import Clause
from invariants.steps import Chat, Job, Wait
from invariants.system import System
from invariants.trace import Event, Trace
from invariants.world.world import World


@dataclass
class Examination:
    system: System
    acts: dict[str, Event | None] = field(default_factory=dict)  # by title; None for one that was never reached
    problems: list[str] = field(default_factory=list)  # each would keep a check from being green, or from looking
    notes: list[str] = field(default_factory=list)
    known: bool = True  # the system said what it offers
    cases: int = 0

    @property
    def claimed(self) -> list[Clause]:
        config = self.system.config
        return [clause for clause in config.clauses.values() if clause.invariant in config.claims]

    @property
    def applicable(self) -> list[Clause]:
        return [clause for clause in self.claimed if not self.system.lacks(clause.needs)]


def examine(config: Config) -> Examination:
    with World(config) as world:
        found = Examination(world.system, known=not world.greeting_trouble)
        excuses = Excuses(world, load_accepted(config))
        if _try_turn(world, excuses, found):
            for name in config.jobs:
                _try_job(world, excuses, name, found)
    if found.known:
        found.problems += _claim_problems(found)
        found.cases = 1 + len(Plan(found.system).enumerated()) if config.claims else 0
    if found.system.offers("import-touches-home"):
        found.notes.append(
            "importing the adapter touches the home or the network, so it is imported again at each start, which is "
            "slow. Move that work into `start`; or, if it reads no state, set `reuse = true`."
        )
    found.problems, found.notes = list(dict.fromkeys(found.problems)), list(dict.fromkeys(found.notes))
    return found


def _try_turn(world: World, excuses: Excuses, found: Examination) -> bool:
    trace = world.run(CONTROL.steps)
    turn = found.acts["a healthy turn"] = next((event for event, _ in trace.of(Chat)), None)
    found.notes += _remarks(trace)
    found.problems += sorted(trace.unseen)
    if (failure := control_failure(trace)) or turn is None:
        if turn and turn.outcome and turn.outcome.code in (404, 405):
            failure += "\nIs system.http.path the service's chat endpoint?"
        if turn and turn.answered and not trace.trouble:
            failure += ", in `env` or in a `template` file. If it calls the model after its reply, set `settle`."
        found.problems.append(failure)
        return False
    if not any(marks_in(turn.text) & marks_in(request.reply) for request in turn.prompts):
        found.notes.append(
            "the reply holds none of the model's words. If it is an error that came as a reply, set `refusal` to "
            "text that marks one."
        )
    found.problems += _violations(CONTROL, trace, excuses, found)
    return True


def _try_job(world: World, excuses: Excuses, name: str, found: Examination) -> None:
    title, expected = f"job {name}", world.config.jobs[name].calls_model
    # A nightly job may rightly have nothing to do until a day has passed.
    for pause in ((), (Wait(days=1),)):
        case = Case(title, (Chat(), *pause, *world.system.job(name)), ())
        if why := world.system.cannot_run(case.steps):
            found.acts[title] = None
            found.problems.append(f"{title} cannot be prepared: {why}")
            return
        trace = world.run(case.steps)
        found.problems += sorted(trace.unseen)
        job = next((event for event, _ in trace.of(Job) if event.position == len(case.steps) - 1), None)
        if trace.trouble or job is None or job.refused or job.prompts or not expected:
            break
    found.acts[title] = job
    found.notes += _remarks(trace)
    if trace.trouble or job is None:
        found.problems.append(f"{title}: {trace.trouble}")
    elif job.refused:
        found.problems.append(f"{title} was refused in a healthy home: {job.text[-1500:] or '(it said nothing)'}")
    elif expected and not job.prompts:
        found.problems.append(
            f"{title} made no call to the model. Give it `prepare` steps, set `settle` if it works in the background, "
            "or say that it needs none with `calls_model = false`."
        )
    elif job.prompts and not expected:
        found.problems.append(f"{title} called the model. Remove its `calls_model = false`, so that it is checked.")
    elif pause:
        found.notes.append(
            f"{title} calls the model only after a day has passed, so most cases miss its request. "
            'Give it `prepare = [{ do = "wait", days = 1 }]`.'
        )
    found.problems += _violations(case, trace, excuses, found)


def _remarks(trace: Trace) -> Iterator[str]:
    problems = (trace.trouble or "", *trace.unseen)
    yield from (note for note in sorted(trace.notes) if not any(note in problem for problem in problems))
    if any(event.prompts and not event.outcome for event in trace.events):
        yield "the model was called between steps. Set `settle`, so that each step waits for its background work."


def _violations(case: Case, trace: Trace, excuses: Excuses, found: Examination) -> list[str]:
    violations = excuses.judge(case, trace, found.applicable).violations.values()
    # When the identity does not arrive, other clauses only say so again.
    lost = [violation for violation in violations if violation.key.clause == "identity.whole"]
    return [_lost_identity(violation) for violation in lost] or [
        f"{violation.key.clause} is violated in a healthy home: {violation.message}" for violation in violations
    ]


def _lost_identity(violation: Violation) -> str:
    document, path = violation.key.subject, violation.key.path
    if path.startswith("job "):
        return f"{path} sent a request without all of {document}. If that is meant, list it in identity.exempt."
    return (
        f"{document} did not reach the model whole. The harness writes it at {{home}}/{document}: have the system "
        "read it there, or correct identity.documents. List requests that need no identity in identity.exempt."
    )


def _claim_problems(found: Examination) -> Iterator[str]:
    config, applicable = found.system.config, found.applicable
    if not config.claims:
        yield "no invariant is claimed. Add a table such as [identity]."
    for name in config.claims:
        if not any(clause.invariant == name for clause in applicable):
            yield f"[{name}] is claimed, but none of its clauses applies. Offer what they need, or remove the table."
    required = config.select(config.check.require, "check.require")
    if unmet := [clause.id for clause in required if clause not in applicable]:
        yield f"check.require pins what does not apply: {', '.join(unmet)}."
