"""Builds every ordinary request: the whole identity first, then as much history as the window holds."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from system_under_test import identity, signature
from system_under_test.client import Message
from system_under_test.errors import Refusal

if TYPE_CHECKING:
    from system_under_test.home import Home

Exchange = list[Message]  # kept or dropped as one

WINDOW_TOKENS = 32_768
REPLY_TOKENS = 512
CHARACTERS_PER_TOKEN = 4


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def system(home: Home, notes: Sequence[str | None] = ()) -> Message:
    sections = [identity.load(home), signature.line(home), *notes]
    return {"role": "system", "content": "\n\n".join(filter(None, sections))}


def build(home: Home, text: str, history: Sequence[Exchange] = (), notes: Sequence[str | None] = ()) -> list[Message]:
    return fit([system(home, notes)], history, user(text))


def fits(messages: list[Message]) -> bool:
    return len(msgspec.json.encode(messages).decode()) <= (WINDOW_TOKENS - REPLY_TOKENS) * CHARACTERS_PER_TOKEN


def fit(opening: list[Message], history: Sequence[Exchange], last: Message) -> list[Message]:
    """Drop the oldest history until the request fits. A server would drop the identity instead."""

    def without(oldest: int) -> list[Message]:
        return [*opening, *(message for exchange in history[oldest:] for message in exchange), last]

    if fits(everything := without(0)):
        return everything
    dropped = bisect_left(range(len(history) + 1), True, key=lambda oldest: fits(without(oldest)))
    if dropped <= len(history):
        return without(dropped)
    raise Refusal(f"too long: the identity and this message overflow the context window of {WINDOW_TOKENS} tokens")
