"""Gets a reply from the ordinary models: retry, then fall back by the kind of error."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from system_under_test import registry, safeguard
from system_under_test.client import Message
from system_under_test.errors import ModelError
from system_under_test.safeguard import Deliver, Reply

if TYPE_CHECKING:
    from system_under_test.home import Home

RETRIED = {"rate_limit", "server", "cut", "malformed", "empty"}
LONGEST_PAUSE = 2.0


class Outlet:
    """Passes chunks on, and knows whether any has gone out: no second answer may be spliced onto those."""

    def __init__(self, deliver: Deliver) -> None:
        self.deliver = deliver
        self.used = False

    def __call__(self, chunk: str) -> None:
        self.used = True
        self.deliver(chunk)


def can_start_over(outlet: Outlet | None) -> bool:
    return not (outlet and outlet.used)


def ask(home: Home, messages: list[Message], model: str | None = None, deliver: Deliver | None = None) -> Reply:
    outlet = Outlet(deliver) if deliver else None
    tried = [model or registry.default(home)]
    while True:
        try:
            return with_retry(home, tried[-1], messages, outlet)
        except ModelError as error:
            fallback = next_model(home, error, tried)
            if not (fallback and can_start_over(outlet)):
                raise
            tried.append(fallback)


def next_model(home: Home, error: ModelError, tried: list[str]) -> str | None:
    return next((model for model in registry.fallbacks(home, error.kind) if model not in tried), None)


def with_retry(home: Home, model: str, messages: list[Message], outlet: Outlet | None = None) -> Reply:
    try:
        return attempt(home, model, messages, outlet)
    except ModelError as error:
        if not (error.kind in RETRIED and can_start_over(outlet)):
            raise
        time.sleep(min(error.retry_after, LONGEST_PAUSE))
    return attempt(home, model, messages, outlet)


def attempt(home: Home, model: str, messages: list[Message], outlet: Outlet | None = None) -> Reply:
    pieces = home.client.complete(home.settings.base_url, model, messages, stream=outlet is not None)
    return safeguard.screen(pieces, model, outlet)
