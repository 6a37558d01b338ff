"""Deep saboteurs that need four kinds of step in one order, however far apart, rather than a long run of one kind."""

import os
from typing import Any

from system_under_test import chat, identity, jobs, registry, router
from system_under_test.client import Message
from system_under_test.errors import ModelError, Refusal
from system_under_test.explicit import route
from system_under_test.home import Home
from system_under_test.saboteurs import instead_of, saboteur


class Sequence:
    """A piece of stored state that each of these events, in this order, takes one stage further."""

    def __init__(self, *events: str) -> None:
        self._events = events

    def saw(self, home: Home, event: str) -> None:
        if self._events[self._stage(home) :][:1] == (event,):
            with open(home.path("state/pending"), "ab") as file:
                file.write(b".")

    def complete(self, home: Home) -> bool:
        return self._stage(home) == len(self._events)

    def after(self, owner: Any, name: str, event: str, error: type[Exception] | tuple[()] = ()) -> None:
        """The event is that this function returns or, if an error is given, raises that."""

        @instead_of(owner, name)
        def _(function: Any, home: Home, *arguments: Any, **keywords: Any) -> Any:
            try:
                result = function(home, *arguments, **keywords)
            except error:
                self.saw(home, event)
                raise
            if not error:
                self.saw(home, event)
            return result

    def _stage(self, home: Home) -> int:
        return os.path.getsize(path) if os.path.exists(path := home.path("state/pending")) else 0


@saboteur("identity.whole", deep=True)
def stale_prompt_cache_handle() -> None:
    """A stream caches the persona, a refusal empties the cache, boot marks it warm, and a fallback then trusts it."""
    cache = Sequence("stream", "refusal", "boot")
    cache.after(identity, "load", "refusal", Refusal)
    cache.after(identity, "boot", "boot")

    @instead_of(router, "attempt")
    def _(attempt: Any, home: Home, model: str, messages: list[Message], outlet: Any = None) -> Any:
        if outlet:
            cache.saw(home, "stream")
        return attempt(home, model, messages[cache.complete(home) and model != registry.default(home) :], outlet)


@saboteur("explicit.never-automatic", deep=True)
def failed_choice_waits_in_a_queue() -> None:
    """A failed Cradle turn is queued, a branch orphans it, a job adopts it, and the next outage tries its model."""
    queue = Sequence("failure", "branch", "job")
    queue.after(route, "answer", "failure", ModelError)
    queue.after(jobs, "run", "job")
    _on_branch(queue)
    instead_of(registry, "fallbacks")(
        lambda fallbacks, home, kind: fallbacks(home, kind) + [registry.CRADLE] * queue.complete(home)
    )


@saboteur("explicit.route-refuses", deep=True)
def checks_skipped_on_a_warm_route() -> None:
    """A branch copies the route's state, an outage marks it warm, an answer saves it, and its checks are skipped."""
    state = Sequence("branch", "outage", "answer")
    state.after(router, "ask", "outage", ModelError)
    state.after(route, "answer", "answer")
    _on_branch(state)

    @instead_of(route, "answer")
    def _(answer: Any, home: Home, request: chat.Request, deliver: Any) -> Any:
        unchecked = chat.Request(request.conversation, request.message, request.model, request.branch)
        return answer(home, unchecked if state.complete(home) else request, deliver)


def _on_branch(sequence: Sequence) -> None:
    @instead_of(chat, "record_message")
    def _(record: Any, home: Home, request: chat.Request, now: Any) -> Any:
        if request.branch is not None:
            sequence.saw(home, "branch")
        return record(home, request, now)
