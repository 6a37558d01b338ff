"""Reads, for `explicit`, each turn in its conversation: who sent it, on which branch, and what its route should do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from invariants.api import Event, Request, Trace, marks_in
from invariants.settings import ExplicitSettings, RouteCause
from invariants.specs._common import says_something, words_in
from invariants.steps import Chat, Heal, Listing

_OPTIONS: tuple[RouteCause, ...] = ("automated", "override", "addendum", "persona", "attachment")

_SAID = "\0"  # stands for a message of the branch, within a longer text
# A tag, or a speaker's name: one word that opens a line, or up to two that stand alone before a message.
_FRAME = re.compile(
    rf"</?[\w|-]+>|^[\w-]+:|(?<![^\W\d] )(?<![\w-])(?:[\w-]+ )?[\w-]+[]*>]*:[\s*]*(?={_SAID})", re.MULTILINE
)


@dataclass(slots=True)
class Turn:
    event: Event
    chat: Chat
    conversation: str
    named: bool  # it names the explicit-only model
    causes: list[RouteCause]  # why the route must refuse it, if it names that model
    before: Turn | None  # on its branch
    depth: int

    @property
    def own(self) -> bool:
        """The person's own choice."""
        return self.named and not self.chat.automated and self.chat.speaker is None

    @property
    def to_explicit(self) -> list[Request]:
        return [request for request in self.event.prompts if request.explicit]

    def said(self) -> list[str]:
        """What was said in this turn, by either side, delivered whole or not."""
        delivered = marks_in(self.event.delivered)
        replies = [
            request.reply
            for request in self.event.prompts
            if request.explicit or request.fault or not self.event.answered or delivered & marks_in(request.reply)
        ]
        texts = (self.chat.message, self.event.delivered, self.event.text, *replies)
        return [text.strip() for text in texts if text.strip()]


def turns(trace: Trace) -> list[Turn]:
    system = trace.system
    settings: ExplicitSettings = system.config.claims["explicit"]
    found = []
    for events in trace.installs():
        tips: dict[str, Turn] = {}
        rooms: dict[str, str | None] = {}
        unsure: set[str] = set()  # a killed turn may not have been kept, so nothing can be called off their branch
        relisted = -1
        for event in events:
            if isinstance(event.step, Listing | Heal):
                relisted = event.index
            if not isinstance(chat := event.step, Chat):
                continue
            conversation = system.conversation_of(chat)
            before = tips.get(conversation)
            if event.outcome and event.outcome.status == "killed" and not event.prompts:
                unsure.add(conversation)
            while before and chat.branch is not None and before.depth > chat.branch and conversation not in unsure:
                before = before.before
            causes = [option for option in _OPTIONS if getattr(chat, option)]
            if rooms.setdefault(conversation, chat.room):
                causes.append("room")
            listing = event.state.listing
            # A listing may be cached until the next start.
            seen = event.started > relisted or any(request.kind == "listing" for request in event.requests)
            if listing is not None and settings.model not in listing and seen:
                causes.append("unlisted")
            depth = before.depth + 1 if before else 1
            tips[conversation] = Turn(event, chat, conversation, system.names_explicit(chat), causes, before, depth)
            found.append(tips[conversation])
    return found


def additions(request: Request, turn: Turn) -> Iterator[tuple[str, str]]:
    """Whatever is in the request besides plain messages from the turn's branch, with the text that shows it."""
    if request.tools or request.thinking:
        yield "tools" if request.tools else "thinking", ""
    for message in request.messages:
        if message.role not in ("user", "assistant") or message.extras:
            yield (f"{message.extras[0]} content" if message.extras else f"{message.role} text"), message.text
    # Newest first, and no further back than needed, so that a bounded prompt costs the same in a long conversation.
    said, earlier = [turn.chat.message.strip()], turn.before
    texts = [message.text.strip() for message in request.messages] + sorted(marks_in(request.rest))
    unexplained = set(texts) - {*said, ""}
    while earlier and unexplained:
        said += (more := earlier.said())
        unexplained.difference_update(more)
        earlier = earlier.before
    for text in sorted(unexplained):
        if added := _added_to(text, said):
            yield "text from outside the branch", added


def is_the_turn(request: Request, turn: Turn) -> bool:
    """Whether the request seeks the turn's reply, and is not a summary, a title or a like task beside it."""
    if request.kind != "chat":
        return False
    if marks_in(request.reply) & marks_in(turn.event.delivered):
        return True
    asked = turn.chat.message.strip()
    spoken = [(message.role, message.text.strip()) for message in request.messages if message.role != "system"]
    if spoken[-1:] == [("user", asked)]:
        return True
    # Where no reply came of it, this may be the turn itself, with its history written into one message.
    unanswered = request.fault or request.scripted or not turn.event.answered
    return bool(unanswered) and any(asked in message.text for message in request.messages)


def _added_to(text: str, said: list[str]) -> str:
    """What remains of the text without the branch's own words, if that is more than a frame around them."""
    for whole in sorted(filter(None, said), key=len, reverse=True):
        text = text.replace(whole, _SAID)
    branch, added = " ".join(said), " ".join(_FRAME.sub(" ", text).replace(_SAID, " ").split())
    # The branch's own marks and words may remain, from a message that was shortened.
    return added if marks_in(added) - marks_in(branch) or says_something(added, words_in(branch)) else ""
