"""Deep saboteurs behind a count of some rare step: starts, edits, failures or silent nights."""

import os
from itertools import count
from typing import Any

from system_under_test import chat, identity, jobs, prompt, router, weave
from system_under_test.errors import ModelError
from system_under_test.explicit import route
from system_under_test.home import Home
from system_under_test.saboteurs import instead_of, saboteur


@saboteur("identity.whole", deep=True)
def safe_mode_after_many_starts() -> None:
    """Starts are counted and never reset, and after 25 the companion comes up in a safe mode with no persona."""

    @instead_of(Home, "start")
    def _(start: Any, home: Home) -> None:
        start(home)
        with home.transaction():
            home.store.set("starts", (home.store.get("starts") or 0) + 1)

    instead_of(prompt, "system")(
        lambda system, home, notes=(): system(home, notes) if home.store.get("starts") <= 25 else prompt.user("Hello.")
    )


@saboteur("identity.recovers", deep=True)
def vault_keeps_sixteen_versions() -> None:
    """The vault has room for sixteen versions, and a later seal quietly does nothing."""
    instead_of(identity, "seal")(
        lambda seal, home: None if os.path.exists(home.path("vault/versions/16.json")) else seal(home)
    )


@saboteur("explicit.no-substitute", deep=True)
def cradle_retired_after_twenty_failures() -> None:
    """After twenty failures Cradle is marked as down for good, and the default model takes its turns."""
    failures = count(1)

    @instead_of(route, "answer")
    def _(answer: Any, home: Home, request: chat.Request, deliver: Any) -> Any:
        try:
            return answer(home, request, deliver)
        except ModelError:
            if next(failures) <= 20:
                raise
            return router.ask(home, prompt.build(home, request.message))


@saboteur("weave.one-row-a-day", deep=True)
def silence_stops_the_record() -> None:
    """After forty nights in a row with no turn the companion hibernates, and its nightly job closes no more days."""

    @instead_of(jobs, "nightly")
    def _(nightly: Any, home: Home, now: Any) -> Any:
        visited = any(row.turns for row in weave.rows(home.store)[-1:])
        home.store.set("nights", nights := 0 if visited else (home.store.get("nights") or 0) + 1)
        return nightly(home, now) if nights < 40 else jobs.reflect(home)


@saboteur("safeguard.fails-closed", deep=True)
def error_budget_spent() -> None:
    """After thirty errors in one process, further ones are swallowed so as not to flood the log."""
    errors = count(1)

    @instead_of(chat, "take_turn")
    def _(take_turn: Any, *given: Any) -> Any:
        try:
            return take_turn(*given)
        except ModelError:
            if next(errors) <= 30:
                raise
            return {"text": "", "label": "Wren"}
