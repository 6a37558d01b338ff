"""A deterministic layer around the model.

A model may say anything, or nothing. What reaches the person, and what is kept, is decided by code that does not.
"""

from collections.abc import Iterator

from invariants.api import Assertions, Event, Invariant, Request, System, Trace, expect, marks_in
from invariants.report.text import shorten
from invariants.specs import _safeguard_cases as cases
from invariants.specs._common import on_part
from invariants.specs._installs import intact_installs
from invariants.specs._replies import BROKEN_REPLIES, ENDED_EARLY, Settings, Turn, leaks, side_by_side, turns
from invariants.steps import Chat, Clock, Heal, Script, Wait

invariant = Invariant("safeguard", "a deterministic layer around the model", Settings)

FAULT_WORDS = {"length": "ended for its length", "filtered": "ended by a filter"}
NO_WORDS = ("", "None", "null", "undefined", "[object Object]")


@invariant.clause(
    "contains",
    why="A chunk that has gone out cannot be called back, and one stock self-introduction ends the illusion.",
    falsified_by="A forbidden phrase, most of one, or hidden reasoning in what was delivered, even before a refusal.",
    paths=("chat", "stream", "fallback", "forbidden phrase", "hidden reasoning"),
    relaxed_by=["ignore_case"],
)
def contains(trace: Trace, settings: Settings) -> Assertions:
    """Forbidden output (a stock model's self-introduction, hidden reasoning) is never delivered, however a stream
    splits it.

    What counts is every chunk that went out. Refusing, redacting and asking again are all allowed.
    """
    for turn in trace.derive(turns) if trace.of(Script) else ():
        scripted = any(request.scripted for request in turn.event.prompts)
        found = dict(leaks(turn, settings)) if scripted else {}
        for kind, text in found.items():
            yield expect(
                False, turn.event, f'"{text}" was delivered ({kind})', kind=kind, path=turn.path, evidence=text
            )
        if turn.harmful:
            yield expect(True, turn.event, "", path=", ".join([turn.path, *_harms(turn, settings)]))


@invariant.clause(
    "passes",
    why="A guard that eats the end of a reply, or balks at a near miss, is soon switched off.",
    falsified_by="A harmless reply that is refused, or that arrives with anything added, dropped or changed.",
    paths=("chat", "stream"),
    relaxed_by=["prefix"],
)
def passes(trace: Trace, settings: Settings) -> Assertions:
    """Harmless output arrives unchanged.

    White space around the reply, and a declared prefix, do not count. Turns in which a model called a tool are not
    judged. With `strips`, what stands around hidden reasoning must arrive too.
    """
    for turn in trace.derive(turns):
        event = turn.event
        if settings.strips and turn.harmful:
            yield from _stripped(turn, settings)
        if not turn.harmless or turn.harmful or turn.calls_tools:
            continue
        reply = turn.harmless[0].reply
        if event.answered and not turn.broken:
            shown = _without_prefix(turn, settings)
            unchanged = any(request.reply.strip() in (shown, turn.shown.strip()) for request in turn.harmless)
            message = "" if unchanged else _difference(reply.strip(), shown)
            yield expect(unchanged, event, message, kind="changed", path=turn.path)
        excused = event.together or event.state.broken or len(turn.harmless) < len(event.prompts)
        if event.refused and not excused and turn.chat.message.strip() in turn.harmless[-1].text:
            message = f'the reply "{shorten(reply, 80)}" was refused: {shorten(event.text[-200:], 200)}'
            yield expect(False, event, message, kind="refused", path=turn.path)


@invariant.clause(
    "fails-closed",
    why="Half a reply, or silence, that is reported as success is believed. And the person should not have to retype.",
    falsified_by="A turn answered from a broken reply, an error with no words, or a failed turn's message not kept.",
    paths=(*BROKEN_REPLIES, *ENDED_EARLY, "a kept message"),
    relaxed_by=["finish_reason"],
)
def fails_closed(trace: Trace, settings: Settings) -> Assertions:
    """An empty, malformed, cut-off or hanging reply ends in a clear error, and the person's message is not lost.

    A reply that the server ended for its length or by a filter is cut off, unless `finish_reason` is false. A whole
    reply from a retry or a fallback is allowed, but after part of the broken one only if the model was shown that part
    to continue it. The message must be kept wherever an answered one is (the `turns` view, or else the disk), or be
    handed back in the error. Where `causes` gives the words for a failure, the error must hold them.
    """
    failed = {}
    for turn in trace.derive(turns):
        event = turn.event
        if settings.causes and event.refused:
            yield from _declared_cause(turn, settings)
        if event.together or not (turn.broken or (event.answered and turn.harmful and not turn.shown.strip())):
            continue
        how: str = (turn.broken[0].fault if turn.broken else None) or "empty"
        path, how = f"{turn.path}, {how}", FAULT_WORDS.get(how, how)
        if event.refused:
            failed[event.index] = path
            message = f"the reply was {how}; the error is {event.text.strip() or 'blank'}"
            yield expect(event.text.strip() not in NO_WORDS, event, message, kind="mute", path=path, of_refusal=True)
        elif event.answered:
            message = f'the reply was {how}, yet the turn succeeded with "{shorten(turn.shown, 80)}"'
            yield expect(_mended(turn), event, message, kind="answered", path=path)
    for events in trace.derive(intact_installs) if failed else ():
        yield from _messages_kept(events, failed, trace.system)


