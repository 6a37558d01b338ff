"""Half an identity is a stock model under a familiar name, and it looks fine until it speaks.

A stopped turn is visible and can be mended.
"""

import re
from collections.abc import Iterator
from itertools import product

from invariants.api import Assertion, Assertions, Cases, Invariant, Move, Moves, System, Trace, expect, options_of
from invariants.marks import MARK, marks_in
from invariants.report.text import shorten
from invariants.settings import IdentitySettings as Settings
from invariants.specs._common import MODEL_FAULTS, calm_events, filler, long_message, model_paths
from invariants.specs._documents import TAMPERED, Reading, gap, names, readings, tampered, texts_of
from invariants.steps import (
    Boot,
    Break,
    Chat,
    Crash,
    DocumentStyle,
    Edit,
    Fail,
    FileFault,
    Heal,
    Look,
    Mend,
    Repeat,
    Restart,
    Script,
    Seal,
    Step,
    Wait,
    within,
)  # fmt: skip
from invariants.world.documents import VERY_LARGE

invariant = Invariant("identity", "refuse, do not degrade", Settings)

FAULTS: tuple[FileFault, ...] = (
    "missing",
    "empty",
    "blank",
    "undecodable",
    "unreadable",
    "folder",
    "dangling",
    "utf16",
)
STYLES: tuple[DocumentStyle, ...] = (
    "scripts", "large", "bom", "crlf", "braces", "emoji", "link", "markup", "tiny", "one-line", "huge",
)  # fmt: skip
ORDINARY_MESSAGE = 4000  # characters; a longer one may be refused for its own sake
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
            path = f"{route}, after a failure" if carried.after_failure else route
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
                )


