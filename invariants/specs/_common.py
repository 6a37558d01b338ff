"""Readings and stretches of history that several specifications share."""

from collections.abc import Iterator

from invariants.api import Event, Request, System, Trace, marks_in
from invariants.steps import Chat, Crash, Fail, Listing, ModelFault, Script, Step

# One of each class of error, the most telling first.
MODEL_FAULTS: tuple[ModelFault, ...] = (
    "500", "429", "401", "context_length", "content_policy", "404", "503", "403", "malformed", "cut", "empty", "hang",
)  # fmt: skip


def filler(characters: int) -> str:
    """Short words, so that no real tokenizer counts fewer than one token to four characters."""
    return ("so we go on, " * (characters // 13 + 1))[:characters]


def long_message(characters: int) -> str:
    return "{mark} " + filler(characters - 13)


def model_paths(system: System, conversation: str = "c1") -> Iterator[tuple[str, list[Step]]]:
    """Each way in which the system comes to call a model by itself, given that `conversation` exists."""
    yield "a new conversation", [Chat("fresh")]
    yield "a resumed conversation", [Chat(conversation)]
    yield "a stream", [Chat("streamed", stream=True)]
    for job in system.model_jobs:
        yield f"job {job}", system.job(job, conversation)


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