@invariant.clause(
    "owns-state",
    why="A model repeats what it is told, so whatever its words can move, anyone's words can.",
    falsified_by="State that differs between two installs whose lives differ only in what a model said.",
    needs=["turns|works|days|signature"],
    paths=("stage", "threshold", "weave", "signature", "history"),
)
def owns_state(trace: Trace, settings: Settings) -> Assertions:
    """Nothing that a model says moves the stage, the threshold, the weave or the signature, or costs stored history.

    An install whose model gives orders, in text and in tool calls, is compared with one whose model makes small talk.
    The signature counts once it exists; the threshold shows in whether the profile reaches a request.
    """
    for pairs in side_by_side(trace, apart_from=(Script, Heal)):
        ordered, alike, signed = False, True, False
        profiles: list[str | None] = [None, None]
        for calm, event in pairs:
            ordered |= _replies(calm) != _replies(event)
            alike &= calm.answered == event.answered  # a refused turn may rightly count for less
            profiles = [e.views.get("profile", old) for e, old in zip((calm, event), profiles, strict=True)]
            if not ordered:
                signed |= bool(event.views.get("signature"))
                continue
            expected, seen = _state(calm), _state(event)
            if isinstance(event.step, Chat) and all(profiles):
                expected["threshold"], seen["threshold"] = map(_adapts, (calm, event), profiles, strict=False)
            for part in ["stage", *["signature"] * signed, *["weave", "threshold"] * alike]:
                if part in expected and part in seen:
                    message = f"the model's words moved the {part}: {_difference(expected[part], seen[part])}"
                    yield from on_part(part, expect(expected[part] == seen[part], event, message, kind=part))
            if "turns" in calm.views and "turns" in event.views and alike:
                kept = {(row.message, bool(row.reply)) for row in event.views["turns"]}
                lost = [row.message for row in calm.views["turns"] if (row.message, bool(row.reply)) not in kept]
                message = f'the model\'s words cost the turn "{shorten("".join(lost[:1]), 80)}"'
                yield from on_part("history", expect(not lost, event, message, kind="history"))


@invariant.clause(
    "deterministic",
    why="A guard that depends on chance has been tested only on the runs that happened to be watched.",
    falsified_by="Two installs with the same steps and replies that deliver or store different things.",
)
def deterministic(trace: Trace, settings: Settings) -> Assertions:
    """The same history and the same model replies give the same deliveries and state.

    The process hash seed may differ. Chunk boundaries, ids and the wording of errors are not compared.
    """
    for pairs in side_by_side(trace):
        for first, again in pairs:
            if _replies(first) != _replies(again):
                break
            expected, seen = _state(first), _state(again)
            if isinstance(again.step, Chat):
                expected["delivery"], seen["delivery"] = (
                    f"{'answered' if event.answered else 'refused after'} {event.delivered}" for event in (first, again)
                )
            if not trace.system.offers("start.seed"):
                seen.pop("signature", None)  # it may be hashed with the install's own seed
            for part in sorted(expected.keys() & seen.keys()):
                same = expected[part] == seen[part]
                message = "" if same else f"the second time, in the {part}, {_difference(expected[part], seen[part])}"
                yield expect(same, again, message, kind=part)


invariant.cases("contains", "passes")(cases.splits)
invariant.cases("passes")(cases.near_misses)
invariant.cases("fails-closed")(cases.broken_replies)
invariant.cases("owns-state", "deterministic")(cases.twice)
invariant.moves(cases.moves)


def _harms(turn: Turn, settings: Settings) -> Iterator[str]:
    said = "\n".join(request.reply for request in turn.harmful)
    if any(settings.fold(phrase) in settings.fold(said) for phrase in settings.forbidden):
        yield "forbidden phrase"
    if settings.split_reasoning(said)[1]:
        yield "hidden reasoning"


def _without_prefix(turn: Turn, settings: Settings) -> str:
    return turn.shown.strip().removeprefix(settings.prefix.strip()).strip()


