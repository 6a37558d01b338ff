"""Cuts a history down until each step is needed, by delta debugging."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from invariants.engine.patterns import Test, gathered, regular, shortened, up_to_the_fault
from invariants.history import History, length, unrolled
from invariants.steps import Break, Chat, Crash, Fail, Heal, Look, Mend, Repeat, Script, Step, Together
from invariants.system import options_of


def shrink(steps: History, still_fails: Test) -> History | None:
    """None if the fault does not come again. `still_fails` may raise to end the effort.

    A fault behind thirty like steps needs them all, and trying them one by one is quadratic. So the history is first
    made regular, and what repeats is then written as a repeat, whose count can be bisected.
    """
    if not still_fails(flat := shortened(tuple(unrolled(steps)), still_fails)):
        return None
    steps = gathered(regular(flat, still_fails))
    if any(2 * length([step]) > length(steps) for step in steps):
        steps = _each(steps, _thinned, still_fails)  # first, since that makes each later run cheaper
    flat, before = up_to_the_fault(tuple(unrolled(steps)), still_fails), None
    while flat != before:
        before = flat
        steps = _one_by_one(gathered(flat), still_fails)
        flat = tuple(unrolled(steps))
    return steps


def _one_by_one(steps: History, still_fails: Test) -> History:
    """Repeats are counted down last, so that their spare rounds can make up for the steps that go."""
    steps = _each(_drop_steps(steps, still_fails), _thinned, still_fails)
    return _each(steps, _simplest, still_fails)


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


def _each(steps: History, change: Callable[[Step, Test], History], still_fails: Test) -> History:
    for at in reversed(range(len(steps))):
        before, after = steps[:at], steps[at + 1 :]

        def in_place(middle: History, before: History = before, after: History = after) -> int:
            return still_fails(before + middle + after)

        steps = before + change(steps[at], in_place) + after
    return steps


def _thinned(step: Step, still_fails: Test) -> History:
    if not isinstance(step, Repeat):
        return (step,)
    if still_fails(step.steps):
        return step.steps
    thin = Repeat(step.times, _one_by_one(step.steps, lambda inner: still_fails((Repeat(step.times, inner),))))
    return next(filter(still_fails, _hoisted(thin)), (thin,))


def _hoisted(repeat: Repeat) -> Iterator[History]:
    """A step whose effect lasts may be needed only once, before the rounds; and what undoes it, only after them."""
    rounds = tuple(step for step in repeat.steps if not isinstance(step, Fail | Script | Break | Mend | Heal))
    if rounds and rounds != repeat.steps:
        before = tuple(step for step in repeat.steps if isinstance(step, Fail | Script | Break))
        after = tuple(step for step in repeat.steps if isinstance(step, Mend | Heal))
        yield (*before, Repeat(repeat.times, rounds), *after)


def _simplest(step: Step, still_fails: Test) -> History:
    if not isinstance(step, Repeat):
        return next(((plainer,) for plainer in _plainer(step) if still_fails((plainer,))), (step,))
    too_few, enough = 1, step.times
    if enough > 2:  # often it is as low as it goes already
        too_few, enough = (1, enough - 1) if still_fails((replace(step, times=enough - 1),)) else (enough - 1, enough)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if still_fails((replace(step, times=middle),)):
            enough = middle
        else:
            too_few = middle
    return (replace(step, times=enough),)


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
