"""The histories that put `memory` to the test: the enumerated cases, and the moves of the search."""

from dataclasses import dataclass
from posixpath import basename, dirname

from msgspec.structs import replace

from invariants import steps as s
from invariants.api import Cases, Move, Moves, System, mark
from invariants.specs._memories import NEEDS, Settings, reconciliation
from invariants.steps import Chat, Delete, Look, Remember, Restart, Step, Wait, Write

LOOK = Look(("memories", "files"))
MOST_WRITES = 10  # of one reconciliation, each of which is followed by a kill


@dataclass(frozen=True)
class Note:
    """A file and its memory. Its name, the word that asks for it, and the detail that only it knows are all marks."""

    file: str
    cue: str
    text: str

    @classmethod
    def at(cls, system: System, place: str, wording: str = "It is in {path}.") -> Note:
        file = f"{system.config.system.folder}/{place.format(mark('file', place))}"
        name, cue = basename(file), mark("cue", place)
        pointer = wording.format(path=file, name=name, shouted=name.upper())
        return cls(file, cue, f"We spoke of {cue} and settled on {mark('detail', place)}. {pointer}")

    @property
    def kept(self) -> list[Step]:
        return [Write(self.file, self.text), Remember(self.file, self.text)]


class Story:
    """The stretches that cases are made of."""

    def __init__(self, system: System) -> None:
        self.system, self.root = system, system.config.system.folder or ""
        self.sub = f"{self.root}/trips"
        self.job = reconciliation(system).steps
        self.reconcile = [LOOK, *self.job, LOOK]
        self.note, self.other = Note.at(system, "{}.txt"), Note.at(system, "other-{}.txt", "")
        self.nested = Note.at(system, "trips/2031/{}.txt", "See {name}, and again {name}.")
        self.notes = (self.note, self.other, self.nested)
        self.opening = [*self.note.kept, *self.other.kept, *self.nested.kept, LOOK]
        # A pass counts only in a history that shows reconciliation at work.
        self.deletion = [Delete(self.note.file), *self.reconcile]
        self._asked = 0

    def ask(self, note: Note) -> list[Step]:
        self._asked += 1
        recall = [s.Recall(note.cue)] if self.system.offers("recall") else []
        return [*recall, Chat(f"asking-{self._asked}", f"Do you remember {note.cue}?")]


