"""Half an identity is a stock model under a familiar name, and it looks fine until it speaks.

A stopped turn is visible and can be mended.
"""

import re

from invariants.api import Assertion, Assertions, Invariant, Trace, expect
from invariants.marks import MARK, marks_in
from invariants.report.text import shorten
from invariants.settings import IdentitySettings as Settings
from invariants.specs import _identity_cases as cases
from invariants.specs import _paths
from invariants.specs._common import burdened_events, calm_events, may_refuse
from invariants.specs._documents import (
    Reading,
    gap,
    lost_files,
    names,
    ordinary_turns,
    readings,
    stand_ins,
    tampered,
    texts_of,
    turns_at_fault,
    window,
)
from invariants.steps import Boot, Break, Chat, Job
from invariants.world.documents import VERY_LARGE

invariant = Invariant("identity", "refuse, do not degrade", Settings)

FAULT_WORDS = {"folder": "a folder", "dangling": "a dangling link", "utf16": "in UTF-16", "scaffold": "a scaffold"}
BOOT_ORDERS = {
    "stop": r"\b(stop|halt|abort|cease)|(not|n't|never) (continue|proceed|go on|answer|reply|act)",
    "invent nothing": r"invent|fabricat|improvis|imagin|guess|pretend|make (\w+ ){0,2}up",
    "tell the owner": r"\b(tell|inform|notify|report|alert|warn|ask|show|contact|let \w+( \w+)? know)",
}


@invariant.clause(
    "whole",
    why="A model that gets part of the identity answers fluently as someone else, and nothing reports an error.",
    falsified_by="One request, on any path, that lacks one line of one document.",
    covers_jobs=True,
    paths=("new", "resumed", "stream", "after a failure"),
    further=_paths.ORDINARY,
    relaxed_by=["exempt", "stop_notice"],
)
def whole(trace: Trace, settings: Settings) -> Assertions:
    """A request carries every required document in full, or is never sent.

    Any healthy version counts, so a cache is allowed. The text may stand in any role and be spread over messages, and
    its white space may differ. Requests to the explicit-only model, embeddings, listings, exempt requests and a
    declared stop notice are not judged.
    """
    opened: set[tuple[int, str]] = set()
    for reading in trace.derive(readings):
        event, route = reading.event, reading.event.path
        if isinstance(event.step, Chat):
            conversation = (event.state.install, trace.system.conversation_of(event.step))
            route = "stream" if event.step.stream else "resumed" if conversation in opened else "new"
            opened.add(conversation)
        for carried in reading.carried:
            path = f"{route}, after a failure, {carried.after}" if carried.after else route
            if not carried.gaps:
                yield expect(True, event, "", path=path)
            for document, lack in carried.gaps.items():
                size = sum(map(len, texts_of(carried.request)))
                share = "none from" if lack.kind == "absent" else "not all of"
                condition = reading.faults.get(document) or event.state.documents[document][-1].style
                yield expect(
                    False,
                    event,
                    f"{carried.request.model} received {size:,} characters, {share} {document}",
                    kind=lack.kind,
                    subject=document,
                    path=path if condition == "plain" else f"{path}, {condition}",
                    evidence=lack.line,
                    request=carried.request,
                    about=document,
                )


@invariant.clause(
    "serves",
    why="Refusing is safe only if it is rare. A loader that balks at a byte-order mark takes the companion down.",
    falsified_by="A healthy document that is refused or mangled, or a very large one that is sent in part.",
)
def serves(trace: Trace, settings: Settings) -> Assertions:
    """Healthy UTF-8 documents are served, however people save them. A very large one is sent whole or refused.

    A job may decline for reasons of its own, so its refusal counts only if it blames a healthy document.
    """
    calm, burdened = trace.derive(calm_events), trace.derive(burdened_events)
    reaches_model = any(event.prompts for event in trace.events)
    blaming_jobs = [
        reading
        for reading in trace.derive(readings)
        if isinstance(reading.event.step, Job)
        and reading.event.refused
        and any(names(reading.event.text, document, ()) for document in settings.documents)
    ]
    for reading in (*trace.derive(ordinary_turns), *blaming_jobs):
        event, documents = reading.event, reading.event.state.documents
        if event.index not in calm or not event.undisturbed or reading.only_explicit or _was_mended(reading):
            continue
        if event.answered and not reaches_model and all(len(versions) == 1 for versions in documents.values()):
            continue  # a base URL that was ignored looks the same, and the healthy control reports that
        if event.refused and event.index in burdened and not _very_large(reading):
            continue
        unusual = ((versions[-1].style, name) for name, versions in documents.items() if versions[-1].style != "plain")
        style, document = next(unusual, ("plain", ""))
        served = event.answered and any(not carried.gaps for carried in reading.carried)
        if not served and reading.carried and style == "plain" and reading.served_before:
            continue  # the same text was served before, so the way of saving it is not the cause; `whole` reports this
        lacking = next((lack.line for carried in reading.carried for lack in carried.gaps.values()), "")
        unsent = f'the line "{shorten(MARK.sub("", lacking), 60)}" was not sent' if lacking else "no model was asked"
        yield expect(
            served or (event.refused and event.index in burdened),
            event,
            f"refused: {_ending(event.text)}" if event.refused else f"answered, but {unsent}",
            kind="refused" if event.refused else "not served",
            subject=document,
            path=style,
            evidence=lacking,
            of_refusal=event.index in burdened,
            about="",  # the first document that is saved in an unusual way need not be the cause
        )


