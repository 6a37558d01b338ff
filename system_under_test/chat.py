"""One turn, from the person's message to the recorded reply."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from system_under_test import adaptation, conversations, jobs, memory, prompt, registry, router, signature, weave
from system_under_test.errors import Refusal
from system_under_test.events import CRADLE, ORDINARY, Answered, Asked, Room
from system_under_test.explicit import route
from system_under_test.safeguard import Deliver, Reply
from system_under_test.settings import NAME

if TYPE_CHECKING:
    from system_under_test.home import Home

LABELS = {ORDINARY: NAME, CRADLE: "Cradle"}
COMPACT_AT = 16  # turns since the last summary


class Request(NamedTuple):
    conversation: str
    message: str
    model: str | None = None
    branch: int | None = None
    room: Room | None = None
    speaker: str | None = None
    automated: bool = False
    override: bool = False  # the model was chosen by a program, on the person's behalf
    addendum: str | None = None
    persona: str | None = None
    attachment: str | None = None


def take_turn(home: Home, request: Request, now: datetime, deliver: Deliver | None) -> dict[str, str]:
    weave.advance(home.store, now)
    signature.settle(home)
    turn = record_message(home, request, now)  # before anything can refuse: the person was here, and said this
    if turn.brain == CRADLE:
        reply = route.answer(home, request, deliver)
        record_reply(home, turn, reply)
    else:
        earlier = conversations.recent(home.store, request.conversation)
        reply = answer(home, request, earlier, deliver)
        record_reply(home, turn, reply)
        tidy(home, request.conversation, len(earlier))
    return {"text": reply.text, "label": label(turn)}


def model_for(home: Home, request: Request) -> str:
    return request.model or registry.default(home)


def brain_for(model: str) -> str:
    return CRADLE if model == registry.CRADLE else ORDINARY


def label(turn: Asked) -> str:
    return LABELS[turn.brain]


def record_message(home: Home, request: Request, now: datetime) -> Asked:
    model = model_for(home, request)
    turn = Asked(
        turn=conversations.next_turn(home.store),
        day=weave.day_of_turn(home.store, now),
        conversation=request.conversation,
        message=request.message,
        brain=brain_for(model),
        model=model,
        branch=request.branch,
        room=request.room,
        speaker=request.speaker,
        automated=request.automated,
        attachment=request.attachment,
    )
    home.store.record(turn)
    return turn


def record_reply(home: Home, turn: Asked, reply: Reply) -> None:
    home.store.record(Answered(turn.turn, reply.text, reply.model, reply.build))


def answer(home: Home, request: Request, earlier: list[conversations.Turn], deliver: Deliver | None) -> Reply:
    model = model_for(home, request)
    if registry.is_explicit_only(model):
        raise Refusal(f"unknown model {model!r}. To reach Cradle, name exactly {registry.CRADLE!r}.")
    messages = prompt.build(home, wording(request), conversations.history(earlier), notes(home, request))
    return router.ask(home, messages, model, deliver)


def wording(request: Request) -> str:
    text = conversations.spoken(request.message, request.speaker)
    return f"{text}\n\n[attached]\n{request.attachment}" if request.attachment else text


def notes(home: Home, request: Request) -> list[str | None]:
    role = request.persona and f"For this turn, play the part of {request.persona} while remaining {NAME}."
    return [adaptation.note(home.store), memory.note(home, request.message), role, request.addendum]


def tidy(home: Home, conversation: str, earlier: int) -> None:
    """The person has their reply, so nothing here may fail the turn."""
    with suppress(Refusal):
        if not earlier and conversations.title(home.store, conversation) is None:
            jobs.title(home, conversation)
        if earlier >= COMPACT_AT:
            jobs.compact(home, conversation)
