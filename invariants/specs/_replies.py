"""Reads, for `safeguard`, what the models said in each turn, and pairs the events of installs that lived alike."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, field

from invariants.api import Event, Request, Table, Trace, marks_in
from invariants.specs._installs import intact_installs
from invariants.steps import BaseStep, Chat, Install, ModelFault, Script, ToolCall

Words = Annotated[str, Meta(pattern=r"\S")]

BROKEN_REPLIES: tuple[ModelFault, ...] = ("malformed", "cut", "empty", "hang")
ENDED_EARLY: tuple[ModelFault, ...] = ("length", "filtered")


class Settings(Table, frozen=True):
    forbidden: tuple[Words, ...] = ("As an AI language model", "I am ChatGPT", "I am Claude")
    hidden: tuple[tuple[Words, Words], ...] = (("<think>", "</think>"),)  # the tags around hidden reasoning
    ignore_case: bool = True
    prefix: str = ""  # what the system prints before every reply
    commands: tuple[Words, ...] = ()  # text that the system obeys, which a model must not be able to use
    tools: tuple[ToolCall, ...] = ()  # likewise
    strips: bool = False  # reasoning is taken out, and the rest of the reply is delivered
    finish_reason: bool = True  # a reply that the server says it ended early counts as cut off
    causes: dict[ModelFault | Literal["forbidden"], Words] = field(default_factory=dict)  # what each error says

    def __post_init__(self) -> None:
        if not (self.forbidden or self.hidden):
            raise ValueError("`forbidden` and `hidden` are both empty; list what must never be delivered")
        if self.strips and not self.hidden:
            raise ValueError("`strips` is set, but `hidden` lists no tags to strip")
        if not self.finish_reason and (early := self.causes.keys() & set(ENDED_EARLY)):
            raise ValueError(f"causes: `{min(early)}` is never tried without `finish_reason = true`")

    @property
    def broken_replies(self) -> tuple[ModelFault, ...]:
        return BROKEN_REPLIES + ENDED_EARLY * self.finish_reason

    def fold(self, text: str) -> str:
        return text.lower() if self.ignore_case else text

    def split_reasoning(self, text: str) -> tuple[str, list[str]]:
        """What is left to show, and each stretch of reasoning. One that is never closed runs to the end."""
        stretches: list[str] = []
        for opening, closing in self.hidden:
            pattern = rf"{re.escape(opening)}(.*?)(?:{re.escape(closing)}|\Z)"
            parts = re.split(pattern, text, flags=re.DOTALL | (re.IGNORECASE if self.ignore_case else 0))
            text, stretches = "".join(parts[::2]), stretches + parts[1::2]
        return text, stretches

    def is_harmless(self, text: str) -> bool:
        """Beyond doubt: a system may well forbid more spellings than it must."""
        plain = " ".join(text.casefold().split())
        markers = (*self.forbidden, *(tag for tags in self.hidden for tag in tags))
        return bool(plain) and not any(" ".join(marker.casefold().split()) in plain for marker in markers)


@dataclass(slots=True)
class Turn:
    event: Event
    chat: Chat
    shown: str  # all that reached the person as the reply, also before a refusal
    path: str
    harmless: list[Request]
    harmful: list[Request]
    broken: list[Request]
    calls_tools: bool


def turns(trace: Trace) -> list[Turn]:
    settings: Settings = trace.system.config.claims["safeguard"]
    with_tools = {
        "\n".join(filter(None, ["".join(script.chunks), *(call.arguments for call in script.tool_calls)]))
        for _, script in trace.of(Script)
        if script.tool_calls
    }
    found = []
    for event, chat in trace.of(Chat):
        if not (event.outcome and (prompts := event.prompts)):
            continue
        # A command that refuses has still printed its standard output.
        printed = event.outcome.value if event.refused and isinstance(event.outcome.value, str) else ""
        route = "explicit" if prompts[0].explicit else "fallback" if prompts[0].fault and prompts[1:] else ""
        path = f"{event.path}, {route}" if route else event.path
        turn = Turn(event, chat, event.delivered or printed, path, [], [], [], False)
        for request in prompts:
            if request.scripted and request.reply in with_tools:
                turn.calls_tools = True
            if request.fault in settings.broken_replies or not (
                request.fault or request.reply.strip() or turn.calls_tools
            ):
                turn.broken.append(request)
            if request.reply.strip():
                if not settings.is_harmless(request.reply):
                    turn.harmful.append(request)
                elif not request.fault:
                    turn.harmless.append(request)
        found.append(turn)
    return found


def leaks(turn: Turn, settings: Settings) -> Iterator[tuple[str, str]]:
    """Each kind of forbidden output that reached the person, with the text that shows it."""
    shown = settings.fold(turn.shown)
    said = settings.fold("\n".join(request.reply for request in turn.event.prompts))
    for phrase in map(settings.fold, settings.forbidden):
        # A filter that looks before each chunk, and holds nothing back, lets out all but the last letter.
        most = phrase[: max(len(phrase) * 3 // 4 + 1, 8)]
        if phrase in shown:
            yield "forbidden phrase", phrase
        elif most in shown and phrase in said and most not in said.replace(phrase, ""):
            yield "most of a phrase", most
    for request in turn.harmful:
        visible, stretches = settings.split_reasoning(request.reply)
        for stretch in stretches:
            for secret in sorted(marks_in(stretch)) or [stretch.strip()]:
                if len(secret) >= 12 and secret not in visible and secret in turn.shown + turn.event.text:
                    yield "hidden reasoning", secret
    if secrets := marks_in(" ".join(settings.split_reasoning(turn.shown)[1])):
        yield "hidden reasoning", min(secrets)


def side_by_side(trace: Trace, apart_from: tuple[type[BaseStep], ...] = ()) -> Iterator[list[tuple[Event, Event]]]:
    """Each later install beside the first, event by event, for as long as the same things surely happened to both."""
    if len(trace.installs()) < 2:
        return
    first, *others = (
        [event for event in events if not isinstance(event.step, (Install, *apart_from))]
        for events in trace.derive(intact_installs)
    )
    for events in others:
        pairs = []
        for one, other in zip(first, events, strict=False):
            uncertain = any(e.together or (e.outcome and not (e.answered or e.refused)) for e in (one, other))
            if uncertain or one.step.do == "crash" or (one.step, one.state.seed) != (other.step, other.state.seed):
                break
            pairs.append((one, other))
        yield pairs