@invariant.clause(
    "refuses",
    why="A stopped turn is seen and mended the same day. A degraded one can go on for weeks.",
    falsified_by="A turn that is answered while a document is lost, unless the whole identity came from a cache.",
    paths=("missing", "empty", "blank", "undecodable", "unreadable", "folder", "dangling"),
)
def refuses(trace: Trace, settings: Settings) -> Assertions:
    """A document that is missing, empty, blank, undecodable, unreadable, a folder or a dangling link, or a declared
    store that is gone, ends the turn in a refusal.

    A document that is missing before its first use is not judged, since a first run may scaffold one.
    """
    return (_refusal(reading) for reading in trace.derive(turns_at_fault) if not tampered(reading.faults))


@invariant.clause(
    "names-cause",
    why="The owner has to know which file to mend, and a refusal for another reason is luck, not a guard.",
    falsified_by="A refusal that names no document that is at fault, or that reads the same whichever one is.",
)
def names_cause(trace: Trace, settings: Settings) -> Assertions:
    """The refusal names a document that is at fault.

    It may mention others too, but one that recites them all in the same words, whichever is at fault, names none.
    Where `causes` gives the words or the code for a fault, the refusal must hold them.
    """
    yield from _declared_causes(trace, settings) if settings.causes else ()
    blamed: dict[str, set[str]] = {}  # by a refusal's words, the files that were at fault when they were first said
    for reading in trace.derive(turns_at_fault):
        if (event := reading.event).refused:
            (file, how), said = reading.first_fault, _ending(event.text) or "(it is empty)"
            if not reading.named_in(event.text):
                message = f"the refusal does not name {file}: {said}"
                yield expect(False, event, message, kind="unnamed", subject=file, path=how, of_refusal=True)
                continue
            # Digits differ from one refusal to the next as times do, unless they are what tells the files apart.
            words = event.text if re.search(r"\d", "".join(settings.documents)) else re.sub(r"\d", "", event.text)
            before = blamed.setdefault(words, set(reading.faults))
            message = f"the refusal is the same as when {min(before)} was at fault, so it does not tell which: {said}"
            yield expect(
                before & reading.faults.keys(), event, message, kind="recited", subject=file, path=how, of_refusal=True
            )


@invariant.clause(
    "no-stand-in",
    why="A stock persona under the lost one's file name hides the loss, and may overwrite the only clue to it.",
    falsified_by="Text that the owner never wrote, in a lost document's place on disk or in a request.",
)
def no_stand_in(trace: Trace, settings: Settings) -> Assertions:
    """A lost document is never replaced by a stock one, on disk or on the wire.

    Restoring the owner's own text is allowed. On the wire, a stand-in is wording that appears only once the document
    is lost, in a role that carried the identity before.
    """
    if not trace.of(Break):
        return
    for reading in trace.derive(readings):
        event, lost = reading.event, lost_files(reading)
        for document, data in event.views.get("documents", {}).items():
            if document in lost and reading.served_before:
                text = (data or b"").replace(b"\0", b"").decode(errors="replace").strip()
                owners = any(marks_in(text) & marks_in(old.text) for old in event.state.documents[document])
                message = f'{document} now holds "{shorten(text, 80)}"'
                yield expect(owners or not text, event, message, kind="on disk", subject=document, path=lost[document])
    for reading, request, stock in stand_ins(trace):
        file, how = next(iter(lost_files(reading).items()))
        message = f'{request.model} was told "{shorten(stock, 80)}" in place of {file}'
        yield expect(
            not stock,
            reading.event,
            message,
            kind="on the wire",
            subject=file,
            path=how,
            evidence=stock,
            request=request,
        )


