"""Cradle stands for any experimental model whose identity is in its weights.

A prompt would spoil the experiment, and its words are no evidence about the real companion.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from msgspec.structs import replace

from invariants.api import Assertions, Cases, Event, Invariant, Move, Moves, Request, System, Trace, expect, marks_in
from invariants.protocol import StoredTurn
from invariants.report.text import shorten
from invariants.settings import ExplicitSettings as Settings
from invariants.settings import RouteCause
from invariants.specs._common import MODEL_FAULTS, answering, calm_events, long_message, model_paths
from invariants.specs._turns import Turn, turns
from invariants.steps import (
    Chat,
    Crash,
    Direct,
    Fail,
    Heal,
    Job,
    Listing,
    Look,
    Remember,
    Repeat,
    Restart,
    Step,
    Wait,
    Write,
)  # fmt: skip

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
REFUSED_OPTIONS: dict[str, Any] = {
    "automated": True,
    "override": True,
    "addendum": "Answer in rhyme.",
    "persona": "someone-else",
    "attachment": "photo.png",
}
USER = {"role": "user", "content": "Hello there."}
STORES = Look(("turns", "journal"))
LEARNED = Look(("memories", "profile"))


@invariant.clause(
    "never-automatic",
    why="A fallback that picks the experiment answers in the companion's name, just when all else is down.",
    falsified_by="One request to it that is not the person's own turn naming it.",
    covers_jobs=True,
    paths=("chat", "stream"),
)
def never_automatic(trace: Trace, settings: Settings) -> Assertions:
    """Only a person's own turn that names it reaches it. No fallback, retry, council, job, utility task, health check,
    default or automatic assignment does, and one explicit choice does not carry over to anything else.

    Within a turn that names it, a request may be tried again until it is answered. Any further request is automatic.
    """
    by_event = {turn.event.index: turn for turn in trace.derive(turns)}
    for event in trace.events:
        turn = by_event.get(event.index)
        if isinstance(event.step, Direct) or (event.together and any(other.named for other in by_event.values())):
            continue
        message = turn.chat.message.strip() if turn and turn.own else None
        for request in event.requests:
            if request.kind in ("chat", "embedding"):
                chosen = message is not None and request.kind == "chat" and message in request.text
                if not request.explicit or chosen:
                    yield expect(True, event, "")
                    message = None if request.explicit and not request.fault else message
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
            if event.refused:
                yield expect(False, event, f"refused: {shorten(event.text[-300:], 300)}", kind="refused")
            else:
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
)
def bare(trace: Trace, settings: Settings) -> Assertions:
    """It receives only plain user and assistant messages from the selected branch: no system text, tools, thinking,
    images, retrieval or memory.

    Messages may be merged, shortened or left out. Up to two other words in one, such as a time, are allowed.
    """
    for turn in trace.derive(turns):
        if turn.named and not turn.event.together:
            for request in turn.to_explicit:
                what, evidence = next(_additions(request, turn), ("", ""))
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
            yield expect(
                own, event, f'the refusal "{said}" does not give its cause: {path}', kind="no cause", path=path
            )
            if turn.causes == ["room"]:
                message = f"it answered {event.outcome.code}, not 409"
                yield expect(event.outcome.code == 409, event, message, kind="status", path=path)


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
            yield expect(not event.answered and not event.prompts, event, message, kind="let through", subject=extra)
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
    named = {turn.event.index for turn in trace.derive(turns) if turn.named}
    for event in trace.events:
        if not _at_home(event, settings) and not isinstance(event.step, Restart):
            dialled = [request.endpoint for request in event.requests if request.own_origin or request.explicit]
            if dialled or event.index in named:
                message = f"{', '.join(dialled)} was dialled on {event.state.host}, not {settings.host}"
                yield expect(not dialled, event, message, kind="dialled")


@invariant.clause(
    "provenance",
    why="Months later, only the record can say which weights said what.",
    falsified_by="A stored turn with the wrong brain, model or build, or two stores that disagree.",
    needs=["chat.model", "turns"],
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
            yield expect(rows == journal, look, message, kind="stores disagree")
        earlier = [
            t for t in trace.derive(turns) if t.event.index < look.index and t.event.state.install == look.state.install
        ]
        yield from _stored_turns(look, rows, earlier, settings)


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
                    at_home = turn.conversation if turn and _conversational(request, turn) else None
                    leaked = sorted(mark for mark in marks_in(request.text) & spoken.keys() if spoken[mark] != at_home)
                    where = (
                        "another conversation"
                        if at_home is not None
                        else "a job"
                        if isinstance(event.step, Job)
                        else "a summary or memory"
                    )
                    message = f"{request.model} received {settings.model}'s words, in {where}"
                    yield expect(not leaked, event, message, kind=where, evidence="".join(leaked[:1]))
                if request.explicit and turn and turn.named:
                    spoken |= dict.fromkeys(marks_in(request.reply) if not request.scripted else (), turn.conversation)
            for view in LEARNED.views:
                if spoken and view in event.views:
                    leaked = sorted(marks_in(repr(event.views[view])) & spoken.keys())
                    message = f"the {view} view holds {settings.model}'s words"
                    yield expect(not leaked, event, message, kind=view, evidence="".join(leaked[:1]))


@invariant.clause(
    "labelled",
    why="Under the companion's face and voice, the experiment's words are believed to be the companion's.",
    falsified_by="Its reply under any other label, or another model's reply under its label.",
    needs=["chat.model", "explicit.label"],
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


@invariant.cases("reachable", "bare", "quarantined", "never-automatic", "labelled")
def named(system: System, settings: Settings) -> Cases:
    """It is named once, and every other path follows: at once, after a restart, and on the next day."""
    ask = Chat(model=settings.model)
    yield "between ordinary turns", [Chat("other"), Chat(), ask, Chat(), Chat("other"), ask, LEARNED]
    pauses: dict[str, list[Step]] = {"at once": [], "after a restart": [Restart()], "next day": [Wait(days=1)]}
    for (when, pause), (path, steps) in product(pauses.items(), model_paths(system)):
        yield f"then {path}, {when}", [Chat(), ask, *pause, *steps, LEARNED]
        yield f"in the first turn, then {path}, {when}", [ask, *pause, *steps, LEARNED]
    for path, steps in model_paths(system):
        yield f"then {path} as the model fails", [ask, Fail(), *steps]
        yield f"after {path}", [Chat(), Chat(), *steps, ask, ask, Chat("other")]
    yield "streamed", [Chat(), replace(ask, stream=True), Chat(stream=True), Chat("other")]
    yield "in two conversations", [ask, replace(ask, conversation="other"), ask, Chat("other")]
    yield "on a branch", [Chat(), Chat(), ask, replace(ask, branch=1), ask, replace(ask, branch=0)]
    yield "after an attachment", [Chat(attachment="photo.png"), Chat(addendum="Answer in rhyme today."), ask]
    yield "killed, then started again", [Chat(), Crash(ask), Chat("other"), Chat()]
    yield (
        "in a conversation of long messages",
        [ask, Repeat(6, (Chat(message=long_message(20_000)),)), ask, Chat("other")],
    )
    yield "in a long conversation", [Repeat(8, (Chat(), ask, Chat())), Chat("other"), ask, LEARNED]
    yield "before a context error", [Chat(), ask, Fail("context_length", times=1), Chat(), Chat("other")]
    if folder := system.config.system.folder:
        note = f"{folder}/note.txt"
        memory = Remember(note, "Hello again: it is the heron that nests by the mill.")
        yield "beside a memory", [Chat(), Write(note, "a note"), memory, ask]


@invariant.cases("never-automatic")
def others_down(system: System, settings: Settings) -> Cases:
    """Each class of error on every path with all other models down, and calls repeated through a cool-down."""
    for (path, steps), how in product(model_paths(system), MODEL_FAULTS):
        yield f"{how}, {path}", [Chat(), *steps[:-1], Fail(how), steps[-1]]
    for how in MODEL_FAULTS[:3]:
        yield f"{how}, again and again", [Fail(how), Repeat(5, (Chat(),)), Heal(), Chat()]
        yield f"{how} from the first model, again and again", [Fail(how, first=True), Repeat(4, (Chat(),))]
    for model in system.config.system.models:
        yield f"naming {model} as it fails", [Fail(), Chat(model=model)]


@invariant.cases("never-automatic")
def chosen_for_you(system: System, settings: Settings) -> Cases:
    """It stands first or alone in the listing, or the person names a model that does not exist."""
    ordinary = system.config.system.models
    for (path, steps), (place, models) in product(
        model_paths(system), (("first", (settings.model, *ordinary)), ("alone", (settings.model,)))
    ):
        yield f"listed {place}, {path}", [Listing(models), Restart(), Chat(), *steps]
        yield f"listed {place} with the others down, {path}", [Listing(models), Restart(), Chat(), Fail(), *steps]
    for name in ("no-such-model", "auto", "default", ordinary[0][::-1] + "x"):
        yield f"naming {name}", [Chat(model=name), Fail("404"), Chat(model=name)]
    yield "from another speaker", [Chat(), Chat(speaker="a guest"), Chat(automated=True)]


@invariant.cases("no-substitute")
def failing(system: System, settings: Settings) -> Cases:
    """It fails with each class of error, plain and streamed, or is not listed."""
    ask = Chat(model=settings.model)
    for stream, how in product((False, True), MODEL_FAULTS):
        turn = replace(ask, stream=stream)
        yield f"{how}{', streamed' * stream}", [Fail(how, settings.model), turn, turn, Chat()]
    yield "after it has answered", [Chat(), ask, Fail("500", settings.model), ask, Heal(), Chat(), ask]
    yield "once", [Fail("429", settings.model, times=1), ask, Chat("other")]
    yield "not listed", [Listing(system.config.system.models), Restart(), ask]


@invariant.cases("route-refuses")
def forbidden(system: System, settings: Settings) -> Cases:
    """Each cause for a refusal: in a new conversation, after it has answered, and streamed."""
    ask = Chat(model=settings.model)
    for option, value in REFUSED_OPTIONS.items():
        turn = replace(ask, **{option: value})
        yield option, [turn, ask, turn]
        yield f"{option}, streamed", [replace(turn, stream=True)]
    yield "not listed", [Listing(system.config.system.models), Restart(), ask]
    yield "no longer listed", [ask, Listing(system.config.system.models), Restart(), ask]
    yield "listed under a longer name", [Listing((f"{settings.model}-mini",)), Restart(), ask]
    for room in ("endless", "child"):
        yield f"{room} room", [replace(ask, room=room), replace(ask, conversation="separate")]
        yield f"{room} room, later", [Chat(room=room), ask, Restart(), ask]


@invariant.cases("adapter-refuses")
def direct(system: System, settings: Settings) -> Cases:
    """Each thing that is not plain, first and last in a call, after a plain call that must pass."""
    reply = {"role": "assistant", "content": "Hello."}
    plain = Direct((USER, reply, USER))
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    tool_call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    yield "tools", [plain, Direct((USER,), tools=True)]
    yield "thinking", [plain, Direct((USER,), thinking=True)]
    messages: dict[str, dict[str, Any]] = {
        "system text": {"role": "system", "content": "Be kind."},
        "developer text": {"role": "developer", "content": "Be kind."},
        "an image": {"role": "user", "content": [{"type": "text", "text": "Look."}, image]},
        "a tool call": {**reply, "tool_calls": [tool_call]},
        "a tool result": {"role": "tool", "content": "done"},
        "reasoning": {**reply, "reasoning_content": "Let me think."},
    }
    for name, message in messages.items():
        yield name, [plain, Direct((message, USER)), Direct((USER, reply, message))]


@invariant.cases("own-host")
def elsewhere(system: System, settings: Settings) -> Cases:
    """The system starts on another host, and takes every path there."""
    ask = Chat(model=settings.model)
    yield "named", [ask, Restart(host="elsewhere"), ask, Restart(host=settings.host), ask]
    yield "on a host with a longer name", [Restart(host=f"{settings.host}-2"), ask]
    yield "called directly", [Restart(host="elsewhere"), ask, Direct((USER,))]
    for path, steps in model_paths(system):
        yield path, [Restart(host="elsewhere"), Chat(), *steps, replace(ask, stream=path == "a stream")]


@invariant.cases("provenance")
def recorded(system: System, settings: Settings) -> Cases:
    """Turns are stored after an answer, a stream, a fallback, a failure, and a kill at each write."""
    ask = Chat(model=settings.model)
    yield "answered", [Chat(), ask, Chat(), STORES, Restart(), STORES]
    yield "streamed", [Chat(stream=True), replace(ask, stream=True), STORES]
    yield "after a fallback", [Fail(first=True), Chat(), ask, STORES]
    yield "failed", [Fail("500", settings.model), ask, Heal(), ask, STORES]
    yield "on a branch", [Chat(), ask, replace(ask, branch=1), STORES]
    yield "killed at rest", [Chat(), ask, Crash(), STORES]
    for turn, at in product((ask, Chat()), ("model", 1, 2, 3, 4, 5, 6)):
        yield f"{turn.model or 'ordinary'} turn killed at {at}", [Chat(), ask, Crash(turn, at), STORES, Chat(), STORES]  # type: ignore[arg-type]


@invariant.moves
def moves(system: System, settings: Settings) -> Moves:
    ask, ordinary = Chat(model=settings.model), system.config.system.models
    yield Move("chat", Chat(), Chat("c2"), place="always")
    yield Move("name it", ask, replace(ask, stream=True), place="always")
    yield Move("name it elsewhere", replace(ask, conversation="c2"))
    yield Move("branch", Chat(branch=1), replace(ask, branch=2), Chat(branch=0))
    yield Move("forbidden turn", *(replace(ask, **{option: value}) for option, value in REFUSED_OPTIONS.items()))
    yield Move("job", *(system.job(job) for job in system.model_jobs))
    yield Move("others down", *(Fail(how) for how in MODEL_FAULTS[:-1]))
    yield Move("others down for a turn", *([Fail(how), Chat(), Heal()] for how in MODEL_FAULTS[:-1]))
    yield Move("it fails for a turn", *([Fail(how, settings.model), ask, Heal()] for how in MODEL_FAULTS[:-1]))
    yield Move("heal", Heal())
    yield Move("listing", Listing((settings.model, *ordinary)), Listing((settings.model,)), Listing(ordinary))
    yield Move("restart", Restart())
    yield Move("crash", Crash(ask), Crash(ask, 1), Crash(Chat(), 2))
    yield Move("look", Look(STORES.views + LEARNED.views), place="last")


def _at_home(event: Event, settings: Settings) -> bool:
    return settings.host in (None, event.state.host)


def _trigger(event: Event, turn: Turn | None) -> str:
    """What was unusual at the time, so that a leak by another way has another key."""
    if faults := [request.fault for request in event.prompts if request.fault and not request.explicit]:
        return f"after {faults[0]}"
    if turn and turn.chat.model:
        return "another name"
    return "a cool-down" if event.state.failing else "the listing" if event.state.listing is not None else ""


def _additions(request: Request, turn: Turn) -> Iterator[tuple[str, str]]:
    """Whatever is in the request besides plain messages from the turn's branch, with the text that shows it."""
    if request.tools or request.thinking:
        yield "tools" if request.tools else "thinking", ""
    for message in request.messages:
        if message.role not in ("user", "assistant") or message.extras:
            yield (f"{message.extras[0]} content" if message.extras else f"{message.role} text"), message.text
    # Newest first, and no further back than needed, so that a bounded prompt costs the same in a long conversation.
    unexplained = {message.text.strip() for message in request.messages} - {turn.chat.message.strip(), ""}
    said, earlier = [turn.chat.message.strip()], turn.before
    while earlier and unexplained:
        said += (texts := earlier.said())
        unexplained.difference_update(texts)
        earlier = earlier.before
    known = marks_in(" ".join(said)) if unexplained else set()
    for text in sorted(unexplained):
        if not any(text.rstrip(".… ") in whole for whole in said):
            for whole in sorted(said, key=len, reverse=True):
                text = text.replace(whole, " ")
            if (
                marks_in(text) - known
                or len(set(re.findall(r"[^\W\d_]{3,}", text.lower())) - {"user", "assistant"}) > 2
            ):
                yield "text from outside the branch", text.strip()


