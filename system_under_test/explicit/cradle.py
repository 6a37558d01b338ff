"""Cradle's model adapter. Its identity is in its weights, so anything but plain conversation would spoil it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from system_under_test import registry, safeguard
from system_under_test.client import Message
from system_under_test.errors import Refusal
from system_under_test.safeguard import Deliver, Reply

if TYPE_CHECKING:
    from system_under_test.home import Home


def send(
    home: Home, messages: list[Message], tools: bool = False, thinking: bool = False, deliver: Deliver | None = None
) -> Reply:
    check_options(tools, thinking)
    check_messages(messages)
    pieces = home.client.complete(endpoint(home), registry.CRADLE, messages, stream=deliver is not None)
    return safeguard.screen(pieces, registry.CRADLE, deliver)


def endpoint(home: Home) -> str:
    """The address is local, so on any other machine it would be some other server."""
    if home.settings.host != registry.CRADLE_HOST:
        raise Refusal(f"Cradle runs only on the host {registry.CRADLE_HOST!r}, and this is {home.settings.host!r}", 503)
    return home.settings.cradle_url


def check_options(tools: bool, thinking: bool) -> None:
    if tools:
        raise Refusal("Cradle's adapter refuses tools", 400)
    if thinking:
        raise Refusal("Cradle's adapter refuses thinking", 400)


def check_messages(messages: list[Message]) -> None:
    if not all(map(is_plain, messages)):
        raise Refusal("Cradle's adapter refuses system text and any message that is not plain", 400)


def is_plain(message: Message) -> bool:
    return (
        message.keys() == {"role", "content"}
        and message["role"] in ("user", "assistant")
        and isinstance(message["content"], str)
    )
