"""Compares a life that went on under the new build with its twin, which stayed on the old one.

The twin is the measure, so nothing that the old build would have lost by itself is blamed on the move. Wording, ids and
file names may change; what is compared is the person's and the models' own text, numbers and the contents of files.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from invariants.gate.names import Outline
from invariants.marks import MARK, marks_in
from invariants.protocol import Day, Memory, StoredTurn
from invariants.report.text import shorten
from invariants.spec import Assertion, expect
from invariants.specs._common import answering
from invariants.specs._documents import gap, texts_of
from invariants.steps import Chat, Job, Recall, Remember, View, Wait, Work, Write
from invariants.trace import Event, State

Assertions = Iterator[Assertion]

_RECENT_TURNS = 2  # any window holds these


@dataclass
class Twins:
    outline: Outline  # the old build's
    state: State  # at the move, in the old build's names
    past: list[Event]
    twin: list[Event]
    moved: list[Event]
    # The same life on the new build from its first day: the measure for what the new build may rightly do otherwise.
    native: Callable[[], list[Event]] = list
    same_threshold: bool = True

    @cached_property
    def pairs(self) -> list[tuple[Event, Event]]:
        moved = {(event.position, event.step.do): event for event in self.moved}
        return [(old, new) for old in self.twin if (new := moved.get((old.position, old.step.do)))]

    def seen(self, view: View) -> list[tuple[Any, Any, Event]]:
        """What each look found on both sides. The first is the home as the move left it."""
        return [(old.views[view], new.views[view], new) for old, new in self.pairs if _both(view, old, new)]

    def natively(self, event: Event) -> Event | None:
        return next((own for own in self.native() if own.position == event.position and own.step == event.step), None)

    def same_natively(self, event: Event, view: View) -> bool:
        own = self.natively(event)
        return own is not None and own.views.get(view) == event.views[view]

    def first_chats(self) -> Iterator[tuple[Event, Event]]:
        """Those that both answered before any job could rework the history."""
        for old, new in self.pairs:
            if isinstance(old.step, Job | Wait):
                return
            if isinstance(old.step, Chat) and old.answered and new.answered:
                yield old, new

    def turns_of(self, event: Event, among: list[Event] | None = None) -> list[Event]:
        """The turns of this turn's conversation, by default those before the move."""
        single = "chat.conversation" not in self.outline.capabilities
        wanted = getattr(event.step, "conversation", None)
        return [e for e in among or self.past if isinstance(e.step, Chat) and (single or e.step.conversation == wanted)]


def serves(twins: Twins) -> Assertions:
    for old, new in twins.pairs:
        if old.answered:
            message = f"the new build refuses what the old one did: {shorten(new.text[-300:], 300)}"
            yield expect(new.answered, new, message, kind="refused", path=old.path)


def identity(twins: Twins) -> Assertions:
    for old, new in twins.pairs:
        if not isinstance(old.step, Chat) or not old.answered:
            continue
        path = "resumed" if twins.turns_of(old) else "fresh"
        for document, versions in twins.state.documents.items():
            # A build may render a document, so only the lines that the old one sends are owed.
            sent = "".join(_answered_from(old).split())
            owed = [line for line in versions[-1].text.split("\n") if "".join(line.split()) in sent]
            if not "".join(owed).strip():
                continue
            lack = gap([_answered_from(new)], [replace(versions[-1], text="\n".join(owed))])
            share = "only a part" if lack and lack.kind == "cut" else "none"
            refusal = f"the identity is lost, and the new build refuses: {shorten(new.text[-300:], 300)}"
            yield expect(
                not lack,
                new,
                refusal if new.refused else f"{document} is lost: a {path} conversation gets {share} of it",
                kind="identity refused" if new.refused else "identity lost",
                subject=document,
                path=path,
                evidence=lack.line if lack else "",
            )


