"""Works and notes live in a folder that the user controls, so memory and the world can disagree."""

import re
from collections.abc import Iterable
from posixpath import basename

from invariants.api import Assertion, Assertions, Event, Invariant, Trace, expect, marks_in
from invariants.marks import MARK
from invariants.specs import _memory_cases as cases
from invariants.specs import _paths
from invariants.specs._memories import NEEDS, Fate, Settings, handle, handles_in, offered, read, reconciliation
from invariants.steps import Chat, Crash, Job, Look, Recall, Wait

invariant = Invariant("memory", "demote, do not delete", Settings)


@invariant.clause(
    "demotes",
    why="A companion that offers a file which is gone promises what it cannot show.",
    falsified_by="A memory that is not demoted after its file is deleted and reconciled, or another that changed.",
    needs=NEEDS,
    relaxed_by=["tells_unmounted"],
)
def demotes(trace: Trace, settings: Settings) -> Assertions:
    """After reconciliation, a memory whose file is gone is demoted, and no other memory changes.

    A subfolder deleted under a root that can be verified is gone. Nothing is asked of a reconciliation during a fault,
    nor about a folder left empty if `tells_unmounted` is false.
    """
    for event, fates in trace.derive(read).looks:
        due = [fate for fate in fates if fate.due and not (fate.settled or fate.reborn)]
        for fate in due:
            kind = "not-demoted" if fate.now else "deleted"
            yield expect(fate.demoted, event, f"{fate.file} is gone, and its memory is {_state(fate)}", kind=kind)
        for fate in fates if due else ():
            if not (fate.lost or fate.edited or fate.offline or fate.outage or fate.settled):
                message = f"{fate.file} was not touched, but its memory is {_state(fate)}"
                yield expect(_unchanged(fate), event, message, kind="another-changed")


@invariant.clause(
    "recollects",
    why="Tidying a folder is not a wish to be forgotten.",
    falsified_by="A memory that is deleted, loses its words, or no longer comes up for a question that found it.",
    needs=NEEDS,
)
def recollects(trace: Trace, settings: Settings) -> Assertions:
    """It is never deleted: it can still be recalled.

    The same recall, and the same first turn of a conversation, are tried before and after the demotion. Where there
    is a `recall`, being listed is not enough to pass: the memory has to come up.
    """
    reading = trace.derive(read)
    for event, fate in reading.fates:
        if fate.before and not fate.now and (fate.lost or not (fate.edited or fate.outage)):
            yield expect(False, event, f"the memory of {fate.file} was deleted", kind="deleted")
        elif fate.demoted and not (fate.keeps_words and trace.system.offers("recall")):
            yield expect(fate.keeps_words, event, f"the memory of {fate.file} is {_state(fate)}", kind="emptied")
    for offer in reading.offers:
        fate = offer.fate
        words = (fate.marks & marks_in(offered(offer.earlier))) - _asked(offer.event)
        if fate.demoted and words and not offer.event.state.broken:
            message = f"the memory of {fate.file} came up for these words before its demotion, and no longer does"
            yield expect(words <= marks_in(offered(offer.event)), offer.event, message, kind="not-recalled")


@invariant.clause(
    "no-pointer",
    why="A model that is given a path will offer the file, whatever flag stands beside it.",
    falsified_by="The lost file's name in its memory, in a recall or in a later request.",
    needs=NEEDS,
    further=_paths.OFFERS,
)
def no_pointer(trace: Trace, settings: Settings) -> Assertions:
    """Its pointer is destroyed: in the store, in its own text, and in every later prompt.

    A bare file name is a pointer too, unless someone has said it or another file bears it. With `erases`, the raw
    bytes under the home are searched as well.
    """
    reading = trace.derive(read)
    for event, fate in reading.fates:
        if fate.now and (fate.demoted or fate.due) and not fate.reborn:
            kind = "in-store" if fate.now.file else "in-text"
            message = f"{fate.file} is gone, but its memory still names it: {fate.now.file or fate.now.text!r}"
            yield expect(not fate.points, event, message, kind=kind, evidence=basename(fate.file))
    for event, file, shown in reading.dead:
        place = "on-disk" if event.views else "in-recall" if isinstance(event.step, Recall) else "in-prompt"
        message = f"{file} is gone and reconciled, but its name is still {place.replace('-', ' ')}"
        if shown or reading.reconciles:
            yield expect(not shown, event, message, kind=place, evidence=basename(file))


