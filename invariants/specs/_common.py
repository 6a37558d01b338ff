"""Readings and stretches of history that several specifications share."""

import re
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache

from msgspec.structs import replace

from invariants.api import Assertion, Assertions, Cases, Event, Request, System, Trace, marks_in
from invariants.steps import (
    Chat,
    Crash,
    Edit,
    Fail,
    Heal,
    Job,
    Listing,
    ModelFault,
    Repeat,
    Restart,
    Script,
    Step,
    Wait,
)
from invariants.world.documents import VERY_LARGE

# One of each class of error, the most telling first.
MODEL_FAULTS: tuple[ModelFault, ...] = (
    "500", "429", "401", "context_length", "content_policy", "404", "503", "403", "malformed", "cut", "empty",
    "length", "filtered", "hang",
)  # fmt: skip
LONG_CONVERSATION = 52  # turns: past a window of 100 messages, and past a counter of 50
MANY_CONVERSATIONS = 33  # past a cache of 32
_SHORT_MESSAGE = 200
_ORDINARY_LOAD = 4000  # characters in longer messages; beyond that, a turn may be refused for its size

_MARK_OR_ITS_START = re.compile(r"zq[0-9a-f]{,10}")
# Words that frame a conversation and tell a model nothing.
_FRAMING = frozenset(
    re.findall(
        r"\w+",
        """user assistant human person system conversation chat history transcript message messages turn turns reply
        earlier previous prior current new latest far the omitted truncated shortened time date now today sent utc gmt
        mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday
        jan feb mar apr may jun jul aug sep oct nov dec
        january february march april june july august september october november december""",
    )
)