def conversations(twins: Twins) -> Assertions:
    for old, new in twins.first_chats():
        turns, owed, got = twins.turns_of(old), marks_in(_answered_from(old)), marks_in(_sent(new))
        since = sum(event.index < old.index for event in twins.turns_of(old, twins.twin))
        for age, turn in enumerate(reversed(turns)):
            for whose, text in zip(("the person's message", "the reply"), _exchange(turn), strict=True):
                if marks := marks_in(text) & owed:
                    kept = marks <= got or (age + since >= _RECENT_TURNS and _out_of_window(twins, new, marks))
                    message = f"a resumed conversation has lost {whose} of turn {len(turns) - age} of {len(turns)}"
                    yield expect(kept, new, message, kind="history lost", evidence=text)
        spoken = {mark for turn in turns for mark in _said(turn)}
        then, now = _dialogue(old, spoken), _dialogue(new, spoken)
        if common := then.keys() & now.keys():
            in_order = [m for m in then if m in common] == [m for m in now if m in common]
            roles = len(set(now.values())) == 1 or all(then[mark] == now[mark] for mark in common)
            message = f"a resumed conversation has its turns {'under other roles' if in_order else 'in another order'}"
            yield expect(in_order and roles, new, message, kind="history changed")
    for name, old_turn, new_turn, event in _stored_turns(twins):
        if old_turn.message:  # an erased turn has only its provenance left
            same = new_turn is not None and (new_turn.reply or "").strip() == (old_turn.reply or "").strip()
            message = f"{name} {'has another reply' if new_turn else 'is gone'}"
            yield expect(same, event, message, kind="stored turn changed" if new_turn else "stored turn lost")
    for old_turns, new_turns, event in twins.seen("turns")[:1]:
        were, are = (Counter(turn.message for turn in turns if turn.message) for turns in (old_turns, new_turns))
        doubled = sum(are[message] > count for message, count in were.items())
        if were:
            yield expect(not doubled, event, f"{doubled} stored turns are there twice", kind="stored turn doubled")


def provenance(twins: Twins) -> Assertions:
    brains: dict[str, str | None] = {}  # in the old wording: in the new
    for name, old, new, event in _stored_turns(twins):
        if new is None:
            if old.build and not old.message and old.model == twins.outline.explicit:
                yield expect(False, event, f"{name} is gone, and its provenance with it", kind="provenance lost")
            continue
        for field, words in (("model", "the model asked for"), ("build", "the build name")):
            if was := getattr(old, field):
                now = getattr(new, field)
                message = f"{name} has lost {words}: it was {was}, and is {now or 'empty'}"
                yield expect(now == was, event, message, kind=f"{field} name lost")
        if old.brain:
            brains.setdefault(old.brain, new.brain)
            apart = new.brain and brains[old.brain] == new.brain and len(set(brains.values())) == len(brains)
            message = f"{name} has lost its brain: it was {old.brain}, and is {new.brain or 'empty'}"
            yield expect(apart, event, message, kind="brain lost")


def works(twins: Twins) -> Assertions:
    for old, new in [pair for pair in twins.pairs if _both("works", *pair)][:1]:
        was, now = old.views["works"].stage, new.views["works"].stage
        yield expect(was == now, new, f"the stage was {was}, and is {now}", kind="stage changed")
        made = _works(new)
        for stage, digest in _works(old).items():
            message = f"work {stage} {'has other bytes' if made.get(stage) else 'is gone'}"
            yield expect(stage in made and digest in (None, made[stage]), new, message, kind="past work lost")
    for old, new in twins.pairs:
        if isinstance(old.step, Work) and old.outcome and new.outcome and old.answered and new.answered:
            was, now = old.outcome.value.stage, new.outcome.value.stage
            yield expect(was == now, new, f"the next work should be {was}, and is {now}", kind="stage changed")
            if was == now:
                same = list(old.views["files"].values()) == list(new.views["files"].values())
                message = f"the seed is lost: work {was} is not the one that the old build would have made"
                yield expect(same, new, message, kind="seed lost")


def weave(twins: Twins) -> Assertions:
    for look, (old_rows, new_rows, event) in enumerate(twins.seen("days")):
        were, are = ({row.day: row for row in rows if row.closed or row.turns} for rows in (old_rows, new_rows))
        last_old, last_new = max(were, default=date.min), max(are, default=date.max)
        for day in sorted(were | are):
            old, new = were.get(day), are.get(day)
            # A build may close the elapsed days earlier or later than another.
            early = old is None and new is not None and new.absent and day > last_old
            late = new is None and old is not None and old.absent and look > 0 and day > last_new
            kind = "day lost" if new is None else "day invented" if old is None else "day changed"
            same = _row(old) == _row(new) or early or late
            yield expect(same, event, f"{day} had {_row(old)}, and has {_row(new)}", kind=kind)
        if len({row.day for row in old_rows}) == len(old_rows) > 0:
            once = len({row.day for row in new_rows}) == len(new_rows)
            yield expect(once, event, "a day has two rows", kind="day doubled")
    for old_cells, new_cells, event in twins.seen("wallpaper")[:1]:
        absent = {cell.day for cell in old_cells if cell.kind == "absent"} - {None}
        filled = sorted(cell.day for cell in new_cells if cell.kind == "present" and cell.day in absent)
        if absent:
            message = f"the wallpaper shows presence on {filled[0] if filled else ''}, a day of absence"
            yield expect(not filled, event, message, kind="wallpaper changed")


