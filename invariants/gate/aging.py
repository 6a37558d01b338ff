"""Lives each life on the old build, keeps its home, and lets its twin go on there."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from invariants.config import Config
from invariants.drivers.child import TIMED_OUT
from invariants.engine.case import Case
from invariants.engine.judge import judge
from invariants.engine.plan import Plan
from invariants.engine.pool import Pool
from invariants.engine.tally import Key, Tally
from invariants.errors import Trouble
from invariants.gate import real_home, snapshot
from invariants.gate.differences import COMPARISONS, Twins
from invariants.gate.lives import Script, lives
from invariants.gate.names import outline_of
from invariants.gate.snapshot import Snapshot
from invariants.history import History
from invariants.steps import Edit, Restart
from invariants.system import System
from invariants.trace import Event, Trace
from invariants.world.copies import Copy
from invariants.world.documents import VERY_LARGE
from invariants.world.life import Life, Past
from invariants.world.world import World

WITHHELD = "the details are withheld, since they come from a real home"

_PLACE_PREFIX = "invariants-life-"
_REFUSED = "it refused: "


class Aged(Struct):
    """One life at the moment of the move, with what the old build would have made of it."""

    script: Script
    place: str  # the world's folder, so that the home has the same path under both builds
    addresses: tuple[str, str]  # of the model servers, which a home may have written down
    home: Snapshot
    past: Past
    twin: list[Event] = []
    broken: list[Key] = []  # what the clauses find in the twin
    unsteady: list[Key] = []  # what differs between two twins, and so says nothing of the move
    trouble: str = ""  # why the old build could not live it
    private: bool = False  # it holds a real home's text
    unseen: list[str] = []  # what the old build did where no clause could look

    @property
    def steps(self) -> History:
        """The restart stands for the move."""
        return (*self.script.before, Restart(), *self.script.after)

    @property
    def rightly_refused(self) -> bool:
        """A system may refuse a very large document, and then has no such home to move."""
        large = any(isinstance(step, Edit) and step.style in VERY_LARGE for step in self.script.before)
        return large and self.trouble.startswith(_REFUSED)

    def unseen_in(self, trace: Trace) -> list[str]:
        if self.private and trace.unseen:
            return [
                f"in the real home, the system did something that no clause could see; {WITHHELD}. Look in its "
                "settings for other servers and for background work, and set system.ignore or system.settle"
            ]
        return sorted(trace.unseen)


def age_all(
    config: Config, real: Copy | None, origin: Path | None, jobs: int, waived: Collection[str] = ()
) -> tuple[System, list[Aged]]:
    shares = in_parallel(partial(_age_share, config, real, origin, waived, jobs), range(jobs), jobs)
    numbered = sorted((pair for _, share in shares for pair in share), key=lambda pair: pair[0])
    return shares[0][0], [aged for _, aged in numbered]


def in_parallel[Task, Result](work: Callable[[Task], Result], tasks: Sequence[Task], jobs: int) -> list[Result]:
    """In the order of the tasks. One whose worker died is done again here, where its error shows."""
    if jobs == 1 or len(tasks) == 1:
        return [work(task) for task in tasks]
    with Pool(min(jobs, len(tasks)), partial(_worker, work, tempfile.gettempdir())) as pool:
        done = {number: result for (number, _), result in pool.run(enumerate(tasks))}
    return [work(task) if (result := done[number]) is None else result for number, task in enumerate(tasks)]


@contextmanager
def _worker[Task, Result](
    work: Callable[[Task], Result], temporary: str
) -> Iterator[Callable[[tuple[int, Task]], Result]]:
    tempfile.tempdir = temporary  # a life's place has to outlast the pool's own folder
    yield lambda numbered: work(numbered[1])


def usable_place(place: str) -> Path | None:
    """A file may name any path, and only a folder of ours among the temporary ones is ever made."""
    temporary = {os.path.realpath(folder) for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm")}
    folder, name = os.path.split(place)
    return Path(place) if folder in temporary and re.fullmatch(_PLACE_PREFIX + "[0-9a-f]+", name) else None


def put_back(world: World, aged: Aged, home: Snapshot | None = None, past: Past | None = None) -> Life:
    """`home` takes the place of the aged one, and `past` is the same past in the new build's names."""
    life = Life(world, world.system)
    addresses = dict(zip(aged.addresses, (world.server.url, world.server.explicit_url), strict=True))
    snapshot.restore(snapshot.reworded(aged.home, addresses) if home is None else home, world.root)
    life.resume(past or aged.past)
    return life


