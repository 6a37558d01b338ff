"""The database's tables, and what each event does to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from system_under_test import adaptation, conversations, events, memory, seed, signature, weave

if TYPE_CHECKING:
    from system_under_test.store import Store


def schema() -> str:
    return conversations.SCHEMA + weave.SCHEMA + adaptation.SCHEMA + seed.SCHEMA + seed.GUARDS + memory.SCHEMA


def apply(store: Store, event: events.Event, offset: int) -> None:
    match event:
        case events.Asked():
            conversations.add_turn(store, event)
            weave.count(store, event)
        case events.Answered():
            turn = conversations.add_reply(store, event)
            adaptation.count(store, turn)
            signature.note_first_day(store, turn)
        case events.DayOpened():
            weave.open_day(store, event.day)
        case events.Titled():
            conversations.set_title(store, event)
        case events.Compacted():
            conversations.set_summary(store, event)
        case events.Assigned():
            store.set("assigned", event.model)
        case events.Profiled():
            store.set("profile", adaptation.render(event.traits))
        case events.Made():
            seed.count(store, event)
        case events.Remembered():
            memory.add(store, event, offset)
        case events.Demoted():
            memory.drop_pointer(store, event)
        case events.Signed():
            store.set("signed", True)
            signature.erase_rows(store)
        case events.Forgotten():
            store.set("forgotten", True)