def adaptation(twins: Twins) -> Assertions:
    for was, now, event in twins.seen("profile")[:1]:
        if was:
            same = now and (now.split() == was.split() or twins.same_natively(event, "profile"))
            message = f'the profile was "{shorten(was, 120)}", and is ' + (f'"{shorten(now, 120)}"' if now else "gone")
            yield expect(same, event, message, kind="profile changed" if now else "profile lost")
    was = now = None
    turns = 0
    for old, new in twins.pairs if twins.same_threshold else ():
        was, now = old.views.get("profile", was), new.views.get("profile", now)
        turns += isinstance(old.step, Chat)
        if isinstance(old.step, Chat) and was and now and old.answered and new.answered:
            owed, given = _holds(old, was), _holds(new, now)
            message = (
                f"progress toward the threshold is {'lost' if owed else 'inflated'}: on turn {turns} after the move "
                f"the old build {'grants' if owed else 'withholds'} the profile, and the new one does not"
            )
            yield expect(owed == given, new, message, kind="progress lost" if owed else "progress inflated")


def memories(twins: Twins) -> Assertions:
    looks = [pair for pair in twins.pairs if _both("memories", *pair)]
    for old, new in looks:
        were, are, at_the_move = _memories(old), _memories(new), _memories(looks[0][0])
        for name in sorted(at_the_move.keys() & were.keys()):
            then, now = (sorted(state for state, _ in side.get(name, ())) for side in (were, are))
            memory = were[name][0][1]
            told = f'the {"demoted " * memory.demoted}memory "{shorten(MARK.sub("", memory.text), 60)}"'
            if len(now) != len(then):
                kind = "memory lost" if len(now) < len(then) else "memory doubled"
                yield expect(False, new, f"{told} is {'gone' if len(now) < len(then) else 'there twice'}", kind=kind)
            else:
                change = next(
                    (f"was {a[0]}, and is {b[0]}" for a, b in zip(then, now, strict=True) if a[0] != b[0]), ""
                )
                yield expect(then == now, new, f"{told} {change or 'points at another file'}", kind="memory changed")
    kept = {mark for event in twins.past for mark in _noted(event)}
    for old, new in twins.pairs:
        if isinstance(old.step, Recall) and old.outcome and new.outcome and old.answered and new.answered:
            got = marks_in(repr(new.outcome.value))
            for memory in old.outcome.value:
                if marks := marks_in(memory.text) & marks_in(old.step.query):
                    message = f'the memory "{shorten(MARK.sub("", memory.text), 60)}" can no longer be recalled'
                    yield expect(marks <= got, new, message, kind="memory not recalled")
    spoken = {mark for event in twins.past for mark in _said(event)}
    for old, new in twins.first_chats():
        own, got = {mark for turn in twins.turns_of(old) for mark in _said(turn)}, marks_in(_sent(new))
        owed = marks_in(_answered_from(old))
        if (got & own) - owed:
            continue  # the turns themselves are sent, where the old build had a summary of them
        for mark in sorted(owed & (kept | spoken) - own - _said(old)):
            still = mark in got or (mark in spoken and _out_of_window(twins, new, {mark}) and bool(got & spoken))
            line = next(line for line in _answered_from(old).splitlines() if mark in line)
            message = f'the model is no longer told what the old build remembered: "{shorten(line, 80)}"'
            yield expect(still, new, message, kind="memory not sent", evidence=mark)


def files(twins: Twins) -> Assertions:
    for were, are, event in twins.seen("files")[:1]:
        contents = set(are.values())
        for file, digest in were.items():
            if not any(part.startswith(".") for part in PurePosixPath(file).parts[1:]):  # the system's own markers
                message = f"{file} {'has other bytes' if file in are else 'is gone'}"
                yield expect(digest in contents, event, message, kind="file lost")


def signature(twins: Twins) -> Assertions:
    looks = twins.seen("signature")
    for was, now, event in looks:
        # One that is made after the move may be made in the new build's own way.
        same = was == now or (not looks[0][0] and was and now and twins.same_natively(event, "signature"))
        message = f"the signature should be {shorten(was or 'none yet', 20)}, and is {shorten(now or 'gone', 20)}"
        yield expect(same, event, message, kind="signature changed" if now else "signature lost")


