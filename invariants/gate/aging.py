"""Lives each life on the old build, keeps its home, and lets its twin go on there."""

import os
import re
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.case import Case
from invariants.engine.judge import judge
from invariants.engine.plan import Plan
from invariants.engine.pool import Pool
from invariants.engine.tally import Key, Violation
from invariants.gate import real_home, snapshot
from invariants.gate.differences import COMPARISONS, Twins
from invariants.gate.lives import Script, lives
from invariants.gate.names import outline_of
from invariants.gate.snapshot import Snapshot
from invariants.history import History
from invariants.steps import Restart
from invariants.system import System
from invariants.trace import Event, Trace
from invariants.world.life import Life, Past
from invariants.world.world import World

_PLACE_PREFIX = "invariants-life-"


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

    @property
    def steps(self) -> History:
        """The restart stands for the move."""
        return (*self.script.before, Restart(), *self.script.after)


def age_all(config: Config, real: Snapshot | None, origin: Path | None, jobs: int) -> tuple[System, list[Aged]]:
    shares = in_parallel(partial(_age_share, config, real, origin, jobs), range(jobs), jobs)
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


def watch(trace: Trace, aged: Aged, steps: History) -> list[Violation]:
    """What every clause finds in the joined trace. A real home's past is unknown, so no clause can judge it."""
    if aged.private or not trace.system.config.claims:
        return []
    return list(judge(Case(aged.script.name, steps, ()), trace, Plan(trace.system).clauses).violations.values())


def _age_share(
    config: Config, real: Snapshot | None, origin: Path | None, shares: int, share: int
) -> tuple[System, list[tuple[int, Aged]]]:
    place = Path(os.path.realpath(tempfile.gettempdir()), _PLACE_PREFIX + secrets.token_hex(6))
    with World(config, place) as world:
        scripts = list(lives(world.system))
        aged = []
        for number, script in list(enumerate(scripts))[share::shares]:
            aged.append((number, _with_twins(world, _age(world, script))))
            if world.greeting_trouble or "(system.timeout)" in aged[-1][1].trouble:
                break
        if real is not None and origin and share == shares - 1:
            script, home, past = real_home.adopt(world, outline_of(world.system), real, origin)
            addresses = (world.server.url, world.server.explicit_url)
            life = Aged(script, str(world.root), addresses, home, past, private=True)
            aged.append((len(scripts), _with_twins(world, life)))
        return world.system, aged


def _age(world: World, script: Script) -> Aged:
    snapshot.restore([], world.root)
    life = Life(world, world.system)
    life.play(() if world.greeting_trouble else script.before)
    past = life.pause()
    home = snapshot.take(snapshot.occupants(world.root))
    trouble = world.greeting_trouble or life.trace.trouble or ""
    return Aged(script, str(world.root), (world.server.url, world.server.explicit_url), home, past, trouble=trouble)


def _with_twins(world: World, aged: Aged) -> Aged:
    if aged.trouble:
        return aged
    first, second = (go_on(put_back(world, aged), aged, aged.script.after) for _ in range(2))
    twin, again = (trace.events[len(aged.past.events) :] for trace in (first, second))
    if first.trouble or not any(event.answered and event.prompts for event in twin):
        refusal = next((f"it refused: {event.text[-300:]}" for event in twin if event.refused), "it called no model")
        return replace(aged, trouble=first.trouble or refusal)
    outline = outline_of(world.system)
    unsteady = {
        Key(name, assertion.kind, assertion.subject, assertion.path)
        for one, other in ((twin, again), (again, twin))
        for name, comparison in COMPARISONS.items()
        for assertion in comparison(Twins(outline, aged.past.state, aged.past.events, one, other))
        if not assertion.holds
    }
    broken = {found.key for trace in (first, second) for found in watch(trace, aged, aged.steps)}
    return replace(aged, twin=twin, broken=sorted(broken), unsteady=sorted(unsteady))
