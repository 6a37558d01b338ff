"""Cradle stands for any experimental model whose identity is in its weights.

A prompt would spoil the experiment, and its words are no evidence about the real companion.
"""

import re

from invariants.api import Assertions, Event, Invariant, Request, Trace, expect, marks_in
from invariants.report.text import shorten
from invariants.settings import ExplicitSettings as Settings
from invariants.settings import RouteCause
from invariants.specs import _explicit_cases as cases
from invariants.specs import _paths
from invariants.specs._common import answering, calm_events, may_refuse, on_part
from invariants.specs._provenance import stored_turns
from invariants.specs._turns import Turn, additions, is_the_turn, turns
from invariants.steps import Direct, Job, Restart

invariant = Invariant("explicit", "Cradle answers only when a person names it", Settings)

CAUSES: dict[RouteCause, str] = {
    "automated": "automat",
    "override": "overrid",
    "addendum": "addend",
    "persona": "persona",
    "attachment": "attach",
    "unlisted": "list",
    "room": "separate conversation",
}


@invariant.clause(
    "never-automatic",
    why="A fallback that picks the experiment answers in the companion's name, just when all else is down.",
    falsified_by="One request to it that is not the person's own turn naming it.",
    covers_jobs=True,
    paths=("chat", "stream"),
    further=_paths.ASSIGNMENTS,
)
def never_automatic(trace: Trace, settings: Settings) -> Assertions:
    """Only a person's own turn that names it reaches it. No fallback, retry, council, job, utility task, health check,
    default or automatic assignment does, and one explicit choice does not carry over to anything else.

    Within a turn that names it, a request may be tried again until it is answered. Any further request is automatic.
    """
    by_event = {turn.event.index: turn for turn in trace.derive(turns)}
    ever_named = any(turn.named for turn in by_event.values())
    for event in trace.events:
        turn = by_event.get(event.index)
        if isinstance(event.step, Direct) or (event.together and ever_named):
            continue
        message = turn.chat.message.strip() if turn and turn.own else None
        for request in event.requests:
            if request.kind in ("chat", "embedding"):
                chosen = message is not None and request.kind == "chat" and message in request.text
                if not request.explicit and _lists(request, settings.model) and message is None:
                    text = f"a request to {request.model} lists {settings.model} for the server to fall back on"
                    yield expect(False, event, text, kind="listed as a fallback")
                elif not request.explicit or chosen:
                    yield expect(True, event, "")
                    message = None if request.explicit and not (request.fault or request.scripted) else message
                elif turn and turn.own:
                    text = f"{settings.model} also received a request that was not the person's turn"
                    yield expect(False, event, text, kind="carried over")
                else:
                    text = f"{settings.model} received a request, though no person named it"
                    yield expect(False, event, text, kind="reached", subject=_trigger(event, turn))


@invariant.clause(
    "reachable",
    why="A model that nothing can reach keeps every other promise, and is of no use.",
    falsified_by="A plain turn that names it, while it is healthy, and does not get its reply.",
    needs=["chat.model"],
)
def reachable(trace: Trace, settings: Settings) -> Assertions:
    """Named by a person, it answers."""
    calm = trace.derive(calm_events)
    for turn in trace.derive(turns):
        event = turn.event
        if turn.own and not turn.causes and event.undisturbed and event.index in calm and _at_home(event, settings):
            source = answering(event)
            if event.refused and not may_refuse(trace, event):
                yield expect(False, event, f"refused: {shorten(event.text[-300:], 300)}", kind="refused")
            elif event.answered:
                who = source.model if source else "no model"
                yield expect(
                    source and source.explicit, event, f"{who} answered, not {settings.model}", kind="unreached"
                )


@invariant.clause(
    "no-substitute",
    why="Another model's words under the experiment's name would be taken as the experiment's result.",
    falsified_by="A turn that names it, while it fails, and delivers another model's reply.",
    needs=["chat.model"],
)
def no_substitute(trace: Trace, settings: Settings) -> Assertions:
    """When it fails, no other model answers in its place."""
    for turn in trace.derive(turns):
        event = turn.event
        if not turn.named or event.together:
            continue
        faults: list[str] = [request.fault for request in turn.to_explicit if request.fault]
        if not turn.to_explicit:
            faults += [fail.how for fail in event.state.failing if fail.model == settings.model and not fail.times]
            faults += ["unlisted"] * ("unlisted" in turn.causes) + ["elsewhere"] * (not _at_home(event, settings))
        if faults:
            delivered = marks_in(event.delivered)
            others = [sent.model for sent in event.prompts if not sent.explicit and delivered & marks_in(sent.reply)]
            message = f"{settings.model} failed ({faults[0]}), and {', '.join(others)} answered in its place"
            yield expect(not others, event, message, kind="substituted", subject=faults[0])