def go_on(life: Life, aged: Aged, steps: History) -> Trace:
    life.play((Restart(), *steps), len(aged.script.before))
    return life.end()


def watch(trace: Trace, aged: Aged, steps: History) -> Tally:
    """What every clause finds in the joined trace. A real home's past is unknown, so no clause can judge it."""
    if aged.private or not trace.system.config.claims:
        return Tally()
    return judge(Case(aged.script.name, steps, ()), trace, Plan(trace.system).clauses)


def _age_share(
    config: Config, real: Copy | None, origin: Path | None, waived: Collection[str], shares: int, share: int
) -> tuple[System, list[tuple[int, Aged]]]:
    place = Path(os.path.realpath(tempfile.gettempdir()), _PLACE_PREFIX + secrets.token_hex(6))
    with World(config, place) as world:
        scripts = list(lives(world.system))
        aged, skipping = [], world.greeting_trouble or ""
        for number, script in list(enumerate(scripts))[share::shares]:
            aged.append((number, life := _with_twins(world, _age(world, script, skipping))))
            if TIMED_OUT in life.trouble and script.name not in waived:
                skipping = skipping or "it was skipped, because an earlier one timed out"
        if real is not None and origin and share == shares - 1:
            script, home, past = real_home.adopt(world, outline_of(world.system), real, origin)
            addresses = (world.server.url, world.server.explicit_url)
            life = Aged(script, str(world.root), addresses, home, past, private=True)
            aged.append((len(scripts), _with_twins(world, life)))
        return world.system, aged


def _age(world: World, script: Script, skipping: str) -> Aged:
    snapshot.restore([], world.root)
    life = Life(world, world.system)
    life.play(() if skipping else script.before)
    addresses = (world.server.url, world.server.explicit_url)
    aged = Aged(script, str(world.root), addresses, [], life.pause(), trouble=skipping or life.trace.trouble or "")
    aged.unseen = aged.unseen_in(life.trace)
    try:
        aged.home = [] if aged.trouble else snapshot.of_world(world.root)
    except Trouble as trouble:
        aged.trouble = world.with_placeholders(str(trouble))
    return aged


def _with_twins(world: World, aged: Aged) -> Aged:
    if aged.trouble:
        return aged
    try:
        first, second = (go_on(put_back(world, aged), aged, aged.script.after) for _ in range(2))
    except Trouble as trouble:
        return replace(aged, trouble=world.with_placeholders(str(trouble)))
    aged = replace(aged, unseen=sorted({*aged.unseen, *aged.unseen_in(first), *aged.unseen_in(second)}))
    twin, again = (trace.events[len(aged.past.events) :] for trace in (first, second))
    if why := first.trouble or second.trouble or _unanswered(twin):
        return replace(aged, trouble=why)
    outline = outline_of(world.system)
    unsteady = {
        Key(name, assertion.kind, assertion.subject, assertion.path)
        for one, other in ((twin, again), (again, twin))
        for name, comparison in COMPARISONS.items()
        for assertion in comparison(Twins(outline, aged.past.state, aged.past.events, one, other))
        if not assertion.holds
    }
    broken = {found.key for trace in (first, second) for found in watch(trace, aged, aged.steps).violations.values()}
    return replace(aged, twin=twin, broken=sorted(broken), unsteady=sorted(unsteady))


def _unanswered(twin: list[Event]) -> str:
    if any(event.answered and event.prompts for event in twin):
        return ""
    refusal = next((event.outcome for event in twin if event.outcome and event.refused), None)
    if refusal is None:
        return "it called no model"
    return f"it ended in a programming error: {refusal.bug}" if refusal.bug else _REFUSED + refusal.text[-300:]
