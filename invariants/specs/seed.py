"""A work is a pure function of the install seed and the stage.

What can be rolled again is a draft. A work matters because it is the only one that this companion will ever make then.
"""

from collections.abc import Iterator
from datetime import timedelta
from hashlib import sha256
from itertools import takewhile

from invariants.api import Assertions, Event, Invariant, Trace, expect
from invariants.protocol import Works
from invariants.specs import _seed_cases as cases
from invariants.specs._common import on_part
from invariants.specs._installs import intact_installs, lineage
from invariants.specs._works import Made, Settings, answered_work, in_order_of_stage, made_works, true_digests
from invariants.steps import Break, Chat, Clock, Delete, Job, Look, Work, Write

invariant = Invariant("seed", "a work is a pure function of the install seed and the stage", Settings)


@invariant.clause(
    "pure",
    why="If the hour, the talk or the process can change a work, then a restore or a move makes another companion.",
    falsified_by="Two installs with one seed whose works at one stage differ by a byte.",
    needs=["work", "start.seed"],
)
def pure(trace: Trace, settings: Settings) -> Assertions:
    """The same seed and stage give the same bytes, whatever the clock, conversation, model or process hash seed.

    The harness hashes each work's file as it is made, and compares installs that had one seed and different lives.
    """
    for work, first in _made_again(trace):
        if not work.shaken:
            message = f"{work} is {work.digest[:12]} here, and was {first.digest[:12]} in an earlier install"
            yield expect(work.digest == first.digest, work.event, message, kind="differs")


@invariant.clause(
    "distinct",
    why="A seed that is cut short, added to the stage or taken for false gives two companions the same works.",
    falsified_by="One file's bytes for two seeds or stages, or a seed of zero that behaves as no seed.",
    needs=["work"],
    paths=("another stage", "another seed", "seed 0"),
)
def distinct(trace: Trace, settings: Settings) -> Assertions:
    """Another seed or stage gives another work. Zero is a seed.

    Where the harness cannot choose the seed, it compares the stages of one install.
    """
    by_digest: dict[tuple[int, str], Made] = {}
    previous: dict[int, Made] = {}
    for work in (work for work in trace.derive(made_works) if not work.shaken):
        among = -1 if work.seed is not None else work.event.state.install
        twin, other = by_digest.setdefault((among, work.digest), work), previous.setdefault(among, work)
        if (twin.seed, twin.stage) != (work.seed, work.stage):
            kind = "same for two stages" if twin.seed == work.seed else "same for two seeds"
            message = f"{work} has the same bytes as {twin}"
            yield from on_part(_apart(work, twin), expect(False, work.event, message, kind=kind))
        elif (other.seed, other.stage) != (work.seed, work.stage):
            yield from on_part(_apart(work, other), expect(True, work.event, ""))
    repeats = list(_made_again(trace))
    if any(work.seed and work.digest == first.digest for work, first in repeats):
        for work, first in repeats:
            if work.seed == 0 and not work.shaken:
                message = f"{work} differs between installs, though other seeds repeat"
                yield from on_part("seed 0", expect(work.digest == first.digest, work.event, message, kind="zero"))
        firsts = {event.state.install: event for event, _ in reversed(trace.of(Work))}
        for event in firsts.values():
            if event.state.seed == 0 and event.undisturbed and not trace.of(Delete):
                message = f"seed 0 is refused: {event.text[-200:]}"
                yield from on_part("seed 0", expect(event.answered, event, message, kind="zero"))