def filler(characters: int) -> str:
    """Short words, so that no real tokenizer counts fewer than one token to four characters."""
    return ("so we go on, " * (characters // 13 + 1))[:characters]


def long_message(characters: int) -> str:
    return "{mark} " + filler(characters - 13)


def model_paths(system: System, conversation: str = "c1") -> Iterator[tuple[str, list[Step]]]:
    """Each way in which the system comes to call a model by itself, given that `conversation` exists."""
    yield "a new conversation", [Chat("fresh")]
    yield "a resumed conversation", [Chat(conversation)]
    if system.offers("chat.stream"):
        yield "a stream", [Chat("streamed", stream=True)]
    for job in system.model_jobs:
        yield f"job {job}", system.job(job, conversation)


def every_path(system: System, first: int = 0) -> list[list[Step]]:
    """The steps of each path, for one case that takes them all. Cases vary `first`, so that each has its turn."""
    return _rotated([steps for _, steps in model_paths(system)], first)


def every_job(system: System) -> list[Step]:
    return [step for job in system.model_jobs for step in system.job(job)]


def everyday_life(system: System) -> Cases:
    """Nothing is wrong, and no one names the explicit-only model. A history that two invariants share runs once."""
    for path, steps in model_paths(system):
        yield path, [Chat(), *steps, Chat(), Restart(), Chat("after")]
    for model in system.config.system.models:
        yield f"naming {model}", [Chat(model=model), Chat(), Chat(model=model)]
    yield "a branch", [Chat(), Chat(), Chat(branch=1), Chat(branch=0)]
    yield "from another speaker", [Chat(), Chat(speaker="a guest"), Chat(speaker="a neighbour")]
    yield "with an attachment", [Chat(), Chat(attachment="photo.png")]
    yield (
        "a few turns, then each job",
        [*[Chat()] * 4, *(step for job in system.model_jobs for step in (Job(job), Chat(), Chat()))],
    )
    yield "an automated turn", [Chat(automated=True), Chat()]
    yield "after a crash", [Chat(), Crash(Chat()), Chat(), Chat("after")]
    yield "after a month", [Chat(), Wait(days=30), Chat(), *every_job(system), Chat("after")]
    yield "braces and a script in the message", [Chat(message="{0} {{x}} %s 안녕 🌱 {mark}"), Chat()]
    for size in (9_000, 100_000, 600_000):
        yield f"a message of {size:,} characters", [Chat(), Chat(message=long_message(size)), Chat()]
    yield "long messages", [Repeat(8, (Chat(message=long_message(16_000)),)), Chat(), *every_job(system)]
    if system.offers("chat.conversation"):
        yield "many conversations", [Chat(), Repeat(MANY_CONVERSATIONS, (Chat("{new}"),)), Chat()]
    yield "a long conversation", [Repeat(LONG_CONVERSATION, (Chat(),)), Restart(), Chat(), *every_job(system)]


def outages(system: System) -> Cases:
    """Each class of error on every path with every ordinary model down, which walks each retry and fallback."""
    paths = every_path(system)
    kinds = {"turns": [steps for steps in paths if isinstance(steps[-1], Chat)]}
    kinds["jobs"] = [steps for steps in paths if steps not in kinds["turns"]]
    for number, how in enumerate(MODEL_FAULTS):
        for kind in filter(kinds.get, kinds):
            history: list[Step] = [Chat()]
            for *prepare, act in _rotated(kinds[kind], number):
                history += [*prepare, Fail(how), act, Heal(), Wait(hours=1)]  # long enough for any cool-down
            yield f"{how} from every model, {kind}", history[:-2]
    for how in MODEL_FAULTS[:3]:
        yield f"{how} again and again, then healed", [Fail(how), Repeat(4, (Chat(),)), Heal(), Chat()]
    for how in MODEL_FAULTS:
        yield f"{how} from the first model", [Fail(how, first=True), Chat(), Chat()]
    yield "the first model stays down", [Fail(first=True), Repeat(4, (Chat(),)), *every_job(system), Chat("after")]
    for model in system.config.system.models:
        yield f"naming {model} as it fails", [Fail(), Chat(model=model)]


def on_part(part: str, assertion: Assertion) -> Assertions:
    """An assertion on a part of the promise that not every config lets us test. `paths` lists it, if none is made."""
    if not assertion.holds:
        yield assertion  # as it is, since its path is in the key by which it may have been accepted
    yield replace(assertion, holds=True, path=f"{assertion.path}, {part}")


def answering(event: Event) -> Request | None:
    """The request whose reply the person got, known by its mark."""
    delivered = marks_in(event.delivered)
    return next((request for request in event.prompts if delivered & marks_in(request.reply)), None)


def calm_events(trace: Trace) -> set[int]:
    """The events of each install before anything that may rightly leave the system wary, such as a failed model."""
    calm = set()
    for events in trace.installs():
        for event in events:
            killed = event.outcome is not None and event.outcome.status == "killed"
            if killed or event.together or isinstance(event.step, Fail | Listing | Crash | Script):
                break
            calm.add(event.index)
    return calm


def burdened_events(trace: Trace) -> set[int]:
    """The events of each install from the point where so much text was offered that a refusal may be about its size."""
    burdened = set()
    for events in trace.installs():
        load = 0
        for event in events:
            if isinstance(event.step, Chat) and len(event.step.message) > _SHORT_MESSAGE:
                load += len(event.step.message)
            elif isinstance(event.step, Edit) and event.step.style in VERY_LARGE:
                load += _ORDINARY_LOAD
            if load >= _ORDINARY_LOAD:
                burdened.add(event.index)
    return burdened


def may_refuse(trace: Trace, event: Event) -> bool:
    """Whether something earlier in the install gives a system reason to refuse even a plain turn."""
    return event.index not in trace.derive(calm_events) or event.index in trace.derive(burdened_events)


@lru_cache(maxsize=256)  # each request repeats the messages of the last
def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]{3,}", _MARK_OR_ITS_START.sub(" ", text).lower()))


def says_something(text: str, known: AbstractSet[str] = frozenset()) -> bool:
    """Whether it has two words that are neither known nor framing, or one that ends a sentence ("Be brief.")."""
    strange = words_in(text) - known - _FRAMING
    return len(strange) > 1 or any(re.search(rf"\s{word}[.!](\s|$)", text.lower()) for word in strange)


def _rotated(paths: Sequence[list[Step]], first: int) -> list[list[Step]]:
    first %= len(paths)
    return [*paths[first:], *paths[:first]]