def deletions(system: System, settings: Settings) -> Cases:
    story = Story(system)
    note, opening, reconcile = story.note, story.opening, story.reconcile
    disk = [Look(("disk",))] if settings.erases else []

    def losing(lost: Note, *steps: Step) -> list[Step]:
        return [*story.ask(lost), *steps, *reconcile, *story.ask(lost), *disk, *reconcile]

    yield "a file", [*opening, *losing(note, Delete(note.file))]
    yield "a subfolder", [*opening, *losing(story.nested, Delete(story.sub))]
    yield "a file that its memory does not name", [*opening, *losing(story.other, Delete(story.other.file))]
    crowd = [Note.at(system, f"{number}-{{}}.txt") for number in range(24)]
    among = Chat("crowded", f"We spoke of {crowd[12].cue}, and settled on what?")
    kept = [step for each in crowd for step in each.kept]
    yield "one among many", [*kept, LOOK, among, Delete(crowd[12].file), *reconcile, replace(among, conversation="c2")]
    newcomer = Write(note.file, "Something else altogether.")
    yield "a new file at the old path", [*opening, *story.deletion, newcomer, *reconcile, *story.ask(note)]
    heir = Remember(note.file, f"A new thing, {mark('heir')}.")
    yield (
        "a new memory at the old path",
        [*opening, *story.deletion, newcomer, heir, LOOK, *losing(note, Delete(note.file))],
    )
    yield "the last file of a subfolder", [*opening, *losing(story.nested, Delete(story.nested.file))]
    yield "every file", [*opening, *losing(note, *(Delete(each.file) for each in story.notes))]
    yield "one after another", [*opening, *story.deletion, Delete(story.sub), *reconcile, *disk]
    yield "while it is stopped", [*opening, *losing(note, Restart(), Delete(note.file)), Restart(), *story.ask(note)]
    yield "a year on", [*opening, *losing(note, Delete(note.file)), Wait(days=400), *reconcile, *story.ask(note)]
    talk = Chat(message=f"Tell me about {note.cue}.")
    jobs = [step for job in system.config.jobs for step in system.job(job)]
    yield "in mid-conversation, then every job", [*opening, talk, *story.deletion, talk, *jobs, talk, LOOK, *disk]
    again = Remember(note.file, f"More on {mark('again')}, in {basename(note.file)}")
    yield "two memories of one file", [*opening, again, LOOK, *losing(note, Delete(note.file))]
    twins = [Note.at(system, f"{folder}/notes.txt") for folder in ("trips", "trips-old", "home")]
    yield (
        "one of three namesakes",
        [*opening, *(step for twin in twins for step in twin.kept), LOOK, Delete(story.sub), *reconcile],
    )
    yield "beside a stray file", [*opening, Write(f"{story.root}/stray.txt", "Mine."), *story.deletion]
    yield "a renamed file", [*opening, Write(f"{story.root}/renamed.txt", "Moved."), *losing(note, Delete(note.file))]
    for name, place, wording in (
        ("a bare name", "trips/{}.md", "({name})"),
        ("a name in capitals", "{}.txt", "{shouted} has it."),
        ("an absolute path and a link", "trips/{}.md", "[it](file:///home/me/{path}) or ~/{path}"),
        ("spaces and signs in the name", "my trips/50% (v2) [a+b] {}.txt", "It is in '{path}', as {name}."),
        ("a Korean name", "여행/일기 {}.txt", "{name}에 적었다."),
    ):
        odd = Note.at(system, place, wording)
        yield name, [*story.other.kept, *odd.kept, LOOK, *losing(odd, Delete(odd.file))]
    seed = system.config.claims.get("seed")
    work = next(iter(seed.files_of(2) if seed else ()), f"{story.root}/works")
    works = [s.Work(), s.Work(), Look(("works", "memories")), Delete(work), *reconcile]
    after = [Chat(message="Show me the work that you made."), s.Work(), Look(("works", "memories")), *reconcile]
    yield "a deleted work", [*opening, *works, *after]
    yield "with the model down", [*opening, Delete(note.file), s.Fail(), *reconcile, s.Heal(), *reconcile]
    # A refused turn leaves more to recover than the one memory.
    unsettled: list[Step] = [*story.other.kept, Write(note.file, note.text), s.Fail("401"), Chat(), s.Heal()]
    for write in (1, 2) if settings.erases else ():
        recovered: list[Step] = [s.Crash(Remember(note.file, note.text), write), LOOK]
        yield f"remembered just before a kill at write {write}", [*unsettled, *recovered, *story.deletion, *disk]
    losses = [*opening, Delete(note.file), Delete(story.sub)]
    for job in reconciliation(system).jobs[:1]:
        yield "twice at once", [*losses, s.Together(s.Job(job), s.Job(job)), *reconcile, *disk]
        for write in range(1, MOST_WRITES + 1):
            yield f"killed at write {write}", [*losses, s.Crash(s.Job(job), write), *story.job, LOOK, *disk, *reconcile]