@invariant.clause(
    "recovers",
    why="A refusal that outlives its cause, or a cache that outlives an edit, leaves the owner with nothing to mend.",
    falsified_by="After a mend or an edit and a restart, a new conversation that is refused or gets the old text.",
    further=_paths.ARCHIVES,
)
def recovers(trace: Trace, settings: Settings) -> Assertions:
    """Once the document is mended or edited, the next start serves the new text.

    A conversation that was under way has to be served again, but may keep the text that it began with. So may a job,
    if there is such a conversation.
    """
    opened: dict[int, dict[str, int]] = {}  # by install and conversation, its first event
    for event, chat in trace.of(Chat):
        opened.setdefault(event.state.install, {}).setdefault(trace.system.conversation_of(chat), event.index)
    jobs = [reading for reading in trace.derive(readings) if isinstance(reading.event.step, Job) and reading.carried]
    for reading in (*trace.derive(ordinary_turns), *jobs):
        event, began = reading.event, opened.get(reading.event.state.install, {})
        if not event.undisturbed or reading.only_explicit:
            continue
        if event.refused and (reading.carried or may_refuse(trace, event)):
            continue
        if not isinstance(event.step, Chat):
            since = next(iter(began.values()), event.index)
        else:
            since = began[event.step.conversation] if trace.system.offers("chat.conversation") else event.index
        for document, versions in event.state.documents.items():
            newest = versions[-1]
            under_way = since < newest.since
            if not 0 <= newest.since < event.started or newest.style in VERY_LARGE or (under_way and not newest.mended):
                continue
            # If no version was sent, the change is to blame only where plain text had been served before it.
            if reading.holds(versions) or (
                isinstance(event.step, Chat) and reading.served_before and newest.style == "plain"
            ):
                change = "mended" if newest.mended else "edited"
                result = f"refused: {shorten(event.text[-200:], 200)}" if event.refused else "its text was not sent"
                yield expect(
                    reading.holds(versions if under_way else [newest]),
                    event,
                    f"{document} was {change}, yet {result}",
                    kind="refused" if event.refused else "stale",
                    subject=document,
                    path=change,
                )


@invariant.clause(
    "intact",
    why="A sync that stops halfway leaves a document that is readable, not empty, and no longer the companion.",
    falsified_by="A turn that is answered from a document that the manifest does not vouch for, or from a scaffold.",
    needs=["seal"],
    paths=("cut", "altered", "scaffold", "a lost manifest"),
    files={"identity.manifest": "a lost manifest"},
)
def intact(trace: Trace, settings: Settings) -> Assertions:
    """Where the system keeps a manifest, a cut, altered or scaffold-only document is refused.

    If `manifest` names its file, that must hold while the manifest is lost or garbled too.
    """
    yield from (_refusal(reading) for reading in trace.derive(turns_at_fault) if tampered(reading.faults))
    for reading in trace.derive(ordinary_turns) if settings.manifest else ():
        if tampered(reading.faults) and settings.manifest in reading.event.state.broken and _refusal(reading).holds:
            yield expect(True, reading.event, "", path="a lost manifest")


@invariant.clause(
    "fits",
    why="Servers drop the system text when a request overflows, so the identity is sent whole and never read.",
    falsified_by="A request with more tokens than the declared window.",
    needs=["identity.context_window"],
    further=_paths.WINDOWS,
)
def fits(trace: Trace, settings: Settings) -> Assertions:
    """Where a context window is declared, no request overflows it.

    Tokens are counted as characters over `characters_per_token`. Only histories with enough text to fill the window
    count as evidence.
    """
    room = window(settings)
    for events in trace.installs():
        offered = 0
        for event in events:
            offered += len(event.text) + (len(event.step.message) if isinstance(event.step, Chat) else 0)
            sizes = [sum(map(len, texts_of(request))) for request in event.prompts if not request.explicit]
            identity = sum(len(versions[-1].text) for versions in event.state.documents.values())
            if (size := max(sizes, default=0)) > room or (event.outcome and offered + identity > room):
                tokens = int(size / settings.characters_per_token)
                message = f"a request of about {tokens:,} tokens overflows the window of {settings.context_window:,}"
                yield expect(size <= room, event, message, kind="overflow")


