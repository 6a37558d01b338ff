"""Cuts a history down until each step is needed, by delta debugging."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec.structs import replace

from invariants.history import History, unrolled
from invariants.steps import Chat, Crash, Look, Repeat, Step, Together
from invariants.system import options_of

Test = Callable[[History], bool]

_LONGEST_PERIOD = 16
_ENDING = 8  # about as many steps as open or close a generated history


def shrink(steps: History, still_fails: Test) -> History:
    """`still_fails` may raise to end the effort; its caller keeps the last history for which it was true.

    A fault behind thirty like steps needs them all, and trying them one by one is quadratic. So like steps are first
    dropped or simplified together, and what repeats is then written as a repeat, whose count can be bisected.
    """
    flat, before = _wholesale(_trimmed(tuple(unrolled(steps)), still_fails), still_fails), None
    while flat != before:
        before = flat
        steps = _one_by_one(_gathered(flat), still_fails)
        flat = tuple(unrolled(steps))
    return steps


def _trimmed(steps: History, still_fails: Test) -> History:
    """Cut out as much of the middle as a few short runs allow, so that every later run is cheaper."""
    head, tail = steps[:-_ENDING], steps[-_ENDING:]
    for share in (8, 4, 2):
        if (kept := len(head) // share) >= _ENDING:
            for shorter in (head[:kept] + tail, head[:_ENDING] + head[-kept:] + tail):
                if still_fails(shorter):
                    return shorter
    return steps


def _one_by_one(steps: History, still_fails: Test) -> History:
    return _simplify_each(_drop_steps(steps, still_fails), still_fails)


def _wholesale(steps: History, still_fails: Test) -> History:
    """Treat all the steps of one kind alike, and then all that are equal. The last, which shows the fault, stays."""
    kinds: tuple[Callable[[Step], object], ...] = (type, repr)
    for kind_of in kinds:
        for kind, count in Counter(map(kind_of, steps[:-1])).most_common(_LONGEST_PERIOD):
            if count > 2 and still_fails(rest := (*(s for s in steps[:-1] if kind_of(s) != kind), steps[-1])):
                steps = rest
    changes: tuple[Callable[[History], Iterator[Step]], ...] = (
        lambda steps: (Chat() if isinstance(step, Chat) else step for step in steps),
        lambda steps: (Chat(model=step.model) if isinstance(step, Chat) else step for step in steps),
        lambda steps: (step for step, _ in groupby(steps)),
    )
    for change in changes:
        if (changed := tuple(change(steps))) != steps and still_fails(changed):
            steps = changed
    return steps


def _gathered(steps: History) -> History:
    """The same history, with each stretch that comes several times in a row written as a repeat."""
    gathered: list[Step] = []
    at = 0
    while at < len(steps):
        periods = range(1, min(_LONGEST_PERIOD, len(steps) - at) + 1)
        runs = [(size, times) for size in periods if (times := _times(steps, at, size)) > 2]
        size, times = max(runs, key=lambda run: run[0] * (run[1] - 1), default=(1, 1))
        gathered.append(Repeat(times, steps[at : at + size]) if runs else steps[at])
        at += size * times
    return tuple(gathered)


def _times(steps: History, at: int, size: int) -> int:
    times = 1
    while steps[at + times * size : at + (times + 1) * size] == steps[at : at + size]:
        times += 1
    return times


def _drop_steps(steps: History, still_fails: Test) -> History:
    size = max(len(steps) // 2, 1)
    while size:
        end = len(steps)
        while end > 0:
            start = max(end - size, 0)
            if (rest := steps[:start] + steps[end:]) and still_fails(rest):
                steps = rest
            end = start
        size //= 2
    return steps


def _simplify_each(steps: History, still_fails: Test) -> History:
    for at in reversed(range(len(steps))):
        before, step, after = steps[:at], steps[at], steps[at + 1 :]

        def in_place(middle: History, before: History = before, after: History = after) -> bool:
            return still_fails(before + middle + after)

        if isinstance(step, Repeat):
            steps = before + _shrink_repeat(step, in_place) + after
        else:
            steps = before + next(((plainer,) for plainer in _plainer(step) if in_place((plainer,))), (step,)) + after
    return steps


def _shrink_repeat(repeat: Repeat, still_fails: Test) -> History:
    if still_fails(repeat.steps):
        return repeat.steps
    too_few, enough = 1, repeat.times
    if enough > 2:  # often it is as low as it goes already
        too_few, enough = (1, enough - 1) if still_fails((replace(repeat, times=enough - 1),)) else (enough - 1, enough)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if still_fails((replace(repeat, times=middle),)):
            enough = middle
        else:
            too_few = middle
    return (Repeat(enough, _one_by_one(repeat.steps, lambda inner: still_fails((Repeat(enough, inner),)))),)


def _plainer(step: Step) -> Iterator[Step]:
    if isinstance(step, Chat):
        plain = Chat()
        yield from (replace(step, **{option: getattr(plain, option)}) for option in options_of(step))
        if step.conversation != plain.conversation:
            yield replace(step, conversation=plain.conversation)
        if len(step.message) > 200:
            yield replace(step, message=plain.message)
    elif isinstance(step, Crash) and step.during:
        yield from (step.during, Crash())
    elif isinstance(step, Together):
        yield from (step.first, step.second)
    elif isinstance(step, Look) and len(step.views) > 1:
        yield from (Look((view,)) for view in step.views)
        yield from (Look(tuple(view for view in step.views if view != left)) for left in step.views)