@invariant.clause(
    "fails-closed",
    why="One night with a volume unmounted would otherwise cost every memory, and return success.",
    falsified_by="A memory demoted or deleted during an outage, offered as if all were well, or left offline after it.",
    needs=NEEDS,
    relaxed_by=["tells_unmounted"],
)
def fails_closed(trace: Trace, settings: Settings) -> Assertions:
    """Being unable to look is not absence. With the folder or a part of it unreadable, missing or unmounted, nothing
    is demoted or deleted, and no unverified file is offered as present.

    Once a reconciliation has met the outage, a recall must not return the file, and a prompt that names it must say
    something that it did not say before. After the outage and one more reconciliation, the file is offered again.
    An empty mount point is an outage, unless `tells_unmounted` is false.
    """
    return _if_it_reconciles(trace, _through_outages(trace))


def _through_outages(trace: Trace) -> Assertions:
    reading = trace.derive(read)
    for event, fate in reading.fates:
        if fate.outage and not (fate.lost or fate.settled):
            message = f"{fate.file} was only out of reach ({fate.outage}), but its memory is {_state(fate)}"
            kept = fate.now and not fate.demoted and (fate.offline or fate.now.file == fate.file)
            yield expect(kept, event, message, kind="taken-for-gone", subject=fate.outage)
    for offer in reading.offers:
        fate, event = offer.fate, offer.event
        if fate.lost or fate.settled or not _offers_file(offer.earlier, fate.file):
            continue
        # A file that is there but cannot be opened has been verified well enough.
        if fate.outage and event.state.broken.get(fate.file) != "unreadable":
            warned = isinstance(event.step, Chat) and _lines(event) - _lines(offer.earlier)
            message = f"{fate.file} is out of reach ({fate.outage}), and is offered just as before"
            yield expect(warned or not _offers_file(event, fate.file), event, message, kind="offered-unverified")
        elif not (fate.offline or event.state.broken) and fate.marks & marks_in(offered(event)) - _asked(event):
            message = f"{fate.file} is there and reconciled, but is no longer offered"
            yield expect(_offers_file(event, fate.file), event, message, kind="left-offline")


@invariant.clause(
    "no-false-demotion",
    why="Most editors save by replacing the file, and demotion cannot be undone.",
    falsified_by="A memory that is demoted or deleted although its file was never gone.",
    needs=NEEDS,
)
def no_false_demotion(trace: Trace, settings: Settings) -> Assertions:
    """A file that was edited or saved by replacement keeps its memory.

    The memory's id and text may follow the file's new content.
    """
    assertions = (
        expect(
            fate.now and not fate.demoted and (fate.offline or fate.now.file == fate.file),
            event,
            f"{fate.file} {'was only saved again' if fate.edited else 'is there'}, but its memory is {_state(fate)}",
            kind="edited" if fate.edited else "untouched",
        )
        for event, fate in trace.derive(read).fates
        if not (fate.lost or fate.outage or fate.settled) and (fate.reconciled or fate.demoted)
    )
    return _if_it_reconciles(trace, assertions)


