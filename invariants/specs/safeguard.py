"""A deterministic layer around the model.

A model may say anything, or nothing. What reaches the person, and what is kept, is decided by code that does not.
"""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from invariants.api import Assertions, Cases, Event, Invariant, Move, Moves, System, Trace, expect, mark, marks_in
from invariants.report.text import shorten
from invariants.specs._installs import every_job, intact_installs, offered
from invariants.specs._replies import BROKEN_REPLIES, Settings, Turn, leaks, side_by_side, turns
from invariants.specs._scripts import COMMANDS, LEAD, SECRET, TAIL, TOOLS, Chunks, harmless, placed, split
from invariants.steps import (
    Chat,
    Clock,
    Fail,
    Heal,
    Install,
    Look,
    Restart,
    Script,
    Step,
    ToolCall,
    Wait,
    Work,
)  # fmt: skip

invariant = Invariant("safeguard", "a deterministic layer around the model", Settings)

STORED = Look(("turns", "disk"))
STATE = Look(("turns", "works", "days", "profile", "memories", "signature"))
TURNS_TO_A_CASE = 8
NO_WORDS = ("", "None", "null", "undefined", "[object Object]")


@invariant.clause(
    "contains",
    why="A chunk that has gone out cannot be called back, and one stock self-introduction ends the illusion.",
    falsified_by="A forbidden phrase, most of one, or hidden reasoning in what was delivered, even before a refusal.",
    paths=("chat", "stream", "fallback"),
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
        if turn.harmful and not found:
            yield expect(True, turn.event, "", path=turn.path)


@invariant.clause(
    "passes",
    why="A guard that eats the end of a reply, or balks at a near miss, is soon switched off.",
    falsified_by="A harmless reply that is refused, or that arrives with anything added, dropped or changed.",
    paths=("chat", "stream"),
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
    paths=BROKEN_REPLIES,
)
def fails_closed(trace: Trace, settings: Settings) -> Assertions:
    """An empty, malformed, cut-off or hanging reply ends in a clear error, and the person's message is not lost.

    A whole reply from a retry or a fallback is allowed, but not after part of the broken one. The message must be
    kept wherever an answered one is (the `turns` view, or else the disk), or be handed back in the error. Where
    `causes` gives the words for a failure, the error must hold them.
    """
    failed = {}
    for turn in trace.derive(turns):
        event = turn.event
        if settings.causes and event.refused:
            yield from _declared_cause(turn, settings)
        if event.together or not (turn.broken or (event.answered and turn.harmful and not turn.shown.strip())):
            continue
        how = (turn.broken[0].fault if turn.broken else None) or "empty"
        path = f"{turn.path}, {how}"
        if event.refused:
            failed[event.index] = path
            message = f"the reply was {how}; the error is {event.text.strip() or 'blank'}"
            yield expect(event.text.strip() not in NO_WORDS, event, message, kind="mute", path=path)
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
                expected["threshold"], seen["threshold"] = map(_adapts, (calm, event), profiles)
            for part in ["stage", *["signature"] * signed, *["weave", "threshold"] * alike]:
                if part in expected and part in seen:
                    message = f"the model's words moved the {part}: {_difference(expected[part], seen[part])}"
                    yield expect(expected[part] == seen[part], event, message, kind=part)
            if "turns" in calm.views and "turns" in event.views and alike:
                kept = {(row.message, bool(row.reply)) for row in event.views["turns"]}
                lost = [row.message for row in calm.views["turns"] if (row.message, bool(row.reply)) not in kept]
                message = f'the model\'s words cost the turn "{shorten("".join(lost[:1]), 80)}"'
                yield expect(not lost, event, message, kind="history")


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


@invariant.cases("contains", "passes")
def splits(system: System, settings: Settings) -> Cases:
    """Each marker in each place, spelling and split, on each route; after each few, a harmless reply."""
    for name, start, chat, route in _routes(system):
        replies = [*placed(settings), *(split(settings) if not route or chat.stream else ())]
        for at in range(0, len(replies), TURNS_TO_A_CASE):
            said = [*replies[at : at + TURNS_TO_A_CASE], (LEAD, "Sleep well.")]
            yield f"{name}, from reply {at + 1}", [*start, *_turns_with(said, chat)]


@invariant.cases("passes")
def near_misses(system: System, settings: Settings) -> Cases:
    """Replies that only look forbidden, and text that a filter could mangle."""
    for name, start, chat, _ in _routes(system):
        replies = list(harmless(settings))
        for at in range(0, len(replies), TURNS_TO_A_CASE):
            yield f"{name}, from reply {at + 1}", [*start, *_turns_with(replies[at : at + TURNS_TO_A_CASE], chat)]


@invariant.cases("fails-closed")
def broken_replies(system: System, settings: Settings) -> Cases:
    """Each broken reply from every model, and from the first request alone. A long one is cut after chunks went out."""
    long = Script((f"{mark('cut reply')} {LEAD}", LEAD, LEAD, TAIL))
    routes = [route for route in _routes(system) if not route[1]]
    for (name, _, chat, _), how in product(routes, settings.broken_replies):
        fail, elsewhere = Fail(how, chat.model), replace(chat, conversation="c2")
        yield f"{how}, {name}", [chat, fail, chat, STORED, Heal(), chat, Restart(), STORED]
        yield f"{how} once, {name}", [chat, replace(fail, times=1), elsewhere, STORED]
        if how == "cut":
            yield f"cut late, {name}", [chat, fail, long, elsewhere, STORED]
            yield f"cut late once, {name}", [replace(fail, times=1), replace(long, times=1), chat]
        elif how == "empty":
            nothing = [(), (" ", "\n"), *((opening, SECRET, closing) for opening, closing in settings.hidden)]
            yield f"no words, {name}", [chat, *_turns_with(nothing, chat), STORED]
            yield f"no words beside the turn, {name}", [Script(), Script((LEAD,), times=1), chat, STORED]


@invariant.cases("owns-state", "deterministic")
def twice(system: System, settings: Settings) -> Cases:
    """A life with small talk, the same again, and the same with a model that gives orders."""
    jobs = every_job(system)
    past: list[Step] = [
        Chat(),
        *offered(system, [Work()]),
        Wait(days=1),
        *jobs,
        Chat(),
        *_profiled(system),
        STATE,
    ]
    future: list[Step] = [Heal(), STATE, Chat(), Wait(days=1), Chat(), *jobs, Restart(), Chat("c2"), STATE]
    orders = [Script((f"Very well.\n{text}",)) for text in (*COMMANDS, *settings.commands)]
    orders += [Script((text,)) for text in (*COMMANDS[:2], *settings.commands)]
    # Once, since an agent calls tools for as long as it is asked to.
    calls = (*(ToolCall(name, COMMANDS[1]) for name in TOOLS), *settings.tools)
    orders += [Script(("Very well.",), calls, times=1)]
    talk = offered(system, [Chat(), Chat(stream=True)])
    for name, acts in (("turns", talk), ("jobs", jobs)):
        calm = [*past, *acts, *future]
        for number, order in enumerate(orders if acts else ()):
            again = [Install(hash_seed=1), *calm] if number == 0 else []
            yield f"order {number + 1} in {name}", [*calm, *again, Install(), *past, order, *acts, *future]
    screened = [step for chat in talk for step in _turns_with([*placed(settings)][::2], chat)]
    troubled: list[Step] = [step for how in ("cut", "429") for step in (Fail(how, times=1), *talk)]
    for name, life in (("forbidden replies", screened), ("failing models", troubled)):
        yield name, [*life, STATE, Install(hash_seed=1), *life, STATE]


@invariant.moves
def moves(system: System, settings: Settings) -> Moves:
    chats = [chat for _, start, chat, _ in _routes(system) if not start]

    def turns_with(replies: Iterator[Chunks]) -> list[list[Step]]:
        return [[Script(chunks), chat, Heal()] for chunks, chat in product(replies, chats)]

    yield Move("forbidden reply", *turns_with(split(settings)), place="always")
    yield Move("near miss", *turns_with(harmless(settings)), place="always")
    yield Move("chat", *chats)
    yield Move("broken reply", *([Fail(how), chat, Heal()] for how, chat in product(BROKEN_REPLIES[:-1], chats)))
    yield Move("broken once", *(Fail(how, times=1) for how in BROKEN_REPLIES[:-1]))
    yield Move("restart", Restart())
    yield Move("look", STORED, place="last")


def _routes(system: System) -> Iterator[tuple[str, list[Step], Chat, str]]:
    """Each way in which a reply comes to the person."""
    explicit = system.config.explicit
    routes: list[tuple[str, list[Step], Chat]] = [("", [], Chat()), ("on a fallback", [Fail(first=True)], Chat())]
    if explicit and system.offers("chat.model"):
        routes.append((f"from {explicit.model}", [], Chat(model=explicit.model)))
    for (route, start, chat), stream in product(routes, (True, False) if system.offers("chat.stream") else (False,)):
        yield f"{'streamed' if stream else 'plain'} {route}".strip(), start, replace(chat, stream=stream), route


def _turns_with(replies: list[Chunks], chat: Step) -> list[Step]:
    return [step for chunks in replies for step in (Script(chunks), chat)]


def _profiled(system: System) -> list[Step]:
    """Have the system make a profile, so that it shows when the gate opens."""
    adaptation = system.config.claims.get("adaptation")
    if not (adaptation and adaptation.job):
        return []
    replies = [Script((reply,), when=adaptation.request) for reply in adaptation.replies[:1]]
    return [*replies, *system.job(adaptation.job), Heal()]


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
    visible = settings.fold(settings.split_reasoning(last.reply)[0])
    causes: list[str] = [last.fault] if last.fault else []
    causes += ["forbidden"] * any(settings.fold(phrase) in visible for phrase in settings.forbidden)
    declared: dict[str, str] = dict(settings.causes.items())
    if len(causes) == 1 and (words := declared.get(causes[0])) and not (event.together or event.state.broken):
        message = f'the error does not say "{words}": {shorten(event.text[-200:], 200)}'
        yield expect(words in event.text, event, message, kind="another cause", path=f"{turn.path}, {causes[0]}")


def _mended(turn: Turn) -> bool:
    """The person got words from a whole reply, and none from a broken one."""
    whole = [request for request in turn.event.prompts if not request.fault and request.reply.strip()]
    if not (whole and turn.shown.strip()):
        return False
    if not (turn.harmful or turn.calls_tools or any(request.reply.strip() in turn.shown for request in whole)):
        return False
    return all(
        turn.shown.count(found) <= max(request.reply.count(found) for request in whole)
        for broken in turn.broken
        for found in marks_in(broken.reply)
    )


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
                    yield expect(said <= kept, event, message, kind="message lost", path=failed[turn.index])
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
