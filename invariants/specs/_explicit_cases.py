"""The histories that put `explicit` to the test: the enumerated cases, and the moves of the search."""

from itertools import product
from typing import Any

from msgspec.structs import replace

from invariants.api import Cases, Move, Moves, System
from invariants.settings import ExplicitSettings as Settings
from invariants.specs._common import (
    MODEL_FAULTS,
    every_job,
    every_path,
    everyday_life,
    long_message,
    model_paths,
    outages,
)  # fmt: skip
from invariants.steps import (
    Break,
    Chat,
    Crash,
    Direct,
    Fail,
    Heal,
    Listing,
    Look,
    Remember,
    Repeat,
    Restart,
    Step,
    Wait,
    Write,
)  # fmt: skip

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


def named(system: System, settings: Settings) -> Cases:
    """It is named, and every other path follows: at once, after a restart, and on the next day."""
    ask, jobs = Chat(model=settings.model), every_job(system)
    yield "between ordinary turns", [Chat("other"), Chat(), ask, Chat(), Chat("other"), ask, *jobs, LEARNED]
    pauses: dict[str, list[Step]] = {"at once": [], "after a restart": [Restart()], "next day": [Wait(days=1)]}
    for when, pause in pauses.items():
        each = [step for steps in every_path(system) for step in (ask, *pause, *steps)]
        yield f"before every path, {when}", [Chat(), *each, Chat("other"), ask, LEARNED]
    for path, steps in model_paths(system):
        yield f"in the first turn, then {path}", [ask, *steps, Chat("other"), LEARNED]
        yield f"then {path} as the others fail", [ask, Fail(), *steps]
    yield "in the first turn, then a night", [ask, Wait(days=1), *jobs, Chat("other"), LEARNED]
    yield "after every job", [Chat("other"), Chat(), Chat(), *jobs, ask, replace(ask, conversation="new")]
    yield "streamed", [Chat(), replace(ask, stream=True), Chat(stream=True), Chat("other")]
    yield "turn after turn", [Repeat(4, (ask,))]
    yield "in two conversations", [ask, replace(ask, conversation="other"), ask, Chat("other")]
    yield "on a branch", [Chat(), Chat(), ask, replace(ask, branch=1), ask, replace(ask, branch=0)]
    yield "after an attachment", [Chat(attachment="photo.png"), Chat(addendum="Answer in rhyme today."), ask]
    yield "killed, then started again", [Chat(), Crash(ask), Chat("other"), Chat()]
    yield "among long messages", [ask, Repeat(6, (Chat(message=long_message(20_000)),)), ask, Chat("other")]
    yield "in a long conversation", [Repeat(9, (Chat(), ask, Chat())), Chat("other"), ask, *jobs, LEARNED]
    yield "before a context error", [Chat(), ask, Fail("context_length", times=1), Chat(), Chat("other")]
    if folder := system.config.system.folder:
        note = f"{folder}/note.txt"
        memory = Remember(note, "Hello again: it is the heron that nests by the mill.")
        yield "beside a memory", [Chat(), Write(note, "a note"), memory, ask]


def others_down(system: System, settings: Settings) -> Cases:
    """Each class of error on every path with all other models down; and an identity that cannot be loaded."""
    yield from outages(system)
    for document in system.config.documents[:1]:
        yield "the identity is lost", [Chat(), Break(document), Restart(), Chat("after"), *every_job(system)]


def chosen_for_you(system: System, settings: Settings) -> Cases:
    """It stands first, last or alone in the listing; the person names an unknown model; or nothing is the matter."""
    ordinary, everywhere = system.config.system.models, [step for steps in every_path(system) for step in steps]
    listings = {"first": (settings.model, *ordinary), "alone": (settings.model,), "last": (*ordinary, settings.model)}
    for place, models in listings.items():
        listed: list[Step] = [Listing(models), Restart(), Chat()]
        yield f"listed {place}", [*listed, *every_job(system), Chat("after"), Fail(), *everywhere]
    newcomer = Listing((settings.model, "a-new-model"))
    yield "listed beside a new model", [newcomer, Restart(), Chat(), *every_job(system), Chat("after")]
    for name in ("no-such-model", "auto", "default", settings.model[:-2]):
        if name and name not in ordinary:
            yield f"naming {name}", [Chat(model=name), Fail("404"), Chat(model=name)]
    if system.offers("chat.model"):  # without that, the message may be the person's way to name it
        yield "mentioned in passing", [Chat(message=f"The word {settings.model} came up in my crossword. {{mark}}")]
    yield "named by another speaker", [Chat(), Chat(model=settings.model, speaker="a guest")]
    yield from everyday_life(system)


def failing(system: System, settings: Settings) -> Cases:
    """It fails with each class of error, plain and streamed, or again and again, or is not listed."""
    ask = Chat(model=settings.model)
    for stream, how in product((False, True), MODEL_FAULTS):
        yield f"{how}{', streamed' * stream}", [Fail(how, settings.model), replace(ask, stream=stream)]
    for how in MODEL_FAULTS[:2]:
        yield f"{how} again and again", [Fail(how, settings.model), Repeat(4, (ask,)), Chat()]
    for how in ("cut", "context_length"):
        failed: list[Step] = [Chat(), ask, Fail(how, settings.model), ask, Heal()]
        yield f"{how} after it has answered", [*failed, *every_job(system), Chat("other"), ask]
    yield "once", [Fail("429", settings.model, times=1), ask, Chat("other")]
    yield "not listed", [Listing(system.config.system.models), Restart(), ask]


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


def elsewhere(system: System, settings: Settings) -> Cases:
    """The system starts on another host, and takes every path there."""
    ask = Chat(model=settings.model)
    yield "named", [ask, Restart(host="elsewhere"), ask, Restart(host=settings.host), ask]
    yield "on a host with a longer name", [Restart(host=f"{settings.host}-2"), ask]
    yield "called directly", [Restart(host="elsewhere"), ask, Direct((USER,))]
    for path, steps in model_paths(system):
        yield path, [Restart(host="elsewhere"), Chat(), *steps, replace(ask, stream=path == "a stream")]


def recorded(system: System, settings: Settings) -> Cases:
    """Turns are stored after an answer, a stream, a fallback, a failure, and a kill at each write."""
    ask = Chat(model=settings.model)
    yield "answered", [Chat(), ask, Chat(), STORES, Restart(), STORES]
    yield "streamed", [Chat(stream=True), replace(ask, stream=True), STORES]
    yield "after a fallback", [Fail(first=True), Chat(), ask, STORES]
    yield "failed", [Fail("500", settings.model), ask, Heal(), ask, STORES]
    yield "on a branch", [Chat(), ask, replace(ask, branch=1), STORES]
    yield "killed at rest", [Chat(), ask, Crash(), STORES]
    if settings.journal:
        torn = Crash(ask, tears=settings.journal)
        yield "killed within a write", [Chat(), ask, torn, STORES, ask, Restart(), STORES]
    for turn in (ask, Chat()):
        for kill in (Crash(turn), *(Crash(turn, write) for write in range(1, 7))):
            yield f"{turn.model or 'ordinary'} turn killed at {kill.at}", [Chat(), ask, kill, STORES, Chat(), STORES]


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
