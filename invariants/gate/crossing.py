"""Moves each aged home to the new build, goes on living there, and tries the migration itself."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.findings import breach
from invariants.engine.story import Moment, tell
from invariants.engine.tally import Key
from invariants.errors import Trouble
from invariants.gate import snapshot, stepping
from invariants.gate.aging import WITHHELD, Aged, go_on, in_parallel, put_back, usable_place, watch
from invariants.gate.differences import COMPARISONS, Twins
from invariants.gate.migration import Migration
from invariants.gate.names import Names, Outline, outline_of, same_threshold
from invariants.gate.selection import Selection
from invariants.gate.settings import gate_settings
from invariants.gate.snapshot import Snapshot
from invariants.history import History
from invariants.spec import Assertion
from invariants.specs._documents import gap, readings
from invariants.steps import Chat, Job, Step, Wait
from invariants.system import System
from invariants.trace import Event, State, Trace
from invariants.world import disk
from invariants.world.life import Life
from invariants.world.tree import is_direct, is_folder, or_trouble, remove
from invariants.world.world import World

_TIMEOUT = re.compile(r"\((?:gate|system)\.timeout\)")
_NEVER_CAUGHT = (
    "the migration makes several changes to the home, but could not be stopped between any two, so no half-done "
    "home was tried. Have it write from its own process group, and run the gate on Linux"
)


@dataclass
class Loss:
    key: Key
    message: str
    life: str
    story: list[Moment]


@dataclass
class Crossed:
    """What the lives found on the new side."""

    losses: list[Loss] = field(default_factory=list)
    assertions: Counter[str] = field(default_factory=Counter)  # by property
    lived: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)  # old document: the new one that holds its text
    problems: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # property or clause: why some of it could not be compared

    def add(self, other: Crossed) -> None:
        self.losses += other.losses
        self.assertions += other.assertions
        self.lived += other.lived
        self.merged |= other.merged
        self.problems += other.problems
        self.doubts = other.doubts | self.doubts


def unsteadiness(key: Key) -> str:
    return (
        f"{key.kind} ({key.clause}) could not be blamed on the move, nor cleared, because the old build itself gives "
        "another result from one run to the next. Have it take chance from {seed} and the time from {now}"
    )


def cross_all(
    config: Config, old: Outline, lives: Sequence[Aged], migration: Migration | None, selection: Selection, jobs: int
) -> tuple[System, Crossed]:
    places: dict[str, list[Aged]] = {}
    for aged in lives:
        places.setdefault(aged.place, []).append(aged)
    first = next((aged.script.name for aged in lives if not aged.trouble), "")
    shares = in_parallel(partial(_cross_share, config, old, migration, selection, first), list(places.values()), jobs)
    crossed = Crossed()
    for _, share in shares:
        crossed.add(share)
    return shares[0][0], crossed


def _cross_share(
    config: Config, old: Outline, migration: Migration | None, selection: Selection, first: str, lives: list[Aged]
) -> tuple[System, Crossed]:
    with World(config, usable_place(lives[0].place)) as world:
        names, crossed = Names.between(old, outline_of(world.system), gate_settings(config).renamed), Crossed()
        due = [aged for aged in lives if not aged.trouble]
        for number, aged in enumerate(due, 1):
            folder = os.fsencode(os.path.basename(aged.place))  # which no program would escape
            if str(world.root) != aged.place and any(folder in entry.data for entry in aged.home):
                crossed.problems.append(
                    f"the homes name their own path, and {aged.place} is in use or out of reach. "
                    "Let the other gate end, or remove that folder"
                )
                continue
            Mover(world, old, names, aged, migration, selection, crossed).cross(thoroughly=aged.script.name == first)
            if due[number:] and any(_TIMEOUT.search(loss.message) for loss in crossed.losses):
                skipped = ", ".join(f'"{later.script.name}"' for later in due[number:])
                crossed.problems.append(
                    f"after a timeout, these scenarios were not run on the new build: {skipped}. "
                    "Mend the hang, or raise that timeout"
                )
                break
            if selection.until_lost and any(loss.key.clause in selection.only for loss in crossed.losses):
                break
        return world.system, crossed


class Mover:
    """Takes one life across, as often as is needed."""

    def __init__(
        self,
        world: World,
        old: Outline,
        names: Names,
        aged: Aged,
        migration: Migration | None,
        selection: Selection,
        crossed: Crossed,
    ) -> None:
        self._world, self._old, self._names, self._aged = world, old, names, aged
        self._migration, self._selection, self._crossed = migration, selection, crossed
        self._steps = self._runnable(aged.steps)
        self._at = len(aged.script.before)  # the position of the move
        events = [replace(e, step=names.step(e.step), state=self._renamed(e.state)) for e in aged.past.events]
        self._past = replace(aged.past, events=events, state=self._renamed(aged.past.state))
        self._left: set[Path] = set()
        self._native = cache(self._live_natively)

    def cross(self, thoroughly: bool) -> None:
        try:
            self._cross(thoroughly)
        except Trouble as trouble:
            cause = self._told(self._world.with_placeholders(str(trouble)))
            self._crossed.problems.append(f'scenario "{self._aged.script.name}" could not be compared: {cause}')

    def _cross(self, thoroughly: bool) -> None:
        life, failure = self._migrated()
        if self._migration:
            self._crossed.assertions["migration.runs"] += 1
        if failure:
            key = Key("migration.runs", "failed", "", "")
            return self._lose(key, f"the migration failed: {failure}", tell(self._steps[: self._at + 1]))
        trace = self._go_on(life)
        if thoroughly and not trace.trouble:
            self._find_merged()
        self._doubt_untaken_steps()
        self._crossed.lived.append(self._aged.script.name)
        lost = set()
        for key, assertion in self._compare(trace):
            self._crossed.assertions[key.clause] += 1
            if not assertion.holds and key not in lost:
                lost.add(key)
                self._lose(key, assertion.message, self._story(trace, assertion))
        self._watch(trace)
        if self._migration and (thoroughly or self._aged.private):
            self._try_twice(self._migration, lost)
        if self._migration and thoroughly and not self._aged.private:
            self._try_kills(self._migration, lost)
        return None

    def _watch(self, trace: Trace) -> None:
        tally = watch(trace, self._aged, self._steps)
        for found in tally.violations.values():
            if len(found.steps) > self._at and (broken := breach(trace, found.key)):
                self._lose(found.key, found.message, self._story(trace, broken))
        for clause, counts in tally.clauses.items():
            if counts.troubled and not trace.unseen:  # which is told once, as a problem
                self._doubt(clause, f"it could not be judged across the move, in {counts.trouble}")

    def _doubt_untaken_steps(self) -> None:
        for step in self._aged.script.after:
            if not isinstance(step, Job) and (why := self._obstacle(step)):  # a job is for continuity.jobs
                cause = f'the new build cannot take a step of "{self._aged.script.name}", because {why}. Offer that'
                self._doubt("continuity.serves", cause)

    def _try_twice(self, migration: Migration, lost: set[Key]) -> None:
        """A second run may refuse, so long as the home is none the worse."""
        if self._selection.has_property("migration.repeatable"):
            life, _ = self._migrated()
            self._require_same(
                "migration.repeatable", "run the migration twice", life, migration.run(self._world), lost
            )

    def _try_kills(self, migration: Migration, lost: set[Key]) -> None:
        wanted = {name for name in ("migration.resumes", "migration.half-done") if self._selection.has_property(name)}
        if not wanted:
            return
        homes = self._half_done(migration)
        for name in wanted if homes is None else ():
            if name == "migration.resumes" or self._has_identity:
                self._doubt(name, _NEVER_CAUGHT)
        for number, home in enumerate(homes or (), 1):
            killed = f"kill the migration after change {number} to the home"
            if "migration.half-done" in wanted and not self._whole_or_refused(home, killed, lost):
                wanted.remove("migration.half-done")
            if "migration.resumes" in wanted:
                life, failure = self._migrated(home)
                if not self._require_same("migration.resumes", f"{killed}, and run it again", life, failure, lost):
                    wanted.remove("migration.resumes")

    def _half_done(self, migration: Migration) -> list[Snapshot] | None:
        """None if there must be such states, and none was found."""
        self._put_back()
        before = snapshot.of_world(self._world.root)
        with or_trouble("the home could not be copied"):
            if homes := stepping.half_done(migration, self._world):
                return homes
        self._put_back()
        migration.run(self._world)
        return [] if snapshot.one_change_apart(before, snapshot.of_world(self._world.root)) else None

    def _require_same(self, name: str, move: str, life: Life, failure: str, lost: set[Key]) -> bool:
        trace = self._go_on(life)
        compared = []
        for key, assertion in self._compare(trace):
            if key not in self._aged.unsteady:
                compared.append((key, assertion))
            elif not assertion.holds:
                self._doubt(name, unsteadiness(key))
        self._crossed.assertions[name] += bool(compared)
        # A named loss says more than a bare refusal.
        for key, assertion in sorted(compared, key=lambda pair: pair[0].clause == "continuity.serves"):
            if not assertion.holds and key not in lost:
                message = assertion.message + f"\nThe second run failed: {failure}" * bool(failure)
                self._lose(replace(key, clause=name), message, self._story(trace, assertion, move))
                return False
        return True

    @property
    def _has_identity(self) -> bool:
        return bool(self._world.config.identity and self._past.state.documents)

    def _whole_or_refused(self, home: Snapshot, move: str, lost: set[Key]) -> bool:
        if not self._has_identity:
            return True
        life = self._put_back(home)
        if not os.path.lexists(self._world.home.path):  # between two renames; a program needs a folder to start in
            self._world.home.path.mkdir()
        self._world.launcher.faulted = True
        trace = self._noticed(go_on(life, self._aged, steps := (Chat("fresh"),)))
        bugs = (event.outcome.bug for event in trace.events[len(self._past.events) :] if event.outcome)
        if failure := trace.trouble or next(filter(None, bugs), ""):
            cause = f"on a half-done home ({move}), the new build neither answered nor refused: {failure}"
            self._doubt("migration.half-done", f"{cause}\nHave it refuse such a home in words")
        else:
            self._crossed.assertions["migration.half-done"] += 1
        gaps = [
            (reading.event, document, lack)
            for reading in readings(trace)
            if reading.event.position > self._at
            for carried in reading.carried
            for document, lack in carried.gaps.items()
        ]
        owed = {
            self._names.file(assertion.subject)
            for assertion in COMPARISONS["continuity.identity"](self._twins(self._aged.twin))
        }.difference(self._names.file(key.subject) for key in lost)
        for event, document, lack in gaps:
            if document in owed:
                message = f"the new build answers from a half-done home, with {document} {lack.kind}"
                broken = Assertion(False, event.index, message, "part of an identity", document, "", lack.line)
                story = self._story(trace, broken, move, (*self._steps[: self._at + 1], *steps))
                self._lose(Key("migration.half-done", broken.kind, document, ""), message, story)
                return False
        return True

    def _put_back(self, home: Snapshot | None = None) -> Life:
        return put_back(self._world, self._aged, home, self._past)

    def _migrated(self, home: Snapshot | None = None) -> tuple[Life, str]:
        life = self._put_back(home)
        surroundings = self._surroundings()
        failure = self._migration.run(self._world) if self._migration else ""
        self._left |= self._surroundings() - surroundings
        return life, failure

    @or_trouble("what lies beside the home could not be read")
    def _surroundings(self) -> set[Path]:
        """A backup may also be left beside the home, or in the temporary folder."""
        world = self._world
        folders = filter(is_folder, (world.root, world.launcher.scratch))
        return {path for folder in folders for path in folder.iterdir()} - {world.home.path, world.launcher.scratch}

    def _go_on(self, life: Life) -> Trace:
        trace = self._noticed(go_on(life, self._aged, self._steps[self._at + 1 :]))
        places, self._left = list(filter(is_direct, self._left)), set()
        looks = [found for event, found in trace.seen("disk") if event.position > self._at]
        try:
            left = disk.marks_beside(self._world.root, places) if looks else {}
        finally:
            with or_trouble("what lies beside the home could not be removed"):
                for place in places:
                    remove(place)
        for found in looks:
            found |= {f"../{file}": marks for file, marks in left.items()}
        return trace

    def _noticed(self, trace: Trace) -> Trace:
        self._crossed.problems += (f"on the new build, {text}" for text in self._aged.unseen_in(trace))
        return trace

    def _compare(self, trace: Trace) -> Iterator[tuple[Key, Assertion]]:
        moved = trace.events[len(self._past.events) :]
        twins = self._twins(moved)
        if trace.trouble:
            message = f"the new build fails on the old home: {trace.trouble}"
            failed = Assertion(False, len(trace.events) - 1, message, "", "", "", "")
            yield Key("continuity.serves", "failed", "", ""), failed
        for name, comparison in COMPARISONS.items():
            for assertion in comparison(twins) if self._selection.compares(name) else ():
                yield Key(name, assertion.kind, assertion.subject, assertion.path), assertion

    def _twins(self, moved: list[Event]) -> Twins:
        aged, same = self._aged, same_threshold(self._old, outline_of(self._world.system))
        return Twins(self._old, aged.past.state, aged.past.events, aged.twin, moved, self._native, same)

    def _live_natively(self) -> list[Event]:
        snapshot.restore([], self._world.root)
        return [] if self._aged.private else self._noticed(self._world.run(self._steps)).events

    def _find_merged(self) -> None:
        found = disk.read_documents(self._world.home.path, self._world.config.documents)
        for old, versions in self._aged.past.state.documents.items():
            holders = [new for new, data in found.items() if not gap([os.fsdecode(data or b"")], versions[-1:])]
            if holders:
                self._crossed.merged[old] = paired if (paired := self._names.file(old)) in holders else holders[0]

    def _runnable(self, steps: History) -> History:
        """A step that the new build cannot take keeps its place, so that the twins stay side by side."""
        return tuple(Wait() if self._obstacle(step) else self._names.step(step) for step in steps)

    def _obstacle(self, step: Step) -> str | None:
        missing = self._names.missing([step])
        return f"it needs {missing}" if missing else self._world.system.cannot_run([self._names.step(step)])

    def _renamed(self, state: State) -> State:
        names = {document: self._names.file(document) for document in state.documents}
        shared = Counter(names.values())
        documents = {names[old] if shared[names[old]] == 1 else old: text for old, text in state.documents.items()}
        return replace(state, documents=documents, host=self._world.launcher.host)

    def _story(self, trace: Trace, broken: Assertion, move: str = "", steps: History = ()) -> list[Moment]:
        if self._aged.private:
            return []
        told = (*self._aged.script.before, *(steps or self._steps)[self._at :])
        story = tell(told, trace, broken)[: trace.events[broken.event].position + 1]
        if move:
            story[self._at].step = f"{move}; start the new build"
        return story

    def _told(self, text: str) -> str:
        return WITHHELD if self._aged.private else text

    def _doubt(self, name: str, cause: str) -> None:
        self._crossed.doubts.setdefault(name, cause)

    def _lose(self, key: Key, message: str, story: list[Moment]) -> None:
        if self._aged.private:
            parts = (key.kind, key.subject, *_TIMEOUT.findall(message)[:1])
            message = f"{': '.join(filter(None, parts))}; {WITHHELD}"
            story = [Moment("start from a copy of the real home")]
        elif story[self._at].step == "restart":
            story[self._at].step = f"{'run the migration; ' * bool(self._migration)}start the new build"
        if not any(moment.violation for moment in story):
            story[-1].violation = message
        self._crossed.losses.append(Loss(key, message, self._aged.script.name, story))
