"""Cuts a history down until each step is needed, by delta debugging."""

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec.structs import replace

from invariants.history import History
from invariants.steps import Chat, Crash, Look, Repeat, Step, Together
from invariants.system import options_of

Test = Callable[[History], bool]


def shrink(steps: History, still_fails: Test) -> History:
    """`still_fails` may raise to end the effort; its caller keeps the last history for which it was true."""
    before = None
    while steps != before:
        before = steps
        if (gathered := _gathered(steps)) != steps and still_fails(gathered):
            steps = gathered
        steps = _simplify_each(_drop_steps(steps, still_fails), still_fails)
    return steps


def _gathered(steps: History) -> History:
    """The same history, with each run of one step written as a repeat."""
    gathered: list[Step] = []
    for body, group in groupby(steps, lambda step: step.steps if isinstance(step, Repeat) else (step,)):
        run = list(group)
        times = sum(step.times if isinstance(step, Repeat) else 1 for step in run)
        gathered += [Repeat(times, body)] if times > 2 else run
    return tuple(gathered)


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
    if enough > 2 and not still_fails((replace(repeat, times=enough - 1),)):
        too_few = enough - 1
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if still_fails((replace(repeat, times=middle),)):
            enough = middle
        else:
            too_few = middle
    return (Repeat(enough, shrink(repeat.steps, lambda inner: still_fails((Repeat(enough, inner),)))),)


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
