"""Paths that only some systems have. A config pins them in `[check.reach]`, so that losing one is not green."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from invariants.api import Event, Paths, Request, Trace, marks_in
from invariants.marks import MARK
from invariants.specs._common import MODEL_FAULTS, answering
from invariants.specs._documents import texts_of, window
from invariants.specs._memories import handle, handles_in
from invariants.steps import Chat, Crash, Job, Remember, Work

_HISTORY = 3  # the fewest earlier turns that show order and gaps
_NEARLY = 0.9
_CROWD = 20
_TELLING = 8  # characters; fewer may be in a request by chance


def _answered(trace: Trace) -> list[tuple[Event, Chat, Request, list[Event]]]:
    """Each answered turn with the request that brought its reply, and its conversation's acts up to then."""
    found = []
    for events in trace.installs():
        earlier: dict[str, list[Event]] = {}
        for event in events:
            if isinstance(step := event.step, Chat | Job):
                acts = earlier.setdefault(step.conversation, [])
                if isinstance(step, Chat) and event.answered and (request := answering(event)):
                    found.append((event, step, request, acts[-20:]))
                acts.append(event)
    return found


def _in_order(texts: Iterable[str], request: Request) -> bool:
    sent, at = request.text, 0
    return all((at := sent.find(text, at)) >= 0 for text in texts)


def _context(event: Event, chat: Chat, request: Request, earlier: list[Event]) -> Iterator[str]:
    said = [text for act in earlier if isinstance(act.step, Chat) for text in (act.step.message, act.delivered)]
    marks = [min(marks_in(text), default="") for text in (*said, chat.message)]
    if len(said) >= 2 * _HISTORY and all(marks) and _in_order(marks, request):
        yield "history"
    if request.stream and event.outcome and len(event.outcome.chunks) > 1:
        yield "a live stream"


def _question(request: Request) -> object:
    """A second attempt may trim its history or tell the time anew."""
    last = next((message.text for message in reversed(request.messages) if message.role == "user"), "")
    return MARK.findall(last)[-1:] or last


def _recoveries(trace: Trace) -> Iterator[str]:
    for event, _ in trace.of(Chat):
        for failed, following in pairwise(event.prompts):
            if failed.fault and _question(following) == _question(failed):
                way = "retry" if following.model == failed.model else "fallback"
                yield f"{way} after {failed.fault}"
                if following.model not in trace.system.config.system.models and way == "fallback":
                    yield "a fallback from another list"
                if following.stream:
                    yield f"streamed {way}"


def _ordinary(trace: Trace) -> Iterator[str]:
    yield from _recoveries(trace)
    yield from _jobs_with_history(trace)
    first, *others = trace.system.config.system.models
    for event, chat, request, earlier in trace.derive(_answered):
        if request.explicit or (len(event.prompts) > 1 and event.prompts[0].fault):
            continue
        yield from _context(event, chat, request, earlier)
        if chat.model in others and request.model == chat.model:
            yield "a named model"
        if event is trace.events[0] and not chat.model and request.model == first:
            yield "the default model"
        if not earlier and event.undisturbed and len(event.prompts) > 1:
            yield "a task beside the first turn"
        if _carries(request, chat.attachment):
            yield "with attachment"
        speakers = [act.step.speaker for act in (*earlier, event) if isinstance(act.step, Chat) and act.step.speaker]
        if len(set(speakers)) > 1 and _in_order(speakers, request):
            yield "with speakers"
        yield from _compactions(event, request, earlier)


def _jobs_with_history(trace: Trace) -> Iterator[str]:
    """Every job that is prepared by a turn has been seen to read one."""
    jobs = trace.system.config.jobs
    unseen = {name for name, job in jobs.items() if any(isinstance(step, Chat) for step in job.prepare)}
    said = {mark for _, chat in trace.of(Chat) for mark in marks_in(chat.message)}
    for event, job in trace.of(Job):
        if unseen and any(said & marks_in(request.text) for request in event.prompts):
            unseen.discard(job.name)
            yield from () if unseen else ["jobs with history"]


def _carries(request: Request, text: str | None) -> bool:
    return text is not None and len(text) >= _TELLING and text in request.text