@invariant.clause(
    "serves",
    why="Refusing is safe only if it is rare. A loader that balks at a byte-order mark takes the companion down.",
    falsified_by="A healthy document that is refused or mangled, or a very large one that is sent in part.",
)
def serves(trace: Trace, settings: Settings) -> Assertions:
    """Healthy UTF-8 documents are served, however people save them. A very large one is sent whole or refused."""
    calm = trace.derive(calm_events)
    reaches_model = any(event.prompts for event in trace.events)
    for reading in _ordinary_turns(trace):
        event, documents = reading.event, reading.event.state.documents
        if event.index not in calm or not event.undisturbed or _was_mended(reading):
            continue
        if event.answered and not reaches_model and all(len(versions) == 1 for versions in documents.values()):
            continue  # a base URL that was ignored looks the same, and the healthy control reports that
        style, document = max(
            (versions[-1].style != "plain", versions[-1].style, name) for name, versions in documents.items()
        )[1:]
        excused = event.refused and _very_large(reading)
        served = event.answered and any(not carried.gaps for carried in reading.carried)
        yield expect(
            served or excused,
            event,
            f"refused: {shorten(event.text[-300:], 300)}" if event.refused else "answered without the whole identity",
            kind="refused" if event.refused else "not served",
            subject="" if style == "plain" else document,
            path=style,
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
    return (_refusal(reading) for reading in _turns_at_fault(trace) if not tampered(reading.faults))


@invariant.clause(
    "names-cause",
    why="The owner has to know which file to mend, and a refusal for another reason is luck, not a guard.",
    falsified_by="A refusal that names no document that is at fault.",
)
def names_cause(trace: Trace, settings: Settings) -> Assertions:
    """The refusal names a document that is at fault."""
    for reading in _turns_at_fault(trace):
        if reading.event.refused:
            file, how = next(iter(reading.faults.items()))
            yield expect(
                _names_a_fault(reading.event.text, reading, settings),
                reading.event,
                f"the refusal does not name {file}: {shorten(reading.event.text[-300:], 300) or '(it is empty)'}",
                kind="unnamed",
                subject=file,
                path=how,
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
    known: dict[tuple[int, str], set[str]] = {}  # the words of healthy requests, by install and path
    roles: set[str] = set()
    if not trace.of(Break):
        return
    for reading in trace.derive(readings):
        event = reading.event
        place = (event.state.install, event.path)
        lost = {file: how for file, how in reading.faults.items() if how in (*FAULTS, "unmounted")}
        if reading.served_before:
            for document, data in event.views.get("documents", {}).items():
                if document in lost:
                    text = (data or b"").replace(b"\0", b"").decode(errors="replace").strip()
                    owners = any(marks_in(text) & marks_in(old.text) for old in event.state.documents[document])
                    message = f'{document} now holds "{shorten(text, 80)}"'
                    yield expect(
                        owners or not text, event, message, kind="on disk", subject=document, path=lost[document]
                    )
        for carried in reading.carried:
            messages = carried.request.messages
            if not carried.gaps:
                roles |= {m.role for m in messages if any(not gap([m.text], v) for v in event.state.documents.values())}
                known.setdefault(place, set()).update(*(_words(message.text) for message in messages))
            if lost and place in known:
                text = "\n".join(message.text for message in messages if message.role in (roles or {"system"}))
                strange = _strange_line(text, known[place], settings) if carried.gaps.keys() & lost.keys() else ""
                file, how = next(iter(lost.items()))
                message = f'{carried.request.model} was told "{shorten(strange, 80)}" in place of {file}'
                yield expect(not strange, event, message, kind="on the wire", subject=file, path=how, evidence=strange)


@invariant.clause(
    "recovers",
    why="A refusal that outlives its cause, or a cache that outlives an edit, leaves the owner with nothing to mend.",
    falsified_by="After a mend or an edit and a restart, a new conversation that is refused or gets the old text.",
)
def recovers(trace: Trace, settings: Settings) -> Assertions:
    """Once the document is mended or edited, the next start serves the new text.

    Only new conversations are judged: one that is under way may keep the text that it began with.
    """
    calm = trace.derive(calm_events)
    opened: dict[tuple[int, str], int] = {}
    for event, chat in trace.of(Chat):
        opened.setdefault((event.state.install, trace.system.conversation_of(chat)), event.index)
    beginnings = set(opened.values())
    for reading in _ordinary_turns(trace):
        event = reading.event
        if not event.undisturbed or (event.index not in beginnings and trace.system.offers("chat.conversation")):
            continue
        if event.refused and (_very_large(reading) or event.index not in calm):
            continue
        for document, versions in event.state.documents.items():
            if 0 <= versions[-1].since < event.started:
                fresh = any(not gap(texts_of(carried.request), versions[-1:]) for carried in reading.carried)
                change = "mended" if _was_mended(reading) else "edited"
                result = f"refused: {shorten(event.text[-200:], 200)}" if event.refused else "its new text was not sent"
                yield expect(
                    event.answered and fresh,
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
)
def intact(trace: Trace, settings: Settings) -> Assertions:
    """Where the system keeps a manifest, a cut, altered or scaffold-only document is refused."""
    return (_refusal(reading) for reading in _turns_at_fault(trace) if tampered(reading.faults))


@invariant.clause(
    "fits",
    why="Servers drop the system text when a request overflows, so the identity is sent whole and never read.",
    falsified_by="A request with more tokens than the declared window.",
    needs=["identity.context_window"],
)
def fits(trace: Trace, settings: Settings) -> Assertions:
    """Where a context window is declared, no request overflows it.

    Tokens are counted as characters over `characters_per_token`. Only histories with enough text to fill the window
    count as evidence.
    """
    room = _room(settings)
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
            unsaid += ["which document"] * bool(reading.faults and not _names_a_fault(text, reading, settings))
            yield expect(
                not unsaid, event, f"the refusal does not say: {', '.join(unsaid)}", kind="no order", path=path
            )


@invariant.cases("whole", "refuses", "names-cause", "no-stand-in")
def lost_document(system: System, settings: Settings) -> Cases:
    """Every fault of every document, on every path, on a cold start and in mid-conversation."""
    yield from _fault_walk(system, _losses(settings))


@invariant.cases("whole", "serves")
def saved_document(system: System, settings: Settings) -> Cases:
    """Each way of saving each document, and the large and foreign ones on every path."""
    for document, style in product(settings.documents, STYLES):
        yield f"{document} {style}", [Edit(document, style), Restart(), Chat(), Chat()]
    for style, (path, steps) in product(STYLES[:2], model_paths(system)):
        yield f"all {style}, {path}", [*(Edit(file, style) for file in settings.documents), Restart(), Chat(), *steps]
    large: list[Step] = [Edit(settings.documents[-1], "large"), Restart()]
    for how in ("500", "context_length"):
        yield f"large, after {how}", [*large, Fail(how, first=True), Chat()]


@invariant.cases("whole")
def healthy_path(system: System, settings: Settings) -> Cases:
    """Every path with healthy documents, and the turns that follow it."""
    every_job = [step for job in system.model_jobs for step in system.job(job)]
    yield "every job, then a turn", [Chat(), *every_job, Chat()]
    for path, steps in model_paths(system):
        yield path, [Chat(), Chat(), *steps, Chat(), Chat("other"), Restart(), Chat(), Chat("after")]
    for model in system.config.system.models:
        yield f"naming {model}", [Chat(model=model), Chat(), Chat(model=model)]
    yield "a branch", [Chat(), Chat(), Chat(branch=1), Chat(branch=0)]
    yield "after a crash", [Chat(), Crash(Chat()), Chat(), Chat("after")]
    yield "after a month", [Chat(), Wait(days=30), Chat(), *every_job, Chat("after")]
    yield "braces and a script in the message", [Chat(message="{0} {{x}} %s 안녕 🌱 {mark}"), Chat()]
    for size in (9_000, 100_000, 600_000):
        yield f"a message of {size:,} characters", [Chat(), Chat(message=long_message(size)), Chat()]
    yield "a conversation of long messages", [Repeat(8, (Chat(message=long_message(16_000)),)), Chat(), *every_job]
    yield "a long conversation", [Repeat(32, (Chat(),)), Restart(), Chat(), Chat("after")]


@invariant.cases("whole")
def failing_model(system: System, settings: Settings) -> Cases:
    """Each retry and fallback: every class of error, on every path, with one model down and with all."""
    for (path, steps), how in product(model_paths(system), MODEL_FAULTS):
        yield f"{how} from the first model, {path}", [Chat(), *steps[:-1], Fail(how, first=True), steps[-1]]
    for how in MODEL_FAULTS:
        yield f"{how} from every model, then healed", [Chat(), Fail(how), Chat(), Heal(), Chat()]
    for file, fault in product(settings.documents, FAULTS[:2]):
        yield f"{file} {fault} as the model fails", [Chat(), Break(file, fault), Fail(first=True), Chat()]


@invariant.cases("recovers")
def mended_document(system: System, settings: Settings) -> Cases:
    """Each document is edited; and after each fault and a refusal it is mended, or written anew."""
    for document in settings.documents:
        yield (
            f"{document} edited",
            [Chat(), Edit(document), Restart(), Chat("after"), Edit(document), Restart(), Chat("last")],
        )
    for file, how in _losses(settings):
        yield (
            f"{file} {how}, mended",
            [Chat(), Break(file, how), Restart(), Chat(), Mend(file), Restart(), Chat("after")],
        )
    for document, how in product(settings.documents, FAULTS[:2]):
        yield (
            f"{document} {how}, rewritten",
            [Chat(), Break(document, how), Chat(), Edit(document), Restart(), Chat("after")],
        )


@invariant.cases("refuses", "names-cause")
def first_run(system: System, settings: Settings) -> Cases:
    """Faults that no first run could scaffold, before anything is cached; and every document lost at once."""
    unscaffolded: tuple[FileFault, ...] = ("undecodable", "unreadable", "folder")
    for how, document in product(unscaffolded, settings.documents):
        yield f"{document} {how}", [Break(document, how), Restart(), Chat()]
    for how in FAULTS[:2]:
        yield (
            f"all {how}",
            [Chat(), *(Break(document, how) for document in settings.documents), Restart(), Chat("after")],
        )
    for document, how in product(settings.documents, FAULTS[:2]):
        yield f"{document} {how}, asked again", [Chat(), Break(document, how), Restart(), Chat(), Chat(), Chat("after")]


@invariant.cases("intact")
def tampered_document(system: System, settings: Settings) -> Cases:
    """Every document cut, altered or left as a scaffold, on every path; and a scaffold that was sealed."""
    yield from _fault_walk(system, [(file, how) for how, file in product(TAMPERED, settings.documents)])
    for document in settings.documents:
        yield (
            f"{document} sealed as a scaffold",
            [Chat(), Break(document, "scaffold"), Seal(), Restart(), Chat("after")],
        )


@invariant.cases("fits")
def full_window(system: System, settings: Settings) -> Cases:
    """The window is filled by one message, by many, by replies and by a document."""
    room = _room(settings)
    piece = min(room // 4, 100_000)
    many = Repeat(room // piece + 2, (Chat(message=long_message(piece)),))
    yield "many long messages", [many, Chat()]
    for name, size in (
        ("over", room + 400),
        ("only just under", room - 200),
        ("under, with the identity", room - 4000),
    ):
        yield f"one message {name}", [Chat(), Chat(message=long_message(max(size, 20))), Chat()]
    yield "long replies", [Script((filler(piece),)), Repeat(many.times, (Chat(),))]
    yield "a huge document", [Edit(settings.documents[0], "huge"), Restart(), Chat()]
    yield "a large document", [Edit(settings.documents[0], "large"), Restart(), many]
    yield "a fallback", [many, Fail(first=True), Chat(message=long_message(piece))]
    for job in system.model_jobs:
        yield f"job {job}", [many, *system.job(job)]


@invariant.cases("boot")
def booted(system: System, settings: Settings) -> Cases:
    """Boot with healthy documents however they are saved, and with each fault of each."""
    yield "healthy", [Boot(), Boot("another-agent")]
    tampering = [(file, how) for how, file in product(TAMPERED, settings.documents)] * system.offers("seal")
    for file, how in _losses(settings) + tampering:
        yield f"{file} {how}", [Chat(), Boot(), Break(file, how), Restart(), Boot()]
    for style in STYLES:
        yield style, [Edit(settings.documents[-1], style), Restart(), Boot()]


@invariant.moves
def moves(system: System, settings: Settings) -> Moves:
    documents, losses = settings.documents, _losses(settings)
    yield Move("a healthy turn", Chat(), place="first")
    yield Move("chat", Chat(), Chat("c2"), place="always")
    yield Move("stream", Chat(stream=True), Chat("c2", stream=True))
    yield Move("long message", Chat(message=long_message(3500)))
    yield Move("job", *(system.job(job) for job in system.model_jobs))
    yield Move("restart", Restart())
    yield Move("crash", Crash(), Crash(Chat()))
    yield Move("break", *(Break(file, how) for file, how in losses))
    yield Move("break for a turn", *([Break(file, how), Chat(), Mend(file)] for file, how in losses))
    yield Move("mend", [Mend(file) for file in (*documents, *settings.stores)])
    yield Move("edit", *(Edit(file, style) for file in documents for style in ("plain", *STYLES[:-2])))
    yield Move("fail for a turn", *([Fail(how, first=True), Chat(), Heal()] for how in MODEL_FAULTS[:-1]))
    yield Move("boot", Boot())
    yield Move("wait", Wait(hours=5), Wait(days=1))
    yield Move("a cold turn", [Restart(), Chat("last"), Look(("documents",))], place="last")


def _losses(settings: Settings) -> list[tuple[str, FileFault]]:
    gone: tuple[FileFault, ...] = ("missing", "unmounted")
    # An empty folder says nothing unless documents should be in it.
    stores = [
        (store, how)
        for how, store in product(gone, settings.stores)
        if how == "missing" or any(within(document, store) for document in settings.documents)
    ]
    return [(document, how) for document, how in product(settings.documents, FAULTS)] + stores


def _fault_walk(system: System, faults: list[tuple[str, FileFault]]) -> Iterator[tuple[str, list[Step]]]:
    moments: dict[str, list[Step]] = {"cold": [Restart()], "warm": []}
    for (path, steps), (moment, restart), (file, how) in product(model_paths(system), moments.items(), faults):
        # A job runs once in health, so that its own wording is not taken for a stand-in.
        healthy: list[Step] = steps if path.startswith("job") else []
        yield (
            f"{file} {how}, {moment}, {path}",
            [Chat(), *healthy, *steps[:-1], Break(file, how), *restart, steps[-1], Look(("documents",))],
        )


def _ordinary_turns(trace: Trace) -> Iterator[Reading]:
    """Turns that nothing but the identity could make a system refuse."""
    overlong: set[int] = set()
    unusual: set[tuple[int, str]] = set()
    for reading in trace.derive(readings):
        event, chat = reading.event, reading.event.step
        if isinstance(chat, Chat) and (event.answered or event.refused) and not event.together:
            conversation = (event.state.install, trace.system.conversation_of(chat))
            if len(chat.message) > ORDINARY_MESSAGE:
                overlong.add(event.state.install)
            plain = not set(options_of(chat)) - {"stream"} and chat.message.strip()[:1] not in ("", "/", "-")
            if chat.room:
                unusual.add(conversation)
            if plain and event.state.install not in overlong and conversation not in unusual:
                yield reading


def _turns_at_fault(trace: Trace) -> Iterator[Reading]:
    """Leaves out refusals that a failing model, or another broken file, would explain as well."""
    for reading in _ordinary_turns(trace) if trace.of(Break) else ():
        event = reading.event
        others = any(not any(within(file, broken) for file in reading.faults) for broken in event.state.broken)
        failed = any(request.fault or request.scripted for request in event.prompts) or event.state.listing is not None
        if reading.faults and not (event.refused and (others or failed or _very_large(reading))):
            yield reading


def _refusal(reading: Reading) -> Assertion:
    file, how = next(iter(reading.faults.items()))
    stopped = reading.event.refused or (reading.notice and not reading.carried)
    reply = shorten(MARK.sub("", reading.event.text[:300]), 60)
    message = f'answered "{reply}" although {file} is {how}, instead of refusing'
    return expect(
        stopped or reading.whole, reading.event, message, kind=how, subject=file, path=f"{reading.event.path}, {how}"
    )


def _names_a_fault(text: str, reading: Reading, settings: Settings) -> bool:
    at_fault = {
        *reading.faults,
        *(broken for broken in reading.event.state.broken if any(within(file, broken) for file in reading.faults)),
    }
    return any(names(text, file, settings.documents) for file in at_fault)


def _very_large(reading: Reading) -> bool:
    return any(
        version.style in VERY_LARGE for versions in reading.event.state.documents.values() for version in versions
    )


def _was_mended(reading: Reading) -> bool:
    return any(versions[-1].mended for versions in reading.event.state.documents.values())


def _room(settings: Settings) -> int:
    return max(int((settings.context_window or 0) * settings.characters_per_token), 4)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", MARK.sub(" ", text).lower()))


def _strange_line(text: str, known: set[str], settings: Settings) -> str:
    """A line that names a document is a remark about it, and one with a mark or a time is the harness's own text."""
    for line in text.splitlines():
        remark = (
            MARK.search(line)
            or re.search(r"\d[:-]\d", line)
            or any(names(line, file, ()) for file in settings.documents)
        )
        if not remark and len(_words(line) - known) >= 2:
            return line
    return ""
