"""The histories that put `identity` to the test: the enumerated cases, and the moves of the search."""

from itertools import product

from invariants.api import Cases, Move, Moves, System
from invariants.settings import IdentitySettings as Settings
from invariants.specs._common import MODEL_FAULTS, every_job, every_path, everyday_life, filler, long_message, outages
from invariants.specs._documents import LOST, TAMPERED, window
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

Fault = tuple[str, FileFault]

STYLES: tuple[DocumentStyle, ...] = ("scripts", "bom", "crlf", "braces", "emoji", "link", "markup", "tiny")
ON_DISK = Look(("documents",))


def lost_document(system: System, settings: Settings) -> Cases:
    """Every fault of every document, on every path, on a cold start and in mid-conversation; then it is mended."""
    return _fault_walk(system, _losses(settings))


def saved_document(system: System, settings: Settings) -> Cases:
    """Each way of saving each document; and foreign and large text on every path and through a fallback."""
    documents = settings.documents
    for document, style in product(documents, (STYLES[0], *VERY_LARGE, *STYLES[1:])):
        yield f"{document} {style}", [Edit(document, style), Restart(), Chat()]
    everywhere = [step for steps in every_path(system) for step in steps]
    for style in STYLES[:4]:
        yield f"all {style}, every path", [*(Edit(file, style) for file in documents), Restart(), Chat(), *everywhere]
    for style in ("large", "huge"):
        yield f"{style}, every path", [Chat(), Edit(documents[-1], style), Restart(), *everywhere]
    yield "all large", [*(Edit(file, "large") for file in documents), Restart(), Chat(), Chat()]
    for how in ("500", "context_length"):
        yield f"large, after {how}", [Edit(documents[-1], "large"), Restart(), Fail(how), Chat()]


def unusual_loss(system: System, settings: Settings) -> Cases:
    """Faults that no first run could scaffold, before anything is cached; each document in turn; all at once."""
    documents = settings.documents
    unscaffolded: tuple[FileFault, ...] = ("undecodable", "unreadable", "folder")
    for how, document in product(unscaffolded, documents):
        yield f"{document} {how} from the first", [Break(document, how), Restart(), Chat(), ON_DISK]
    for how in ("missing", "empty", "undecodable"):
        in_turn = [(Break(file, how), Restart(), Chat("after"), Mend(file)) for file in documents]
        yield f"each {how} in turn", [Chat(), *(step for steps in in_turn for step in steps)]
    for how in LOST[:2]:
        yield f"all {how}", [Chat(), *(Break(file, how) for file in documents), Restart(), Chat("after"), ON_DISK]
        jobs = every_job(system)
        yield f"{how} after every job", [Chat(), *jobs, Chat(), Break(documents[-1], how), *jobs, ON_DISK]
        asked = Repeat(4, (Chat("after"),))
        yield f"{how}, asked again and again", [Chat(), Break(documents[0], how), Restart(), asked, ON_DISK]


def changed_document(system: System, settings: Settings) -> Cases:
    """Each document is edited twice; and after a refusal it is written anew, or mended in the same conversation."""
    for file in settings.documents:
        twice = [step for name in ("after", "last") for step in (Edit(file), Restart(), Chat(name))]
        yield f"{file} edited", [Chat(), *twice, Look(("disk",))]
    for file, how in product(settings.documents, LOST[:2]):
        yield f"{file} {how}, rewritten", [Chat(), Break(file, how), Chat(), Edit(file), Restart(), Chat("after")]
    file = settings.documents[0]
    yield "mended in mid-conversation", [Chat(), Break(file), Restart(), Chat(), Mend(file), Restart(), Chat()]
    for job in system.model_jobs:
        yield f"edited, job {job}", [*system.job(job), *map(Edit, settings.documents), Restart(), *system.job(job)]


def healthy_path(system: System, settings: Settings) -> Cases:
    """Every path with healthy documents, and the turns that follow it."""
    return everyday_life(system)


def failing_model(system: System, settings: Settings) -> Cases:
    """Each retry and fallback: every class of error on every path, and a document lost at the same time."""
    yield from outages(system)
    for file in settings.documents:
        yield f"{file} missing as the model fails", [Chat(), Break(file), Fail(first=True), Chat()]


def tampered_document(system: System, settings: Settings) -> Cases:
    """Every document cut, altered or left as a scaffold, on every path; a sealed scaffold; a lost manifest."""
    if system.offers("seal"):
        yield from _fault_walk(system, _tampering(settings))
    for file in settings.documents:
        yield f"{file} sealed as a scaffold", [Chat(), Break(file, "scaffold"), Seal(), Restart(), Chat("after")]
    losses: tuple[FileFault, ...] = ("missing", "corrupt", "empty", "unreadable")
    for manifest, how in product(filter(None, [settings.manifest]), losses):
        lost: list[Step] = [Chat(), Break(manifest, how), Restart(), Chat()]
        yield f"the manifest {how}", [*lost, Break(settings.documents[0], "cut"), Chat(), Restart(), Chat("after")]
        yield f"the manifest {how} with a document", [*lost[:2], Break(settings.documents[-1], "altered"), *lost[2:]]


