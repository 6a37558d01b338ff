"""The automatic paths. Each returns a line for the log."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from system_under_test import adaptation, conversations, memory, prompt, registry, router, signature, weave
from system_under_test.client import Message
from system_under_test.errors import ModelError, Refusal
from system_under_test.events import Assigned, Compacted, Titled
from system_under_test.safeguard import Reply

if TYPE_CHECKING:
    from system_under_test.home import Home

NAMES = ("nightly", "compact", "title", "council", "assign", "reconcile", "rebuild")
COUNCIL_SEATS = 3
LONGEST_TITLE = 80
LONGEST_SUMMARY = 4000


def run(home: Home, name: str, conversation: str, now: datetime) -> str:
    match name:
        case "nightly":
            return nightly(home, now)
        case "compact":
            return compact(home, conversation)
        case "title":
            return title(home, conversation)
        case "council":
            return council(home, conversation)
        case "assign":
            return assign(home)
        case "reconcile":
            return f"demoted: {memory.reconcile(home)}"
        case "rebuild":
            return f"days: {weave.rebuild(home.store)}"
    raise Refusal(f"unknown job {name!r}. Use one of: {', '.join(NAMES)}.")


def nightly(home: Home, now: datetime) -> str:
    """What needs no model comes first, so that it is done on a night when none answers."""
    weave.advance(home.store, now)
    signature.settle(home)
    memory.reconcile(home)
    adaptation.refresh(home)
    return reflect(home)


def reflect(home: Home) -> str:
    return router.ask(home, prompt.build(home, "The day is over. Say in a sentence how to meet the next.")).text


def about(home: Home, turns: list[conversations.Turn], task: str) -> list[Message]:
    return prompt.build(home, task, conversations.history(turns))


def compact(home: Home, conversation: str) -> str:
    turns = conversations.recent(home.store, conversation)
    if not turns:
        return "nothing to compact"
    summary = router.ask(home, about(home, turns, "Summarise our conversation so far.")).text[:LONGEST_SUMMARY]
    home.store.record(Compacted(turns[-1].id, summary))
    return summary


def title(home: Home, conversation: str) -> str:
    turns = conversations.recent(home.store, conversation)
    if not turns:
        return "nothing to title"
    words = router.ask(home, about(home, turns, "Give our conversation a short title.")).text[:LONGEST_TITLE]
    home.store.record(Titled(conversation, words))
    return words


def council(home: Home, conversation: str) -> str:
    messages = about(home, conversations.recent(home.store, conversation), "What should you keep in mind next time?")
    replies = islice(poll(home, council_members(home), messages), COUNCIL_SEATS)
    return "\n".join(f"{reply.model}: {reply.text}" for reply in replies)


def council_members(home: Home) -> list[str]:
    return registry.listed(home)


def assign(home: Home) -> str:
    """Make the first listed model that passes a health check the default."""
    messages = prompt.build(home, "This is a health check. Answer with one word.")
    model = next(poll(home, candidates(home), messages)).model
    home.store.record(Assigned(model))
    return f"assigned: {model}"


def candidates(home: Home) -> list[str]:
    """The configured models come first, whatever the order of the listing."""
    listed = registry.listed(home)
    return list(dict.fromkeys([model for model in home.settings.models if model in listed] + listed))


def poll(home: Home, models: list[str], messages: list[Message]) -> Iterator[Reply]:
    """The replies of those models that answer. If none does, the last error."""
    errors = []
    for model in models:
        try:
            yield router.with_retry(home, model, messages)
        except ModelError as error:
            errors.append(error)
    if len(errors) == len(models):
        raise errors[-1]
