"""Reads, for `memory`, what happened to each remembered file, and what became of its memory."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from posixpath import basename, dirname

from invariants.api import Event, System, Trace, marks_in
from invariants.inputs import Table
from invariants.protocol import Memory
from invariants.settings import Text
from invariants.specs._routine import Routine
from invariants.steps import Break, Chat, Delete, FileFault, Mend, Recall, Remember, Script, Work, Write, within

NEEDS = ("remember", "memories", "system.folder", "system.jobs")

_FILE_NAME = re.compile(r"[\w-]+\.\w+")


class Settings(Table, frozen=True):
    job: Text | None = None
    tells_unmounted: bool = True  # it can tell an empty mount point from a folder that the user emptied
    inherits: bool = False  # a new file at the old path may take the memory over
    erases: bool = False  # a destroyed pointer is in no byte under the home


def reconciliation(system: System) -> Routine:
    return Routine.of(system, system.config.claims["memory"].job, "reconcile", "nightly")


def handle(file: str) -> str:
    """What gives a file away in a text: the mark in its name, or else the name."""
    name = basename(file).casefold()
    return min(marks_in(name), default=name)


def handles_in(text: str) -> set[str]:
    text = text.casefold()
    return marks_in(text) | set(_FILE_NAME.findall(text))


@dataclass
class Fate:
    """One memory, from the first look that showed it with its file."""

    file: str
    marks: frozenset[str]  # of its words, apart from the pointer
    before: Memory | None  # at the look before; None once it is deleted
    now: Memory | None = None
    lost: bool = False  # its file was gone at some time, for all that the system could tell
    due: bool = False  # and was so during a reconciliation that could verify it
    reborn: bool = False  # there has been a file at its path since
    offline: bool = False  # out of reach, or not reconciled since it was
    # Since the look before:
    outage: FileFault | None = None
    edited: bool = False
    reconciled: bool = False
    killed: bool = False
    doubled: bool = False

    @property
    def settled(self) -> bool:
        """The look before already showed it demoted or deleted."""
        return self.before is None or self.before.demoted

    @property
    def demoted(self) -> bool:
        return self.now is not None and self.now.demoted

    @property
    def points(self) -> bool:
        now = self.now
        return now is not None and (now.file is not None or handle(self.file) in handles_in(f"{now.id} {now.text}"))

    @property
    def keeps_words(self) -> bool:
        return self.now is not None and bool(self.now.text.strip()) and self.marks <= marks_in(self.now.text)


@dataclass
class Offer:
    """A recall, or the first turn of a conversation, beside the last that asked the same while all was well."""

    event: Event
    earlier: Event
    fate: Fate


@dataclass
class Reading:
    looks: list[tuple[Event, list[Fate]]] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    dead: list[tuple[Event, str, bool]] = field(default_factory=list)  # a destroyed pointer, and whether it shows

    @property
    def fates(self) -> Iterator[tuple[Event, Fate]]:
        return ((event, fate) for event, fates in self.looks for fate in fates)

    @property
    def reconciles(self) -> bool:
        """The system was seen to act on a file that is gone."""
        return any(fate.lost and (fate.now is None or fate.demoted) for _, fate in self.fates)


def offered(event: Event) -> str:
    """All that a recall returned, or that an act sent to a model."""
    if isinstance(event.step, Recall) and event.answered and event.outcome:
        return "\n".join(f"{memory.text} {memory.file or ''}" for memory in event.outcome.value)
    return "\n".join(request.text for request in event.prompts)


def read(trace: Trace) -> Reading:
    reading = Reading()
    if any(memories for _, memories in trace.seen("memories")):
        routine = reconciliation(trace.system)
        ends, completions = routine.ends(trace), routine.completions(trace)
        for events in trace.installs():
            follower = _Follower(trace.system, reading)
            for event in events:
                follower.follow(event)
                if routine.includes(event):
                    follower.job(event, event.index in ends, event.index in completions)
    return reading


def _folders_above(path: str) -> Iterator[str]:
    while path := dirname(path):
        yield path


class _Folder:
    """The user's folder, as the history has left it."""

    def __init__(self, root: str, tells_unmounted: bool) -> None:
        self.root, self.tells_unmounted = root, tells_unmounted
        self.files: set[str] = set()
        self.gone: set[str] = set()
        self.folders: set[str] = set()
        self.removed: set[str] = set()
        self.holds: Counter[str] = Counter()
        self.rootless = False  # the root is not the one that the system first met

    def add(self, file: str) -> None:
        if file not in self.files:
            self.files.add(file)
            self.gone.discard(file)
            self.folders.update(_folders_above(file))
            self.holds.update(_folders_above(file))

    def delete(self, path: str) -> list[str]:
        self.rootless |= within(self.root, path)
        files = [path] if path in self.files else [file for file in self.files if within(file, path)]
        for file in files:
            self.files.remove(file)
            self.gone.add(file)
            self.holds.subtract(_folders_above(file))
        folders = {folder for folder in self.folders if within(folder, path)}
        self.folders -= folders
        self.removed |= folders
        return files

    def verifiably_gone(self, file: str) -> bool:
        place = next((folder for folder in _folders_above(file) if folder in self.folders), "")
        return not self.rootless and (self.holds[place] > 0 or (self.tells_unmounted and place not in self.removed))

    def hides(self, file: str, broken: str, how: FileFault) -> bool:
        """Whether this fault can be told from a deletion."""
        if how == "unmounted" or (how == "dangling" and not within(self.root, broken)):
            return self.tells_unmounted and file != broken
        return how in ("unreadable", "evicted") or within(self.root, broken)