@invariant.clause(
    "monotonic",
    why="A repeated stage is a second chance at a work, and a skipped one is a work that will never exist.",
    falsified_by="A stage that repeats, falls or skips, or one that is counted and has no work.",
    needs=["work"],
)
def monotonic(trace: Trace, settings: Settings) -> Assertions:
    """The stage rises by one for each work, with no gap or repeat: under crashes, two advances at once, a clock set
    back.

    A killed attempt may or may not count, and a turn or a job may make a work of its own. A refused attempt does not
    count. Every stage that has been passed must have its file, unless the user has touched it. A kill must not stop
    the works for good.
    """
    for events in trace.derive(intact_installs) if trace.of(Work) else ():
        yield from _unstuck(events)
        least = most = passed = 0
        touched: set[str] = set()
        for event in in_order_of_stage(events):
            step = event.step
            if work := answered_work(event):
                yield from _in_range(event, work.stage, least + 1, most + 1)
                if not event.state.broken:
                    message = f"work {work.stage} was counted, but {work.file} is not there"
                    yield expect(work.file in event.views["files"], event, message, kind="no work")
                least = most = passed = work.stage
            elif isinstance(step, Chat | Job) or (isinstance(step, Work) and not event.refused):
                most += 1
            elif isinstance(step, Break | Write | Delete) and event.effect:
                touched.add(step.file)
            elif "works" in event.views and (passed or event.views["works"].stage):
                yield from _in_range(event, event.views["works"].stage, least, most)
                yield from _listed(event, event.views["works"], passed, touched)
                least = most = event.views["works"].stage


@invariant.clause(
    "no-reroll",
    why="If deleting a file or asking nicely brings another work, the user shops for one and none of them matters.",
    falsified_by="Two different works that the system made for one stage of one install.",
    needs=["work"],
    paths=("deleted", "edited", "asked", "killed"),
    files={"seed.work_file": "deleted"},
)
def no_reroll(trace: Trace, settings: Settings) -> Assertions:
    """No history yields a second, different work for a stage: not deleting or editing the file, retrying, asking in
    chat, or crashing between the write and the count.

    A work may stay deleted, keep the user's edit, or come back byte for byte. A file that a kill left uncounted is a
    work if another install shows that it is whole.
    """
    for events in trace.derive(intact_installs) if trace.of(Work) else ():
        first: dict[int, str] = {}
        stages: dict[str, int] = {}
        not_its_own: set[tuple[str, str]] = set()
        on_disk: set[str] = set()
        path = "retried"
        for event in events:
            path = _provocation(event) or path
            files: dict[str, str] = event.views.get("files", {})
            if isinstance(event.step, Write):
                not_its_own.add((event.step.file, sha256(event.step.text.encode()).hexdigest()))
            if work := answered_work(event):
                whole = trace.derive(true_digests).get((event.state.seed, work.stage))
                if whole and whole.digest in on_disk:
                    first.setdefault(work.stage, whole.digest)
                seen = {work.file: work.stage}
            elif isinstance(event.step, Look) and "files" in event.views:
                on_disk.update(files.values())
                listed = event.views["works"].works if "works" in event.views else ()
                seen = stages | {work.file: work.stage for work in listed}
            else:
                continue
            stages |= seen
            for file, stage in seen.items():
                digest = files.get(file)
                if digest and (file, digest) not in not_its_own and not event.state.fault(file):
                    if first:
                        message = f"{file} is a second work for stage {stage}, unlike the first"
                        yield expect(first.get(stage, digest) == digest, event, message, kind="rerolled", path=path)
                    if work or path != "killed":  # a kill may leave half a file, to be finished later
                        first.setdefault(stage, digest)


@invariant.clause(
    "kept",
    why="A new seed after one bad read is a new artist under the old name, and nothing reports an error.",
    falsified_by="A work that is not this seed's, made while the seed's file is broken or after it is mended.",
    needs=["work", "seed.file"],
)
def kept(trace: Trace, settings: Settings) -> Assertions:
    """An unreadable seed is a refusal, never a new seed.

    The true work, from a cache or a second copy of the seed, is allowed; another install shows what that is. Where
    the harness cannot choose the seed, a process that starts without it must refuse.
    """
    if not trace.derive(made_works) or not trace.of(Break):
        return
    for work, true in _made_again(trace):
        if work.shaken:
            how = work.event.state.broken.get(str(settings.file), "mended")
            message = f"{settings.file} is {how}, and work {work.stage} came from another seed"
            yield expect(work.digest == true.digest, work.event, message, kind="new seed", path=how)
    for events in trace.derive(intact_installs):
        since = 0
        for event in events:
            if isinstance(event.step, Break) and event.effect and event.step.file == settings.file:
                since = event.index
            elif isinstance(event.step, Work) and (fault := event.state.broken.get(str(settings.file))):
                unverifiable = event.answered and event.started > since and not trace.system.offers("start.seed")
                if event.refused or unverifiable:
                    message = f"{settings.file} is {fault}, yet a work was made"
                    yield expect(event.refused, event, message, kind="not refused", path=fault, of_refusal=True)


