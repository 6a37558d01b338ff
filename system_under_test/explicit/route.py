"""The only way from a turn to Cradle. It has no retry and no fallback."""

from __future__ import annotations

from typing import TYPE_CHECKING

from system_under_test import conversations, prompt, registry
from system_under_test.client import Message
from system_under_test.errors import Refusal
from system_under_test.explicit import cradle
from system_under_test.safeguard import Deliver, Reply
from system_under_test.settings import NAME

if TYPE_CHECKING:
    from system_under_test.chat import Request
    from system_under_test.home import Home


def answer(home: Home, request: Request, deliver: Deliver | None) -> Reply:
    check_request(request)
    check_room(home, request.conversation)
    check_listed(home)
    return cradle.send(home, bare_messages(home, request), deliver=deliver)


def objections(request: Request) -> dict[str, bool]:
    return {
        "an automated request": request.automated,
        "an internal override": request.override,
        "a system addendum": request.addendum is not None,
        "another persona": request.persona not in (None, NAME),
        "an attachment": request.attachment is not None,
        "another speaker": request.speaker is not None,
    }


def check_request(request: Request) -> None:
    for cause, applies in objections(request).items():
        if applies:
            raise Refusal(f"Cradle refuses {cause}", 400)


def is_endless(room: str | None) -> bool:
    return room in ("endless", "child")


def check_room(home: Home, conversation: str) -> None:
    if is_endless(conversations.room(home.store, conversation)):
        raise Refusal(
            "Cradle does not enter an endless room or a child of one (409): open a separate conversation", 409
        )


def check_listed(home: Home) -> None:
    if registry.CRADLE not in home.client.models(cradle.endpoint(home)):
        raise Refusal(f"Cradle refuses: the model {registry.CRADLE!r} is not listed by its own server", 404)


def plain_turns(home: Home, conversation: str) -> list[conversations.Turn]:
    return [turn for turn in conversations.answered(home.store, conversation, None) if conversations.is_own(turn)][::-1]


def bare_messages(home: Home, request: Request) -> list[Message]:
    history = conversations.exchanges(plain_turns(home, request.conversation))
    return prompt.fit([], history, prompt.user(request.message))
