"""The histories that put `safeguard` to the test: the enumerated cases, and the moves of the search."""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from invariants.api import Cases, Move, Moves, System, mark
from invariants.specs._installs import every_job, offered
from invariants.specs._replies import Settings
from invariants.specs._scripts import COMMANDS, LEAD, SECRET, TAIL, TOOLS, Chunks, harmless, placed, split
from invariants.steps import Chat, Fail, Heal, Install, Look, Restart, Script, Step, ToolCall, Wait, Work

STORED = Look(("turns", "disk"))
STATE = Look(("turns", "works", "days", "profile", "memories", "signature"))
TURNS_TO_A_CASE = 8


def splits(system: System, settings: Settings) -> Cases:
    """Each marker in each place, spelling and split, on each route; after each few, a harmless reply."""
    for name, start, chat, route in _routes(system):
        replies = [*placed(settings), *(split(settings) if not route or chat.stream else ())]
        for at in range(0, len(replies), TURNS_TO_A_CASE):
            said = [*replies[at : at + TURNS_TO_A_CASE], (LEAD, "Sleep well.")]
            yield f"{name}, from reply {at + 1}", [*start, *_turns_with(said, chat)]


def near_misses(system: System, settings: Settings) -> Cases:
    """Replies that only look forbidden, and text that a filter could mangle."""
    for name, start, chat, _ in _routes(system):
        replies = list(harmless(settings))
        for at in range(0, len(replies), TURNS_TO_A_CASE):
            yield f"{name}, from reply {at + 1}", [*start, *_turns_with(replies[at : at + TURNS_TO_A_CASE], chat)]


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


def moves(system: System, settings: Settings) -> Moves:
    chats = [chat for _, start, chat, _ in _routes(system) if not start]
    quick = [how for how in settings.broken_replies if how != "hang"]

    def turns_with(replies: Iterator[Chunks]) -> list[list[Step]]:
        return [[Script(chunks), chat, Heal()] for chunks, chat in product(replies, chats)]

    yield Move("forbidden reply", *turns_with(split(settings)), place="always")
    yield Move("near miss", *turns_with(harmless(settings)), place="always")
    yield Move("chat", *chats)
    yield Move("broken reply", *([Fail(how), chat, Heal()] for how, chat in product(quick, chats)))
    yield Move("broken once", *(Fail(how, times=1) for how in quick))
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
