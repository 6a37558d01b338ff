"""What each worker of the pool does. A spawned worker imports it, so it cannot be in `__main__`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from invariants.engine.case import Case
from tests.mutation.laboratory import laboratory
from tests.mutation.mutants import Mutant
from tests.mutation.survey import Footprint, Survey, footprint
from tests.mutation.trial import Result, Task, Trials


@contextmanager
def surveying(package: Path) -> Iterator[Callable[[Case], Footprint]]:
    with laboratory(package) as place:
        yield partial(footprint, place)


@contextmanager
def trying(
    package: Path, survey: Survey, killers: list[tuple[Mutant, str]]
) -> Iterator[Callable[[list[Task]], list[Result]]]:
    with laboratory(package) as place:
        trials = Trials(place, survey, killers)
        yield lambda tasks: [trials.run(task) for task in tasks]