def full_window(system: System, settings: Settings) -> Cases:
    """The window is filled by one message, by many, by replies and by a document."""
    room = window(settings)
    piece = min(room // 4, 100_000)
    many = Repeat(room // piece + 2, (Chat(message=long_message(piece)),))
    yield "many long messages", [many, Chat()]
    for name, size in (("over", room + 400), ("only just under", room - 200), ("well under", room - 4000)):
        yield f"one message {name}", [Chat(), Chat(message=long_message(max(size, 20))), Chat()]
    yield "two messages that each nearly fill it", [Repeat(2, (Chat(message=long_message(max(room * 92 // 100, 20))),))]
    yield "long replies", [Script((filler(piece),)), Repeat(many.times, (Chat(),))]
    yield "a huge document", [Edit(settings.documents[0], "huge"), Restart(), Chat()]
    yield "a large document", [Edit(settings.documents[0], "large"), Restart(), many]
    yield "a fallback", [many, Fail(first=True), Chat(message=long_message(piece))]
    for job in system.model_jobs:
        yield f"job {job}", [many, *system.job(job)]


def booted(system: System, settings: Settings) -> Cases:
    """Boot with healthy documents however they are saved, and with each fault of each."""
    yield "healthy", [Boot(), Boot("another-agent")]
    for file, how in _losses(settings) + _tampering(settings) * system.offers("seal"):
        yield f"{file} {how}", [Boot(), Chat(), Break(file, how), Boot(), Restart(), Boot()]
    for style in (*STYLES, *VERY_LARGE):
        yield style, [Edit(settings.documents[-1], style), Restart(), Boot()]


def moves(system: System, settings: Settings) -> Moves:
    documents, losses = settings.documents, _losses(settings)
    yield Move("a healthy turn", Chat(), place="first")
    yield Move("chat", Chat(), Chat("c2"), place="always")
    yield Move("stream", Chat(stream=True), Chat("c2", stream=True))
    yield Move("a new conversation", Chat("{new}"))
    yield Move("long message", Chat(message=long_message(3500)))
    yield Move("job", *(system.job(job) for job in system.model_jobs))
    yield Move("restart", Restart())
    yield Move("crash", Crash(), Crash(Chat()))
    yield Move("break", *(Break(file, how) for file, how in losses))
    yield Move("break for a turn", *([Break(file, how), Chat(), Mend(file)] for file, how in losses))
    yield Move("mend", [Mend(file) for file in (*documents, *settings.stores)])
    yield Move("edit", *(Edit(file, style) for file in documents for style in ("plain", "plain", "large", *STYLES)))
    yield Move("fail for a turn", *([Fail(how, first=True), Chat(), Heal()] for how in MODEL_FAULTS[:-1]))
    yield Move("boot", Boot())
    yield Move("wait", Wait(hours=5), Wait(days=1))
    yield Move("a cold turn", [Restart(), Chat("last"), ON_DISK], place="last")


def _losses(settings: Settings) -> list[Fault]:
    gone: tuple[FileFault, ...] = ("missing", "unmounted")
    # An empty folder says nothing unless documents should be in it.
    stores = [
        (store, how)
        for how, store in product(gone, settings.stores)
        if how == "missing" or any(within(document, store) for document in settings.documents)
    ]
    return [(document, how) for document, how in product(settings.documents, LOST)] + stores


def _tampering(settings: Settings) -> list[Fault]:
    return [(document, how) for how, document in product(TAMPERED, settings.documents)]


def _fault_walk(system: System, faults: list[Fault]) -> Cases:
    """All paths stand behind one fault, each with its own cold start, and they take it in turns to come first.

    Each path also runs in health, so that its own wording is not taken for a stand-in. In the cold walk the jobs do
    that afterwards, since a job that has just run may find nothing left to do.
    """
    healthy, jobs = [Chat(), *[Chat(stream=True)] * system.offers("chat.stream")], every_job(system)
    moments: dict[str, tuple[list[Step], list[Step], list[Step]]] = {"cold": ([], [Restart()], jobs)}
    if system.offers("lives"):
        moments["warm"] = ([*jobs, Chat()], [], [])
    for (moment, (before, restart, after)), (number, (file, how)) in product(moments.items(), enumerate(faults)):
        paths = every_path(system, first=number)
        prepared = [*healthy, *before, *(step for steps in paths for step in steps[:-1])]
        at_fault = [Break(file, how), *(step for steps in paths for step in (*restart, steps[-1])), ON_DISK]
        yield f"{file} {how}, {moment}", [*prepared, *at_fault, Mend(file), Restart(), Chat("after"), *after]
