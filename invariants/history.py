"""A history is a list of steps, saved as JSON, that holds all that a replay needs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from invariants.errors import UsageError
from invariants.inputs import Table, read_json
from invariants.steps import Act, Crash, Repeat, Step, Together

FORMAT = 1
MAX_STEPS = 1_000_000
MAX_NESTING = 8

History = tuple[Step, ...]


class HistoryFile(Table, frozen=True):
    format: int
    steps: History
    note: str = ""


def load_history(path: Path) -> History:
    steps = read_json(path, HistoryFile, FORMAT).steps
    check_limits(steps, path)
    return steps


def check_limits(steps: History, path: Path) -> None:
    if _nesting(steps) > MAX_NESTING:
        raise UsageError(f"{path}: repeats are nested more than {MAX_NESTING} deep. Flatten them.")
    if length(steps) > MAX_STEPS:
        raise UsageError(f"{path}: more than {MAX_STEPS:,} steps, counting repeats. Split the history.")


def dump_history(steps: History, note: str = "") -> bytes:
    """One step to a line, so that a diff of a committed history reads well."""
    lines = b",\n".join(b"  " + msgspec.json.format(msgspec.json.encode(step), indent=0) for step in steps)
    return b'{"format": %d, "note": %b, "steps": [\n%b\n]}\n' % (FORMAT, msgspec.json.encode(note), lines)


def length(steps: Iterable[Step]) -> int:
    """The number of steps with every repeat written out. An empty repeat counts for its rounds."""
    return sum(step.times * max(1, length(step.steps)) if isinstance(step, Repeat) else 1 for step in steps)


def unrolled(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, Repeat):
            for _ in range(step.times):
                yield from unrolled(step.steps)
        else:
            yield step


def every_step(steps: Iterable[Step]) -> Iterator[Step]:
    """Each step as written, once, with those that stand inside another."""
    for step in steps:
        yield step
        if isinstance(step, Repeat):
            yield from every_step(step.steps)
        elif isinstance(step, Together):
            yield from (step.first, step.second)
        elif isinstance(step, Crash) and step.during:
            yield step.during


def acts(steps: Iterable[Step]) -> int:
    """How often the system is called, which is what a history costs on a slow one."""
    return sum(
        step.times * acts(step.steps) if isinstance(step, Repeat) else isinstance(step, Act | Crash | Together)
        for step in steps
    )


def _nesting(steps: History) -> int:
    return max((1 + _nesting(step.steps) for step in steps if isinstance(step, Repeat)), default=0)