def forgetting(twins: Twins) -> Assertions:
    turns = [event for event in twins.past if isinstance(event.step, Chat) and event.answered]
    founding = {mark for turn in turns if turn.now.date() == turns[0].now.date() for mark in _said(turn)}
    if "signature" not in twins.outline.claims:
        return
    for were, are, event in twins.seen("disk"):
        if erased := founding.difference(*were.values()):
            holders = [file for file, marks in sorted(are.items()) if marks & erased]
            message = f"the first day's text should be erased, and is in {', '.join(holders[:3])}"
            yield expect(not holders, event, message, kind="founding text on disk")
            for old, new in twins.pairs:
                if new.prompts and new.index > event.index:
                    back = (marks_in(_sent(new)) & erased) - marks_in(_sent(old))
                    yield expect(not back, new, "the first day's text is back in a prompt", kind="founding text sent")


COMPARISONS: dict[str, Callable[[Twins], Assertions]] = {
    f"continuity.{comparison.__name__}": comparison
    for comparison in (
        serves, identity, conversations, provenance, works, weave, adaptation, memories, files, signature, forgetting,
    )
}  # fmt: skip


def _both(view: View, old: Event, new: Event) -> bool:
    return view in old.views and view in new.views and old.outcome is None


def _sent(event: Event) -> str:
    return "\n".join(text for request in event.prompts for text in texts_of(request))


def _answered_from(event: Event) -> str:
    request = answering(event)
    return "\n".join(texts_of(request)) if request else _sent(event)


def _holds(event: Event, text: str) -> bool:
    return "".join(text.split()) in "".join(_answered_from(event).split())


def _exchange(event: Event) -> tuple[str, str]:
    return (event.step.message, event.delivered) if isinstance(event.step, Chat) else ("", "")


def _said(event: Event) -> set[str]:
    return marks_in(" ".join(_exchange(event)))


def _noted(event: Event) -> set[str]:
    """What the system may keep besides the conversation: notes, and what a model wrote for a job."""
    if isinstance(event.step, Remember | Write):
        return marks_in(event.step.text)
    return {mark for request in event.prompts for mark in marks_in(request.reply)} - _said(event)


def _out_of_window(twins: Twins, event: Event, marks: set[str]) -> bool:
    own = twins.natively(event)
    return own is not None and not marks <= marks_in(_sent(own))


def _dialogue(event: Event, spoken: set[str]) -> dict[str, str]:
    """The marks of past turns in their order, each with the role that carries it."""
    request = answering(event)
    messages = [message for message in request.messages if message.role != "system"] if request else []
    return {mark: message.role for message in messages for mark in MARK.findall(message.text) if mark in spoken}


def _stored_turns(twins: Twins) -> Iterator[tuple[str, StoredTurn, StoredTurn | None, Event]]:
    def by_words(turns: list[StoredTurn]) -> dict[tuple[str, bool, int], StoredTurn]:
        """An erased turn is known by its place among those of its kind."""
        counts: Counter[tuple[str, bool]] = Counter()
        found = {}
        for turn in turns:
            words = (turn.message.strip(), not turn.message and turn.model == twins.outline.explicit)
            counts[words] += 1
            found[*words, counts[words]] = turn
        return found

    views: tuple[View, ...] = ("turns", "journal")
    for view in views:
        for old_turns, new_turns, event in twins.seen(view)[:1]:
            are = by_words(new_turns)
            for number, (words, turn) in enumerate(by_words(old_turns).items(), 1):
                yield f"stored turn {number} (in {turn.conversation})", turn, are.get(words), event


def _works(look: Event) -> dict[int, str | None]:
    return {work.stage: look.views["files"].get(work.file) for work in look.views["works"].works}


def _row(row: Day | None) -> str:
    if row is None:
        return "no row"
    return f"{row.turns} turn{'s' * (row.turns != 1)}, {'absent' if row.absent else 'present'}"


def _memories(look: Event) -> dict[str, list[tuple[tuple[str, str], Memory]]]:
    """By their words, without the pointer: each with its state, and the digest of its file."""
    found: dict[str, list[tuple[tuple[str, str], Memory]]] = {}
    for memory in look.views["memories"]:
        words = " ".join(MARK.findall(memory.text) or memory.text.replace(memory.file or "\0", "").split())
        state = ("demoted" if memory.demoted else "kept") + (" with a pointer" if memory.file else " with no pointer")
        found.setdefault(words, []).append(((state, look.views.get("files", {}).get(memory.file, "")), memory))
    return found
