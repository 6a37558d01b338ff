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
from invariants.gate import snapshot, stepping
from invariants.gate.aging import Aged, go_on, in_parallel, put_back, usable_place, watch
from invariants.gate.differences import COMPARISONS, Twins
from invariants.gate.migration import Migration
from invariants.gate.names import Names, Outline, outline_of
from invariants.gate.selection import Selection
from invariants.gate.settings import gate_settings
from invariants.gate.snapshot import Snapshot
from invariants.history import History
from invariants.spec import Assertion
from invariants.specs._documents import gap, readings
from invariants.steps import Chat, Wait
from invariants.system import System
from invariants.trace import Event, State, Trace
from invariants.world import disk
from invariants.world.home import remove
from invariants.world.life import Life
from invariants.world.world import World

WITHHELD = "the details are withheld, since they come from a real home"
_TIMEOUT = re.compile(r"\((?:gate|system)\.timeout\)")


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

    def add(self, other: Crossed) -> None:
        self.losses += other.losses
        self.assertions += other.assertions
        self.lived += other.lived
        self.merged |= other.merged
        self.problems += other.problems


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
        for aged in (aged for aged in lives if not aged.trouble):
            if str(world.root) != aged.place and any(aged.place.encode() in entry.data for entry in aged.home):
                crossed.problems.append(f"the homes name their own path, and {aged.place} is in use or out of reach")
                continue
            mover = Mover(world, old, names, aged, migration, selection, crossed)
            mover.cross(thoroughly=aged.script.name == first)
            if any(_TIMEOUT.search(loss.message) for loss in crossed.losses):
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
        life, failure = self._migrated()
        if self._migration:
            self._crossed.assertions["migration.runs"] += 1
        if failure:
            key = Key("migration.runs", "failed", "", "")
            return self._lose(key, f"the migration failed: {failure}", tell(self._steps[: self._at + 1]))
        trace = self._go_on(life)
        if thoroughly:
            self._find_merged()
        self._crossed.lived.append(self._aged.script.name)
        lost = set()
        for key, assertion in self._compare(trace):
            self._crossed.assertions[key.clause] += 1
            if not assertion.holds and key not in lost:
                lost.add(key)
                self._lose(key, assertion.message, self._story(trace, assertion))
        for found in watch(trace, self._aged, self._steps):
            if len(found.steps) > self._at and (broken := breach(trace, found.key)):
                self._lose(found.key, found.message, self._story(trace, broken))
        if self._migration and (thoroughly or self._aged.private):
            self._try_twice(self._migration, lost)
        if self._migration and thoroughly and not self._aged.private:
            self._try_kills(self._migration, lost)
        return None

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
        self._put_back()
        for number, home in enumerate(stepping.half_done(migration, self._world), 1):
            killed = f"kill the migration after change {number} to the home"
            if "migration.half-done" in wanted and not self._whole_or_refused(home, killed, lost):
                wanted.remove("migration.half-done")
            if "migration.resumes" in wanted:
                life, failure = self._migrated(home)
                if not self._require_same("migration.resumes", f"{killed}, and run it again", life, failure, lost):
                    wanted.remove("migration.resumes")

    def _require_same(self, name: str, move: str, life: Life, failure: str, lost: set[Key]) -> bool:
        trace = self._go_on(life)
        compared = [pair for pair in self._compare(trace) if pair[0] not in self._aged.unsteady]
        self._crossed.assertions[name] += bool(compared)
        # A named loss says more than a bare refusal.
        for key, assertion in sorted(compared, key=lambda pair: pair[0].clause == "continuity.serves"):
            if not assertion.holds and key not in lost:
                message = assertion.message + f"\nThe second run failed: {failure}" * bool(failure)
                self._lose(replace(key, clause=name), message, self._story(trace, assertion, move))
                return False
        return True

    def _whole_or_refused(self, home: Snapshot, move: str, lost: set[Key]) -> bool:
        if not (self._world.config.identity and self._past.state.documents):
            return True
        life = self._put_back(home)
        self._world.launcher.faulted = True
        trace = go_on(life, self._aged, steps := (Chat("fresh"),))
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

    def _surroundings(self) -> set[Path]:
        """A backup may also be left beside the home, or in the temporary folder."""
        world = self._world
        return {*world.root.iterdir(), *world.launcher.scratch.iterdir()} - {world.home.path}

    def _go_on(self, life: Life) -> Trace:
        trace, root = go_on(life, self._aged, self._steps[self._at + 1 :]), self._world.root
        left = {
            f"../{file}": marks
            for file, marks in (disk.marks_on_disk(root) if self._left else {}).items()
            if not self._left.isdisjoint((root / file, *(root / file).parents))
        }
        for event, found in trace.seen("disk"):
            found |= left if event.position > self._at else {}
        while self._left:
            remove(self._left.pop())
        return trace

    def _compare(self, trace: Trace) -> Iterator[tuple[Key, Assertion]]:
        moved = trace.events[len(self._past.events) :]
        twins = self._twins(moved)
        if trace.trouble:
            message = f"the new build fails on the old home: {trace.trouble}"
            yield Key("continuity.serves", "failed", "", ""), Assertion(False, moved[-1].index, message, "", "", "", "")
        for name, comparison in COMPARISONS.items():
            for assertion in comparison(twins) if self._selection.compares(name) else ():
                yield Key(name, assertion.kind, assertion.subject, assertion.path), assertion

    def _twins(self, moved: list[Event]) -> Twins:
        aged, thresholds = self._aged, {self._old.threshold, outline_of(self._world.system).threshold} - {None}
        return Twins(self._old, aged.past.state, aged.past.events, aged.twin, moved, self._native, len(thresholds) < 2)

    def _live_natively(self) -> list[Event]:
        snapshot.restore([], self._world.root)
        return [] if self._aged.private else self._world.run(self._steps).events

    def _find_merged(self) -> None:
        found = disk.read_documents(self._world.home.path, self._world.config.documents)
        for old, versions in self._aged.past.state.documents.items():
            holders = [new for new, data in found.items() if not gap([os.fsdecode(data or b"")], versions[-1:])]
            if holders:
                self._crossed.merged[old] = paired if (paired := self._names.file(old)) in holders else holders[0]

    def _runnable(self, steps: History) -> History:
        """A step that the new build cannot take keeps its place, so that the twins stay side by side."""
        system, names = self._world.system, self._names
        return tuple(
            Wait() if names.missing([s]) or system.cannot_run([names.step(s)]) else names.step(s) for s in steps
        )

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