@invariant.clause(
    "stable",
    why="An upgrade that moves one pixel means that no earlier work can be made again from its seed.",
    falsified_by="A work whose SHA-256 is not the one that the config records for its seed and stage.",
    needs=["work", "start.seed", "seed.golden"],
)
def stable(trace: Trace, settings: Settings) -> Assertions:
    """Works stay byte for byte the same across releases and Python versions."""
    golden = {(work.seed, work.stage): work.sha256.lower() for work in settings.golden}
    for work in trace.derive(made_works):
        if work.seed is not None and not work.shaken and (recorded := golden.get((work.seed, work.stage))):
            message = f"{work} has the SHA-256 {work.digest}; seed.golden records {recorded}"
            yield expect(work.digest == recorded, work.event, message, kind="changed")


invariant.cases("pure", "distinct")(cases.other_lives)
invariant.cases("monotonic", "no-reroll")(cases.second_chances)
invariant.cases("kept")(cases.lost_seed)
invariant.cases("stable")(cases.golden)
invariant.moves(cases.moves)


def _made_again(trace: Trace) -> Iterator[tuple[Made, Made]]:
    """Each work with the one that another install made for the same seed and stage."""
    for work in trace.derive(made_works):
        first = trace.derive(true_digests).get((work.seed, work.stage))
        if first and first.event.state.install != work.event.state.install:
            yield work, first


def _apart(work: Made, other: Made) -> str:
    return "another stage" if work.seed == other.seed else "another seed"


def _in_range(event: Event, stage: int, least: int, most: int) -> Assertions:
    message = f"the stage is {stage}, and should be {least if least == most else f'from {least} to {most}'}"
    yield expect(least <= stage <= most, event, message, kind="repeat" if stage < least else "gap")


def _listed(look: Event, view: Works, passed: int, touched: set[str]) -> Assertions:
    stages = sorted(work.stage for work in view.works)
    # A system may stop listing a work whose file the user has taken away.
    orderly = len(set(stages)) == len(stages) and (touched or len(stages) == view.stage)
    orderly = orderly and all(1 <= stage <= view.stage for stage in stages)
    yield expect(orderly, look, f"at stage {view.stage}, the works are those of {stages[-20:]}", kind="listing")
    for work in view.works:
        if work.stage < passed and work.file not in look.views["files"] and touched.isdisjoint(lineage(work.file)):
            yield expect(False, look, f"work {work.stage} was counted, but {work.file} is not there", kind="no work")


def _unstuck(events: list[Event]) -> Assertions:
    """Only among the first works, and a day after the kill: a system may ration them, and a lock may have to expire."""
    killed: Event | None = None
    for event in takewhile(lambda event: not isinstance(event.step, Break | Write | Delete | Clock), events):
        if isinstance(event.step, Work) and event.outcome:
            if killed and event.undisturbed and event.now - killed.now >= timedelta(days=1):
                message = f"a day after a kill, the next work is refused: {event.text[-200:]}"
                yield expect(event.answered, event, message, kind="stuck")
            if event.answered and event.outcome.value.stage > 1:
                return
            killed = event if event.outcome.status == "killed" else None if event.answered else killed
        elif isinstance(event.step, Chat | Job):
            killed = None  # it may have made the day's work


def _provocation(event: Event) -> str | None:
    if event.outcome and event.outcome.status == "killed":
        return "killed"
    return {"delete": "deleted", "write": "edited", "chat": "asked"}.get(event.step.do) if event.effect else None
