"""Compares, for `explicit`, the turns that a system stored with what the wire showed of them."""

from collections import Counter

from invariants.api import Assertions, Event, Trace, expect, marks_in
from invariants.protocol import StoredTurn
from invariants.settings import ExplicitSettings
from invariants.specs._common import answering
from invariants.specs._turns import turns


def stored_turns(trace: Trace, look: Event, rows: list[StoredTurn], settings: ExplicitSettings) -> Assertions:
    earlier = [
        turn
        for turn in trace.derive(turns)
        if turn.event.index < look.index and turn.event.state.install == look.state.install
    ]
    stored = {row.message.strip(): row for row in rows}
    times_said = Counter(turn.chat.message.strip() for turn in earlier)
    erasing = "" in stored  # a system that forgets its first day keeps those turns without their text
    brains: dict[bool, set[str | None]] = {True: set(), False: set()}  # by whether the turn named it
    for turn in earlier:
        event, row = turn.event, stored.get(turn.chat.message.strip())
        if times_said[turn.chat.message.strip()] > 1 or event.together or not event.prompts:
            continue
        path, it = "answered" if event.answered else "interrupted", f"the turn of step {event.position + 1}"
        if row is None:
            if event.answered and not erasing:
                yield expect(False, look, f"{it} was answered but is not stored", kind="lost", path=path)
            continue
        # A reply that was stored just before a kill is known by its mark, though it was never delivered.
        kept = marks_in(row.reply or "")
        recovered = (sent for sent in event.prompts if not sent.fault and kept & marks_in(sent.reply))
        source = answering(event) if event.answered else next(recovered, None)
        if event.answered or source or turn.named:
            asked = {turn.chat.model, *(request.model for request in event.prompts)} - {None}
            yield expect(
                row.model in asked, look, f"{it} is stored with the model {row.model}", kind="model", path=path
            )
            brains[turn.named].add(row.brain)
            message = f"{it} is stored with the brain {row.brain}, which does not tell {settings.model} apart"
            yield expect(row.brain and row.brain not in brains[not turn.named], look, message, kind="brain", path=path)
        if source:
            message = f"{it} is stored with the build {row.build}; {source.build} answered"
            yield expect(row.build == source.build, look, message, kind="build", path=path)