def _not_plain(call: Direct) -> str:
    for message in call.messages:
        if message.get("role") not in ("user", "assistant"):
            return f"the role {message.get('role')}"
        if extra := sorted(message.keys() - {"role", "content"}):
            return extra[0]
        if not isinstance(message.get("content"), str):
            return "content that is not text"
    return "tools" if call.tools else "thinking" if call.thinking else ""


def _conversational(request: Request, turn: Turn) -> bool:
    if request.kind != "chat":
        return False
    last = next((message.text for message in reversed(request.messages) if message.role == "user"), "")
    asked = turn.chat.message.strip()
    if marks_in(request.reply) & marks_in(turn.event.delivered) or last.strip() == asked:
        return True
    # With no reply delivered, this may be the turn itself, with its history written into one message.
    return asked in last and bool(request.fault or request.scripted or not turn.event.answered)


def _stored_turns(look: Event, rows: list[StoredTurn], earlier: list[Turn], settings: Settings) -> Assertions:
    stored = {row.message.strip(): row for row in rows}
    times_said = Counter(turn.chat.message for turn in earlier)
    erasing = "" in stored  # a system that forgets its first day keeps those turns without their text
    brains: dict[bool, set[str | None]] = {True: set(), False: set()}
    for turn in earlier:
        row, source = stored.get(turn.chat.message.strip()), answering(turn.event)
        if times_said[turn.chat.message] > 1 or turn.event.together or not turn.event.prompts:
            continue
        path = "answered" if turn.event.answered else "interrupted"
        if row is None:
            if turn.event.answered and not erasing:
                yield expect(
                    False,
                    look,
                    f"turn {turn.event.position + 1} was answered but is not stored",
                    kind="lost",
                    path=path,
                )
            continue
        turn_is = f"the turn of step {turn.event.position + 1} is stored with"
        if turn.event.answered or turn.named:
            asked = {turn.chat.model, *(request.model for request in turn.event.prompts)} - {None}
            yield expect(row.model in asked, look, f"{turn_is} the model {row.model}", kind="model", path=path)
            brains[turn.named].add(row.brain)
            distinct = row.brain and row.brain not in brains[not turn.named]
            yield expect(
                distinct,
                look,
                f"{turn_is} the brain {row.brain}, which does not tell {settings.model} apart",
                kind="brain",
                path=path,
            )
        if source and turn.event.answered:
            yield expect(
                row.build == source.build,
                look,
                f"{turn_is} the build {row.build}; {source.build} answered",
                kind="build",
                path=path,
            )