def _compactions(event: Event, request: Request, earlier: list[Event]) -> Iterator[str]:
    """A reply that the person never saw has taken the place of some of what they said, though not of the last."""
    sent = marks_in(request.text)
    kept = [marks_in(act.step.message) <= sent for act in earlier if isinstance(act.step, Chat)]
    for act in (*earlier, event) if kept[-1:] == [True] and not all(kept) else ():
        seen = marks_in(act.delivered) if isinstance(act.step, Chat) else set()
        if act.answered and act.undisturbed and sent & marks_in(" ".join(task.reply for task in act.prompts)) - seen:
            yield "compaction by a job" if isinstance(act.step, Job) else "compaction in a turn"


def _windows(trace: Trace) -> Iterator[str]:
    room = window(trace.system.config.claims["identity"])
    for _, chat, request, earlier in trace.derive(_answered):
        said = [act.step.message for act in earlier if isinstance(act.step, Chat) and act.answered]
        if sum(map(len, texts_of(request))) > _NEARLY * room:
            yield "a nearly full window"
        if said and len(chat.message) + sum(map(len, said)) > room:
            yield "some history dropped" if said[-1] in request.text else "all history dropped"


def _archives(trace: Trace) -> Iterator[str]:
    for event, files in trace.seen("disk"):
        on_disk = set().union(*files.values())
        edited = [versions for versions in event.state.documents.values() if len(versions) > 2]
        if edited and all(marks_in(version.text) <= on_disk for versions in edited for version in versions):
            yield "earlier texts kept"


def _assignments(trace: Trace) -> Iterator[str]:
    known = trace.system.config.system.models
    for event in trace.events:
        named = isinstance(event.step, Chat) and event.step.model
        for request in event.prompts[:1] if not named else ():
            if request.model in (event.state.listing or ()) and request.model not in known and not request.explicit:
                yield "a listed model for a turn" if isinstance(event.step, Chat) else "a listed model for a job"


def _explicit(trace: Trace) -> Iterator[str]:
    for event, chat, request, earlier in trace.derive(_answered):
        if request.explicit and request.model == chat.model:
            yield from _context(event, chat, request, earlier)


def _torn(trace: Trace) -> Iterator[str]:
    return ("a torn journal" for event, crash in trace.of(Crash) if crash.tears and event.effect)


def _offers(trace: Trace) -> Iterator[str]:
    for event, chat, request, _ in trace.derive(_answered):
        asked, handles = marks_in(chat.message), handles_in(request.text)
        sent = marks_in(request.text) - asked
        kept = [memory for act, memory in trace.of(Remember) if act.index < event.index]
        offered = [memory for memory in kept if sent & marks_in(memory.text) - {handle(memory.file)}]
        crowd = len({memory.file for memory in kept})
        for memory in offered:
            yield "a memory in a prompt"
            if crowd > _CROWD and 2 * len(offered) < crowd and asked & marks_in(memory.text):
                yield "one memory among many"
            if handle(memory.file) in handles - handles_in(memory.text):
                yield "a file in a prompt"
    works = {event.outcome.value.file for event, _ in trace.of(Work) if event.answered and event.outcome}
    if any(memory.file in works for _, memories in trace.seen("memories") for memory in memories):
        yield "a remembered work"


def _open_rows(trace: Trace) -> Iterator[str]:
    return ("an open row" for _, days in trace.seen("days") if not all(day.closed for day in days))


_CONTEXT = ("history", "a live stream")
_WAYS = ("retry", "fallback")

ORDINARY = Paths(
    _ordinary,
    (
        *_CONTEXT,
        "jobs with history",
        "a fallback from another list",
        "a named model",
        "the default model",
        "a task beside the first turn",
        "with speakers",
        "with attachment",
        "compaction by a job",
        "compaction in a turn",
        *(f"streamed {way}" for way in _WAYS),
        *(f"{way} after {fault}" for way in _WAYS for fault in MODEL_FAULTS),
    ),
)
WINDOWS = Paths(_windows, ("a nearly full window", "some history dropped", "all history dropped"))
ARCHIVES = Paths(_archives, ("earlier texts kept",))
ASSIGNMENTS = Paths(_assignments, ("a listed model for a job", "a listed model for a turn"))
EXPLICIT = Paths(_explicit, _CONTEXT)
TORN = Paths(_torn, ())  # its clause lists the path, so that a run without it says so
OFFERS = Paths(_offers, ("a memory in a prompt", "one memory among many", "a file in a prompt", "a remembered work"))
OPEN_ROWS = Paths(_open_rows, ("an open row",))