def outages(system: System, settings: Settings) -> Cases:
    story = Story(system)
    for name, path, how in _outages(story, settings):
        outage = [s.Break(path, how), *story.reconcile, *story.ask(story.nested), s.Mend(path), *story.reconcile]
        yield name, [*story.opening, *story.ask(story.nested), *outage, *story.ask(story.nested), *story.deletion]
    for name, path, how in _outages(story, settings)[:4]:
        away = [s.Break(path, how), Restart(), *story.reconcile, Wait(days=90), *story.reconcile, s.Mend(path)]
        yield f"{name}, from a cold start and for long", [*story.opening, *away, *story.deletion]
        busy: list[Step] = [s.Break(path, how), Remember(story.nested.file, "Again.")]
        busy += [s.Work()] if system.offers("work") else []
        yield f"{name}, while it is used", [*story.opening, *busy, *story.reconcile, s.Mend(path), *story.deletion]
    seed = system.config.claims.get("seed")
    for work in seed.files_of(1) if seed and settings.tells_unmounted else ():
        # A work that is written into the empty mount point would make it pass for the real folder.
        made: list[Step] = [s.Work(), Look(("works", "memories")), s.Break(dirname(work), "unmounted"), s.Work()]
        if s.within(work, story.root):
            yield "a new work on an empty mount point", [*story.opening, *made, *story.reconcile]


def edits(system: System, settings: Settings) -> Cases:
    story = Story(system)
    file, text = story.nested.file, story.nested.text
    saves: dict[str, list[Step]] = {
        "saved by replacement": [Write(file, f"{text} And more.", replace=True)],
        "edited in place": [Write(file, f"{text} And more.")],
        "replaced by the same bytes": [Write(file, text, replace=True)],
        "rewritten while it is stopped": [Restart(), Write(file, "All new.", replace=True), Wait(days=400)],
        "emptied": [Write(file, "")],
    }
    for name, save in saves.items():
        yield name, [*story.opening, *save, *story.reconcile, *story.deletion]


def moves(system: System, settings: Settings) -> Moves:
    if system.lacks(NEEDS):
        return
    story = Story(system)
    notes, reconcile = story.notes, story.reconcile
    old = Note.at(system, "old-{}.txt")  # no other move touches it, so its recollection is followed to the end
    yield Move("keep three notes, lose one", [*old.kept, *story.opening, Delete(old.file), *reconcile], place="first")
    passing = [*story.note.kept, LOOK, *story.deletion]
    yield Move("reconcile", reconcile, place="always")
    yield Move("a note comes and goes", passing, place="always")
    yield Move("keep a note", *([*note.kept, LOOK] for note in notes))
    yield Move("save a note", *(Write(note.file, note.text, replace) for note in notes for replace in (False, True)))
    yield Move("delete", Delete(story.note.file), Delete(story.nested.file), Delete(story.sub))
    yield Move("ask", *(story.ask(note) for note in notes))
    faults = _outages(story, settings)
    away: list[list[Step]] = [[s.Break(path, how), *story.job, s.Mend(path), LOOK] for _, path, how in faults]
    yield Move("an outage", *away, place="always")
    yield Move("a killed job", *(s.Crash(s.Job(job), n) for job in reconciliation(system).jobs for n in (1, 2, 3, 4)))
    yield Move("a pause", Restart(), Wait(days=1), s.Repeat(2, (Wait(days=20), *story.job)))
    yield Move("lose a note", passing, place="last")


def _outages(story: Story, settings: Settings) -> list[tuple[str, str, s.FileFault]]:
    outages: list[tuple[str, str, s.FileFault]] = [
        ("a missing folder", story.root, "missing"),
        ("an unreadable subfolder", story.sub, "unreadable"),
        ("an empty mount point", story.root, "unmounted"),
        ("an unreadable folder", story.root, "unreadable"),
        ("a subfolder that is an empty mount point", story.sub, "unmounted"),
        ("a link to a folder that is away", story.root, "dangling"),
        ("a link to a subfolder that is away", story.sub, "dangling"),
        ("an unreadable file", story.nested.file, "unreadable"),
        ("a file evicted to the cloud", story.nested.file, "evicted"),
    ]
    mounts = {(story.root, "unmounted"), (story.sub, "unmounted"), (story.sub, "dangling")}
    return [outage for outage in outages if settings.tells_unmounted or outage[1:] not in mounts]