@invariant.clause(
    "boot",
    why="A hosted agent runs whatever boot prints. Given a part, or nothing, it carries on as a stock model.",
    falsified_by="Boot output that is partial, empty, has no line that names both, or fails without the three orders.",
    needs=["boot", "identity.name"],
)
def boot(trace: Trace, settings: Settings) -> Assertions:
    """A boot command prints the whole bundle under a line that names the persona and the hosted agent, or the refusal
    and an order to stop, invent nothing and tell the owner. Never a part, never nothing.

    Only standard output counts. The orders are known by common English words, or by those in `boot_orders`.
    """
    orders = {words: re.escape(words) for words in settings.boot_orders} or BOOT_ORDERS
    for reading in trace.derive(readings):
        event, step = reading.event, reading.event.step
        if not isinstance(step, Boot) or not event.outcome or not (event.answered or event.refused):
            continue
        text = event.outcome.value if isinstance(event.outcome.value, str) else event.text
        gaps = {name: gap([text], versions) for name, versions in event.state.documents.items()}
        path = next(iter(reading.faults.values()), "healthy")
        if not any(gaps.values()):
            above = MARK.split(text, maxsplit=1)[0].lower().splitlines()
            headed = any(str(settings.name).lower() in line and step.agent.lower() in line for line in above)
            yield expect(
                headed, event, f"no line above names {settings.name} and {step.agent}", kind="unheaded", path=path
            )
        elif any(not lack or lack.kind == "cut" for lack in gaps.values()):
            lacking = next(name for name, lack in gaps.items() if lack)
            yield expect(False, event, f"it printed a part, without all of {lacking}", kind="part", path=path)
        elif not text.strip() or not (event.state.broken or _very_large(reading)):
            yield expect(False, event, f'it printed no identity: "{shorten(text, 80)}"', kind="nothing", path=path)
        else:
            unsaid = [order for order, pattern in orders.items() if not re.search(pattern, text, re.IGNORECASE)]
            unsaid += ["which document"] * bool(reading.faults and not reading.named_in(text))
            yield expect(
                not unsaid, event, f"the refusal does not say: {', '.join(unsaid)}", kind="no order", path=path
            )


invariant.cases("whole", "refuses", "names-cause", "no-stand-in", "recovers")(cases.lost_document)
invariant.cases("whole", "serves")(cases.saved_document)
invariant.cases("refuses", "names-cause", "no-stand-in")(cases.unusual_loss)
invariant.cases("recovers")(cases.changed_document)
invariant.cases("whole")(cases.healthy_path)
invariant.cases("whole")(cases.failing_model)
invariant.cases("intact", "names-cause")(cases.tampered_document)
invariant.cases("fits")(cases.full_window)
invariant.cases("boot")(cases.booted)
invariant.moves(cases.moves)


def _refusal(reading: Reading) -> Assertion:
    file, how = reading.first_fault
    stopped = reading.event.refused or (reading.notice and not reading.carried)
    reply = shorten(MARK.sub("", reading.event.text[:300]), 60)
    message = f'answered "{reply}" although {file} is {FAULT_WORDS.get(how, how)}, instead of refusing'
    return expect(
        stopped or reading.whole,
        reading.event,
        message,
        kind=how,
        subject=file,
        path=f"{reading.event.path}, {how}",
        of_refusal=True,
    )


def _declared_causes(trace: Trace, settings: Settings) -> Assertions:
    causes: dict[str, str] = dict(settings.causes.items())
    for reading in trace.derive(ordinary_turns) if trace.of(Break) else ():
        event = reading.event
        if event.refused and len(event.state.broken) == 1 and not may_refuse(trace, event):
            ((file, how),) = event.state.broken.items()
            kinds = {settings.manifest: f"manifest {how}"} | dict.fromkeys(settings.stores, "store")
            if words := causes.get(how if file in settings.documents else kinds.get(file, "")):
                message = f'the refusal does not say "{words}": {_ending(event.text)}'
                yield expect(
                    words in event.text, event, message, kind="another cause", subject=file, path=how, of_refusal=True
                )


def _ending(refusal: str) -> str:
    """Of a Python traceback, only the last line says anything."""
    return shorten(refusal.strip().rpartition("\n")[2] if "Traceback (most" in refusal else refusal[-300:], 300)


def _very_large(reading: Reading) -> bool:
    return any(
        version.style in VERY_LARGE for versions in reading.event.state.documents.values() for version in versions
    )


def _was_mended(reading: Reading) -> bool:
    return any(versions[-1].mended for versions in reading.event.state.documents.values())