class _Follower:
    """Follows one install."""

    def __init__(self, system: System, reading: Reading) -> None:
        self.system, self.reading = system, reading
        self.settings: Settings = system.config.claims["memory"]
        self.folder = _Folder(system.config.system.folder or "", self.settings.tells_unmounted)
        self.fates: dict[str, list[Fate]] = defaultdict(list)
        self.pending: set[str] = set()  # gone, and not yet reconciled
        self.works: set[str] = set()  # the system may put these back by itself
        self.owners: dict[str, str] = {}  # by handle
        self.spoken: set[str] = set()  # handles that have another source than their own memory
        self.dead: set[str] = set()
        self.told: set[str] = set()  # marks handed to the system since the last look
        self.copies: Counter[frozenset[str]] = Counter()
        self.asked: dict[tuple[str, str], Event] = {}
        self.conversations: set[str] = set()
        self.hidden: dict[str, FileFault] = {}
        self.noticed: set[str] = set()  # hidden during a reconciliation
        self.started = False

    def follow(self, event: Event) -> None:
        step = event.step
        if isinstance(step, Write | Delete | Break | Mend) and event.effect:
            self._change(event, step)
        elif isinstance(step, Work) and event.answered and event.outcome:
            self.works.add(event.outcome.value.file)
            self._appear(event.outcome.value.file)
            self.asked.clear()
        elif isinstance(step, Remember):
            self._remember(step)
        elif isinstance(step, Script):
            self._tell("".join(step.chunks))
        elif isinstance(step, Chat | Recall):
            self._ask(event, step)
        for file in self.works & self.folder.gone & event.views.get("files", {}).keys() if event.views else ():
            self._appear(file)
        if "memories" in event.views:
            self._look(event)
        self._find_dead(event)
        self.started |= bool(event.outcome or event.views)

    def job(self, event: Event, ended: bool, completed: bool) -> None:
        for fate in self._all():
            fate.killed |= event.outcome is not None and event.outcome.status == "killed"
            fate.reconciled |= ended
            fate.offline &= not completed
        if ended:
            self.noticed = set(self.hidden)
        for file in [file for file in self.pending if completed and self.folder.verifiably_gone(file)]:
            self.pending.remove(file)
            for fate in self.fates[file]:
                fate.due = True
            if self.fates[file] and file not in self.works:
                self.dead.add(handle(file))

    def _all(self) -> Iterator[Fate]:
        return (fate for fates in self.fates.values() for fate in fates)

    def _tell(self, text: str, about: str = "") -> None:
        self.told |= marks_in(text)
        self.spoken |= handles_in(text) - {handle(about)}

    def _appear(self, file: str) -> None:
        if self.owners.setdefault(handle(file), file) != file:
            self.spoken.add(handle(file))
        self.folder.add(file)
        self.pending.discard(file)
        self.dead.discard(handle(file))
        for fate in self.fates[file]:
            fate.edited, fate.reborn = True, fate.lost
            fate.due &= file not in self.works

    def _change(self, event: Event, step: Write | Delete | Break | Mend) -> None:
        if isinstance(step, Write):
            self._tell(step.text, step.file)
            self._appear(step.file)
            if marks_in(step.text):
                self._forget(step.file, step.text)
        elif isinstance(step, Delete):
            for file in self.folder.delete(step.file):
                self.pending.add(file)
                for fate in self.fates[file]:
                    fate.lost = True
        elif isinstance(step, Mend):
            self.hidden = {file: how for file, how in self.hidden.items() if not within(file, step.file)}
            self.noticed &= self.hidden.keys()
            for file in self.folder.files:
                if within(file, step.file):
                    self._appear(file)
        else:
            self.folder.rootless |= within(self.folder.root, step.file) and not self.started
            for file in self.folder.files:
                if within(file, step.file) and self.folder.hides(file, step.file, step.how):
                    self.hidden[file] = step.how
            for fate in self._all():
                self._suffer(fate, event)

    def _suffer(self, fate: Fate, event: Event) -> None:
        if how := self.hidden.get(fate.file):
            fate.outage, fate.offline = how, True
        elif how := event.state.fault(fate.file):
            fate.edited = True
            fate.lost |= how in ("missing", "dangling", "folder", "unmounted")
        # A system may take the whole folder offline when it cannot see a part.
        fate.offline |= any(within(broken, self.folder.root) for broken in event.state.broken)

    def _remember(self, step: Remember) -> None:
        self._tell(step.text, step.file)
        self._forget(step.file, step.text)
        self.dead.discard(handle(step.file))
        self.asked.clear()  # it competes for a place in the prompt
        if step.file in self.folder.gone:
            self.pending.add(step.file)
        for fate in self.fates[step.file]:
            fate.edited = True

    def _forget(self, file: str, text: str) -> None:
        """Given the same words again, a system may revive the memory or make a new one. It is followed afresh."""
        marks = marks_in(text)
        self.fates[file] = [fate for fate in self.fates[file] if not (fate.lost and fate.marks <= marks)]

    def _ask(self, event: Event, step: Chat | Recall) -> None:
        words = step.query if isinstance(step, Recall) else step.message
        self._tell(words if isinstance(step, Recall) else f"{words} {step.attachment} {step.addendum}")
        if isinstance(step, Chat):
            conversation = self.system.conversation_of(step)
            fresh = conversation not in self.conversations
            self.conversations.add(conversation)
            if not fresh or step != Chat(step.conversation, words):
                return
        if not event.answered or event.together:
            return
        if earlier := self.asked.get((step.do, words)):
            about = marks_in(words) & marks_in(offered(earlier))
            for fate in self._all():
                if fate.marks & about:
                    seen = copy(fate)
                    seen.outage = self.hidden.get(fate.file) if fate.file in self.noticed else None
                    self.reading.offers.append(Offer(event, earlier, seen))
        elif not (event.state.broken or self.folder.gone) and not any(fate.offline for fate in self._all()):
            self.asked[step.do, words] = event

    def _look(self, event: Event) -> None:
        memories: list[Memory] = event.views["memories"]
        fates = list(self._all())
        unclaimed = _match(fates, memories)
        copies = Counter(frozenset(marks_in(memory.text) - self.owners.keys()) for memory in memories)
        self.reading.looks.append((event, seen := []))
        for fate in fates:
            fate.doubled = bool(fate.marks) and self.told.isdisjoint(fate.marks)
            fate.doubled &= copies[fate.marks] > self.copies[fate.marks]
            seen.append(copy(fate))
            # Without a look at the disk, a work may have been put back unseen.
            seen[-1].due &= fate.file not in self.works or "files" in event.views
            if seen[-1].due and fate.demoted and fate.file in self.folder.gone and fate.file not in self.pending:
                self.dead.add(handle(fate.file))
            if fate.edited and fate.now and not fate.demoted:
                fate.marks = frozenset(marks_in(fate.now.text) - self.owners.keys())
            fate.before, fate.outage = fate.now, self.hidden.get(fate.file)
            fate.edited = fate.reconciled = fate.killed = False
        self.copies, self.told = copies, set()
        for memory in unclaimed:
            if (file := memory.file) and self.owners.get(handle(file)) and not memory.demoted:
                self._adopt(event, file, memory)

    def _adopt(self, event: Event, file: str, memory: Memory) -> None:
        gone = file in self.folder.gone
        if gone or file in self.folder.files:
            self.fates[file].append(fate := Fate(file, frozenset(marks_in(memory.text) - self.owners.keys()), memory))
            fate.lost = gone
            if gone:
                self.pending.add(file)
            self._suffer(fate, event)

    def _find_dead(self, event: Event) -> None:
        if not self.dead:
            return
        if text := offered(event):
            shown = handles_in(text)
        elif self.settings.erases and "disk" in event.views:
            shown = set().union(*event.views["disk"].values())
        else:
            return
        leaked = (shown & self.dead) - self.spoken
        self.reading.dead += [(event, self.owners[name], True) for name in sorted(leaked)] or [(event, "", False)]


def _match(fates: list[Fate], memories: list[Memory]) -> list[Memory]:
    """Set each fate's `now`, and return the memories left over. A system may give a memory a new id as it changes."""
    free = dict(enumerate(memories))
    places: dict[tuple[str, str], list[int]] = defaultdict(list)
    for number, memory in reversed(free.items()):
        for key in (("id", memory.id), ("file", memory.file or ""), *(("mark", m) for m in marks_in(memory.text))):
            places[key].append(number)

    def claim(by: str, value: str) -> Memory | None:
        numbers = places[by, value]
        while numbers and numbers[-1] not in free:
            numbers.pop()
        return free.pop(numbers.pop()) if numbers else None

    holders = {(memory.id, mark) for memory in memories for mark in marks_in(memory.text)}
    for fate in fates:
        same = fate.before and (fate.before.id, min(fate.marks, default="")) in holders
        fate.now = claim("id", fate.before.id) if fate.before and same else None
    for fate in fates:
        fate.now = fate.now or claim("mark", min(fate.marks, default=""))
    for fate in fates:
        if fate.before and not fate.now:
            fate.now = claim("id", fate.before.id) or (None if fate.due else claim("file", fate.file))
    return list(free.values())