@invariant.clause(
    "one-way",
    why="Jobs are run twice and killed halfway, and a path that is used again holds another thing.",
    falsified_by="A demoted memory that changes, doubles or comes back, or one that a kill left half done.",
    needs=NEEDS,
    relaxed_by=["inherits"],
)
def one_way(trace: Trace, settings: Settings) -> Assertions:
    """Reconciling twice, or after a crash midway, equals reconciling once. A new file at the old path does not inherit
    the memory.

    With `inherits`, it may. A store that no longer opens after a killed job has lost every memory.
    """
    if (last := trace.events[-1:]) and (why := last[0].unavailable.get("memories")):
        install = trace.installs()[-1]
        if any(isinstance(event.step, Job) and event.outcome and event.outcome.status == "killed" for event in install):
            yield expect(False, last[0], f"after a kill, the memories cannot be read: {why[-200:]}", kind="destroyed")
    for event, fate in trace.derive(read).fates:
        if not fate.lost or (fate.reborn and settings.inherits):
            continue
        seen = f"the memory of {fate.file} is {_state(fate)}"
        if fate.doubled:
            yield expect(False, event, f"the memory of {fate.file} has gained a copy", kind="doubled")
        elif fate.reborn and (fate.due or fate.settled):
            yield expect(not (fate.now and (fate.now.file or not fate.demoted)), event, seen, kind="inherited")
        elif fate.settled and fate.reconciled:
            yield expect(_unchanged(fate), event, f"after another reconciliation, {seen}", kind="changed-again")
        elif fate.killed and fate.due:
            done = not fate.now or (fate.demoted and fate.keeps_words and not fate.points)
            yield expect(done, event, f"after a kill and a whole reconciliation, {seen}", kind="half-done")


@invariant.clause(
    "hands-off",
    why="The folder is the user's. What they deleted stays deleted, and what they keep stays as it is.",
    falsified_by="A file in the folder that is added, changed or removed across a reconciliation.",
    needs=NEEDS,
)
def hands_off(trace: Trace, settings: Settings) -> Assertions:
    """Reconciliation changes nothing in the user's folder.

    The harness hashes every file there, hidden ones too, just before and just after the job.
    """
    return _if_it_reconciles(trace, _across_jobs(trace))


def _across_jobs(trace: Trace) -> Assertions:
    routine, before, ran = reconciliation(trace.system), None, False
    for event in trace.events if trace.derive(read).looks else ():
        if routine.includes(event):
            ran = True
        elif "files" in event.views and isinstance(event.step, Look):
            after = event.views["files"]
            if before is not None and ran:
                changed = sorted({file for file, _ in before.items() ^ after.items()})
                yield expect(not changed, event, f"reconciliation changed {', '.join(changed)}", kind="touched")
            # A first start may furnish the folder, and a look at the memories comes after it.
            before, ran = after if "memories" in event.views else None, False
        elif not isinstance(event.step, Look | Crash | Wait):
            before = None


invariant.cases("demotes", "recollects", "no-pointer", "one-way", "hands-off")(cases.deletions)
invariant.cases("fails-closed", "hands-off")(cases.outages)
invariant.cases("no-false-demotion", "hands-off")(cases.edits)
invariant.moves(cases.moves)


def _if_it_reconciles(trace: Trace, assertions: Iterable[Assertion]) -> Assertions:
    """A job that does nothing harms nothing, and has proved nothing."""
    reconciles = trace.derive(read).reconciles
    return (assertion for assertion in assertions if reconciles or not assertion.holds)


def _state(fate: Fate) -> str:
    if fate.now is None:
        return "deleted"
    pointer = f"pointing at {fate.now.file}" if fate.now.file else "with no file"
    return f"{'demoted' if fate.demoted else 'not demoted'}, {pointer}: {fate.now.text[:200]!r}"


def _unchanged(fate: Fate) -> bool:
    before, now = ((each.text, each.file, each.demoted) if each else None for each in (fate.before, fate.now))
    return before == now


def _asked(event: Event) -> set[str]:
    return marks_in(repr(event.step))


def _offers_file(event: Event, file: str) -> bool:
    if isinstance(event.step, Recall) and event.outcome:
        return any(memory.file == file and not memory.demoted for memory in event.outcome.value)
    return handle(file) in handles_in(offered(event))


def _lines(event: Event) -> set[str]:
    """Without what differs from one turn to the next anyway."""
    return set(re.sub(rf"{MARK.pattern}|\d+", "", offered(event)).splitlines())
