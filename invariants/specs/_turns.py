"""Reads, for `explicit`, each turn in its conversation: who sent it, on which branch, and what its route should do."""

from dataclasses import dataclass

from invariants.api import Event, Request, Trace, marks_in
from invariants.settings import ExplicitSettings, RouteCause
from invariants.steps import Chat, Heal, Listing

_OPTIONS: tuple[RouteCause, ...] = ("automated", "override", "addendum", "persona", "attachment")


@dataclass(slots=True)
class Turn:
    event: Event
    chat: Chat
    conversation: str
    named: bool  # it names the explicit-only model
    causes: list[RouteCause]  # why the route must refuse it, if it names that model
    before: "Turn | None"  # on its branch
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
        return [text.strip() for text in (self.chat.message, self.event.delivered, *replies) if text.strip()]


def turns(trace: Trace) -> list[Turn]:
    system = trace.system
    settings: ExplicitSettings = system.config.claims["explicit"]
    found = []
    for events in trace.installs():
        tips: dict[str, Turn] = {}
        rooms: dict[str, str | None] = {}
        relisted = -1
        for event in events:
            if isinstance(event.step, Listing | Heal):
                relisted = event.index
            if not isinstance(chat := event.step, Chat):
                continue
            conversation = system.conversation_of(chat)
            before = tips.get(conversation)
            while before and chat.branch is not None and before.depth > chat.branch:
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