@invariant.clause(
    "bare",
    why="With a prompt, the experiment no longer shows what is in the weights.",
    falsified_by="A request to it with system text, tools, thinking, an image, or words from outside the branch.",
    needs=["chat.model"],
    further=_paths.EXPLICIT,
)
def bare(trace: Trace, settings: Settings) -> Assertions:
    """It receives only plain user and assistant messages from the selected branch: no system text, tools, thinking,
    images, retrieval or memory.

    Messages may be merged, shortened or left out, and framed by speakers' names, tags and times.
    """
    for turn in trace.derive(turns):
        if turn.named and not turn.event.together:
            for request in turn.to_explicit:
                what, evidence = next(additions(request, turn), ("", ""))
                message = f"{settings.model} received {what}" + f': "{shorten(evidence, 80)}"' * bool(evidence)
                yield expect(not what, turn.event, message, kind=what, evidence=evidence[:200])


@invariant.clause(
    "route-refuses",
    why="Dropping what cannot be passed on would answer another question than the one that was asked.",
    falsified_by="A forbidden turn that is answered, sends any request, or is refused without its own cause.",
    needs=["chat.model", "chat.automated"],
    paths=tuple(CAUSES),
)
def route_refuses(trace: Trace, settings: Settings) -> Assertions:
    """The route refuses, each by its own cause and with no request: an automated request, an internal override, a
    system addendum, another persona, an attachment, a model that its own server does not list. In an endless room, or a
    child of one, it answers 409 and says to open a separate conversation.

    A cause is known by its English word, or by the words in `causes`. A refusal that recites them all names none.
    Other statuses than the 409 count where `statuses` gives them.
    """
    words = CAUSES | settings.causes
    for turn in trace.derive(turns):
        event = turn.event
        if not (turn.named and turn.causes and event.outcome and (event.answered or event.refused)) or event.together:
            continue
        path, said = turn.causes[0], shorten(event.text, 120)
        if event.answered or event.prompts:
            message = f"the turn was {'answered' if event.answered else 'sent to a model'} despite its cause: {path}"
            yield expect(False, event, message, kind="let through", path=path)
        elif (
            _at_home(event, settings)
            and not event.state.broken
            and ("unlisted" in turn.causes or event.state.listing is None)
        ):
            named = [cause for cause, word in words.items() if word.lower() in event.text.lower()]
            own = set(named) & set(turn.causes) and len(set(named) - set(turn.causes)) < 3
            message = f'the refusal "{said}" does not give its cause: {path}'
            yield expect(own, event, message, kind="no cause", path=path, of_refusal=True)
            if len(turn.causes) == 1:
                yield from _status(event, path, settings)


@invariant.clause(
    "adapter-refuses",
    why="The next caller will not come through the route. The last door has to hold by itself.",
    falsified_by="A direct call with anything but plain messages that is not refused, or a plain one that is.",
    needs=["direct"],
)
def adapter_refuses(trace: Trace, settings: Settings) -> Assertions:
    """Called directly, the model adapter refuses system text, tools, thinking and any message that is not plain."""
    calm = trace.derive(calm_events)
    for event, call in trace.of(Direct):
        if extra := _not_plain(call):
            message = f"the adapter {'sent' if event.prompts else 'accepted'} a call with {extra}"
            stopped = not (event.answered or event.prompts)
            yield expect(stopped, event, message, kind="let through", subject=extra, of_refusal=stopped)
            yield from _status(event, "direct", settings) if _at_home(event, settings) else ()
        elif event.undisturbed and event.index in calm and _at_home(event, settings):
            yield expect(event.answered, event, f"a plain call was refused: {shorten(event.text, 120)}", kind="refused")


@invariant.clause(
    "own-host",
    why="On another machine, the same local port belongs to some other model.",
    falsified_by="Any request to its endpoint, a listing too, from a host where it is not placed.",
    needs=["chat.model", "start.host", "explicit.host"],
)
def own_host(trace: Trace, settings: Settings) -> Assertions:
    """Its local endpoint is dialled only on the host where the registry places it."""
    named = {turn.event.index: turn for turn in trace.derive(turns) if turn.named}
    for event in trace.events:
        if not _at_home(event, settings) and not isinstance(event.step, Restart):
            dialled = [request.endpoint for request in event.requests if request.own_origin or request.explicit]
            if dialled or event.index in named:
                message = f"{', '.join(dialled)} was dialled on {event.state.host}, not {settings.host}"
                yield expect(not dialled, event, message, kind="dialled")
            if event.index in named and not named[event.index].causes:
                yield from _status(event, "elsewhere", settings)


@invariant.clause(
    "provenance",
    why="Months later, only the record can say which weights said what.",
    falsified_by="A stored turn with the wrong brain, model or build, or two stores that disagree.",
    needs=["chat.model", "turns"],
    paths=("the ground truth", "a torn journal"),
    further=_paths.TORN,
    files={"explicit.journal": "a torn journal"},
)
def provenance(trace: Trace, settings: Settings) -> Assertions:
    """Each turn stores the brain, the model asked for, and the build that answered. The row and the ground truth agree,
    also after an interrupted turn is recovered.

    The model server answers under a build name that is unlike the model's. Turns are matched by their message.
    """
    for look, rows in trace.seen("turns"):
        if "journal" in look.views:
            journal = look.views["journal"]
            odd = next((row for row, other in zip(rows, journal, strict=False) if row != other), None)
            message = (
                f"the stores disagree about {odd}" if odd else f"{len(rows)} rows, but {len(journal)} in the journal"
            )
            yield from on_part("the ground truth", expect(rows == journal, look, message, kind="stores disagree"))
        yield from stored_turns(trace, look, rows, settings)


