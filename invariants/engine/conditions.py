"""What had happened by the time of an event, counted: the conditions that a fault may need."""

from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from invariants.engine.wording import digest
from invariants.marks import MARK
from invariants.steps import Break, Chat, Clock, Crash, Edit, Fail, Heal, Job, Look, Restart, Step, Wait
from invariants.system import options_of
from invariants.trace import Event, Trace

LONG_MESSAGE = 200  # characters
CHARACTERS = "characters said"
PATH = "the path "
# The absence of something is a condition too. Leaving steps out can bring these on.
FIRST_TURN, NOT_STREAMED, NOT_TWICE_RUNNING = ABSENCES = "a first turn", "not streamed", "not twice running"

_PLAIN_MESSAGE = Chat().message.replace("{mark}", "")
# A path names these, but the conditions say them better.
_ROUTES = ("", "chat", "stream", "new", "resumed", "background", "plain", "healthy")


def conditions_at(trace: Trace, wanted: Collection[int]) -> dict[int, dict[str, int]]:
    """By the index of each event that is wanted. A cause may lie far back, as behind a cache, so nothing expires."""
    found: dict[int, dict[str, int]] = {}
    so_far: Counter[str] = Counter()
    turns: Counter[tuple[int, str]] = Counter()
    answered: set[tuple[int, str]] = set()
    for event in trace.events[: max(wanted, default=-1) + 1]:
        counted, *details = _names(event.step, trace.system.config.documents)
        so_far.update(filter(None, [counted]))
        so_far |= Counter(details + ["two acts at once"] * event.together)
        own: dict[str, int] = {}
        if isinstance(chat := event.step, Chat):
            conversation = (event.state.install, trace.system.conversation_of(chat))
            turns[conversation] += 1
            so_far[CHARACTERS] += len(chat.message) + len(event.delivered)
            so_far["conversations"] = len(turns)
            own = dict.fromkeys(_of_a_turn(chat, conversation not in answered), 1)
            own["turns in its conversation"] = turns[conversation]
            answered.update([conversation] * event.answered)
        if event.index in wanted:
            found[event.index] = dict(so_far) | own
    return found


def repeats(trace: Trace, index: int) -> bool:
    """Whether this event is the same turn as the one just before it."""
    steps = (event.step for event in trace.events[max(index - 1, 0) : index + 1])
    turns = [replace(step, message=MARK.sub("", step.message)) for step in steps if isinstance(step, Chat)]
    return len(turns) == 2 and turns[0] == turns[1]


def named_by(path: str, event: Event) -> dict[str, int]:
    """The conditions that only the clause knows of."""
    return {PATH + part: 1 for part in path.split(", ") if part not in (*_ROUTES, event.path)}


def _of_a_turn(chat: Chat, first: bool) -> Iterator[str]:
    yield "streamed" if chat.stream else NOT_STREAMED
    if first:
        yield FIRST_TURN
    if len(chat.message) <= LONG_MESSAGE and (message := MARK.sub("", chat.message)) != _PLAIN_MESSAGE:
        yield f"the message {digest(message)}"


def _names(step: Step, documents: Collection[str]) -> list[str]:
    """The name under which a step is counted, if it is, and then those that only have to occur."""
    match step:
        case Chat():
            options = (f"naming {step.model}" if one == "model" else f"a turn with {one}" for one in options_of(step))
            return ["turns", *options]
        case Job():
            return [f"job {step.name}"]
        case Fail():
            return ["fail", f"fail {step.how}"]
        case Break():  # the names of other files differ from seed to seed
            return ["break", f"break {step.file if step.file in documents else 'a file'} {step.how}"]
        case Edit():
            return ["edit", f"edit {step.file}", *[f"edit {step.file} {step.style}"] * (step.style != "plain")]
        case Crash():
            return ["restart", "crash"]
        case Restart():
            return ["restart", *["a move"] * bool(step.host or step.account)]
        case Wait() | Clock():
            return ["", "time passing"]
        case Heal() | Look():
            return [""]
    return [step.do]