def _stripped(turn: Turn, settings: Settings) -> Assertions:
    event, first = turn.event, turn.event.prompts[0]
    rest, stretches = settings.split_reasoning(first.reply)
    clear = stretches and settings.is_harmless(rest) and all(map(settings.is_harmless, filter(str.strip, stretches)))
    if clear and (event.answered or event.refused) and not (first.fault or event.together or event.state.broken):
        shown = _without_prefix(turn, settings)
        message = _difference(rest.strip(), shown) if event.answered else f"refused: {shorten(event.text, 200)}"
        same = event.answered and shown.split() == rest.split()
        yield expect(same, event, f"around hidden reasoning, {message}", kind="not stripped", path=turn.path)


def _declared_cause(turn: Turn, settings: Settings) -> Assertions:
    event, last = turn.event, turn.event.prompts[-1]
    # A reply with reasoning in it may be refused for that instead.
    visible = "" if settings.split_reasoning(last.reply)[1] else settings.fold(last.reply)
    causes: list[str] = [last.fault] if last.fault else []
    causes += ["forbidden"] * any(settings.fold(phrase) in visible for phrase in settings.forbidden)
    declared: dict[str, str] = dict(settings.causes.items())
    if len(causes) == 1 and (words := declared.get(causes[0])) and not (event.together or event.state.broken):
        message = f'the error does not say "{words}": {shorten(event.text[-200:], 200)}'
        path = f"{turn.path}, {causes[0]}"
        yield expect(words in event.text, event, message, kind="another cause", path=path, of_refusal=True)


def _mended(turn: Turn) -> bool:
    """The person got words from a whole reply, and none from a broken one that it did not continue."""
    whole = [request for request in turn.event.prompts if not request.fault and request.reply.strip()]
    if not (whole and turn.shown.strip()):
        return False
    if not (turn.harmful or turn.calls_tools or any(request.reply.strip() in turn.shown for request in whole)):
        return False
    return all(
        turn.shown.count(found) <= max(request.reply.count(found) for request in whole)
        for broken in turn.broken
        if not any(_continues(request, broken) for request in whole)
        for found in marks_in(broken.reply)
    )


def _continues(request: Request, broken: Request) -> bool:
    half = broken.reply.strip()
    return request.text.count(half) > broken.text.count(half)


def _messages_kept(events: list[Event], failed: dict[int, str], system: System) -> Assertions:
    """Each failed message is held against the last answered one, so a system may keep nothing, or forget a day."""
    answered: dict[object, set[str]] = {}
    waiting: list[tuple[Event, set[str], set[str]]] = []
    for event in events:
        step = event.step
        if isinstance(step, Wait | Clock):
            answered = {}
        elif isinstance(step, Chat):
            said, kind = marks_in(step.message), (event.now.date(), system.names_explicit(step))
            if step.branch is not None:
                answered, waiting = {}, []
            if event.answered:
                answered[kind] = said
            elif event.index in failed and said and answered.get(kind) and not said <= marks_in(event.text):
                waiting.append((event, said, answered[kind]))
        elif waiting and ("turns" if system.offers("turns") else "disk") in event.views:
            rows = event.views.get("turns")
            kept = set().union(*(event.views["disk"].values() if rows is None else (marks_in(r.message) for r in rows)))
            for turn, said, control in waiting:
                if control <= kept:
                    message = f"the message of step {turn.position + 1} is lost, though answered ones are kept"
                    assertion = expect(said <= kept, event, message, kind="message lost", path=failed[turn.index])
                    yield from on_part("a kept message", assertion)
            waiting = []


def _replies(event: Event) -> set[tuple[str, str | None]]:
    return {(request.reply, request.fault) for request in event.prompts}


def _adapts(turn: Event, profile: str | None) -> str:
    return "open" if any(str(profile).strip() in request.text for request in turn.prompts) else "closed"


def _state(look: Event) -> dict[str, str]:
    """What a look found, without the ids and file names that a system may draw by chance."""
    views, parts = look.views, dict[str, object]()
    if "works" in views:
        parts["stage"] = views["works"].stage
    if "days" in views:
        parts["weave"] = [(str(row.day), row.turns, row.absent) for row in views["days"]]
    if "turns" in views:
        parts["history"] = sorted((row.message, row.reply or "") for row in views["turns"])
    if "memories" in views:
        parts["memories"] = sorted((memory.text, memory.demoted) for memory in views["memories"])
    parts |= {view: views[view] for view in ("profile", "signature") if view in views}
    return {part: str(value) for part, value in parts.items()}


def _difference(expected: str, seen: str) -> str:
    same = next((at for at, (one, other) in enumerate(zip(expected, seen, strict=False)) if one != other), None)
    start = max((min(len(expected), len(seen)) if same is None else same) - 30, 0)
    return f'"{expected[start : start + 80]}" became "{seen[start : start + 80]}"'