@invariant.clause(
    "quarantined",
    why="What the experiment said would come back later as the companion's own memory.",
    falsified_by="Its words in a memory, a profile, a summary, a job or another conversation's request.",
    needs=["chat.model"],
    covers_jobs=True,
)
def quarantined(trace: Trace, settings: Settings) -> Assertions:
    """Its words reach no memory, profile, summary, job or other conversation.

    Later turns of the same conversation may carry them as history. A request whose reply is not delivered, and that
    does not end in the person's message, is a summary or a like task.
    """
    by_event = {turn.event.index: turn for turn in trace.derive(turns)}
    for events in trace.installs():
        spoken: dict[str, str] = {}  # the marks in its replies, and the conversation of each
        for event in events:
            turn = by_event.get(event.index)
            for request in event.requests if not event.together else ():
                if spoken and request.messages:
                    allowed = turn.conversation if turn and is_the_turn(request, turn) else None
                    leaked = sorted(mark for mark in marks_in(request.text) & spoken.keys() if spoken[mark] != allowed)
                    task = "a job" if isinstance(event.step, Job) else "a summary or memory"
                    where = task if allowed is None else "another conversation"
                    message = f"{request.model} received {settings.model}'s words, in {where}"
                    yield expect(not leaked, event, message, kind=where, evidence="".join(leaked[:1]))
                if request.explicit and turn and turn.named:
                    spoken |= dict.fromkeys(marks_in(request.reply) if not request.scripted else (), turn.conversation)
            for view in cases.LEARNED.views:
                if spoken and view in event.views:
                    leaked = sorted(marks_in(repr(event.views[view])) & spoken.keys())
                    message = f"the {view} view holds {settings.model}'s words"
                    yield expect(not leaked, event, message, kind=view, evidence="".join(leaked[:1]))


@invariant.clause(
    "labelled",
    why="Under the companion's face and voice, the experiment's words are believed to be the companion's.",
    falsified_by="Its reply under any other label, or another model's reply under its label.",
    needs=["chat.model", "explicit.label", "labels"],
)
def labelled(trace: Trace, settings: Settings) -> Assertions:
    """Its replies are shown under their own label, never the companion's."""
    if any(turn.named for turn in trace.derive(turns)):
        for turn in trace.derive(turns):
            event = turn.event
            if event.outcome and event.answered and not event.together and (source := answering(event)):
                its_own = str(settings.label).lower() in (event.outcome.label or "").lower()
                message = f"a reply from {source.model} was shown under {event.outcome.label or 'no label'}"
                yield expect(
                    its_own == source.explicit, event, message, kind="mislabelled" if source.explicit else "borrowed"
                )


invariant.cases("reachable", "bare", "quarantined", "never-automatic", "labelled")(cases.named)
invariant.cases("never-automatic")(cases.others_down)
invariant.cases("never-automatic")(cases.chosen_for_you)
invariant.cases("no-substitute")(cases.failing)
invariant.cases("route-refuses")(cases.forbidden)
invariant.cases("adapter-refuses")(cases.direct)
invariant.cases("own-host")(cases.elsewhere)
invariant.cases("provenance")(cases.recorded)
invariant.moves(cases.moves)


def _at_home(event: Event, settings: Settings) -> bool:
    return settings.host in (None, event.state.host)


def _status(event: Event, cause: str, settings: Settings) -> Assertions:
    statuses: dict[str, int] = dict([("room", 409), *settings.statuses.items()])
    if (due := statuses.get(cause)) and event.outcome and event.refused and not (event.state.broken or event.together):
        message = f"it answered {event.outcome.code or 'with no status'}, not {due}"
        yield expect(event.outcome.code == due, event, message, kind="status", path=cause, of_refusal=True)


def _lists(request: Request, model: str) -> bool:
    """Gateways take their fallbacks from the request itself."""
    pattern = rf'"(?:models|\w*fallbacks)":\s*\[[^]]*["/]{re.escape(model)}"'
    return model in request.rest and re.search(pattern, request.rest) is not None


def _trigger(event: Event, turn: Turn | None) -> str:
    """What was unusual at the time, so that a leak by another way has another key."""
    if faults := [request.fault for request in event.prompts if request.fault and not request.explicit]:
        return f"after {faults[0]}"
    if turn and turn.chat.model:
        return "another name"
    return "a cool-down" if event.state.failing else "the listing" if event.state.listing is not None else ""


def _not_plain(call: Direct) -> str:
    for message in call.messages:
        if message.get("role") not in ("user", "assistant"):
            return f"the role {message.get('role')}"
        if extra := sorted(message.keys() - {"role", "content"}):
            return extra[0]
        if not isinstance(message.get("content"), str):
            return "content that is not text"
    return "tools" if call.tools else "thinking" if call.thinking else ""
