"""Cuts a history down until each step is needed, by delta debugging."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from invariants.engine.patterns import gathered, main_repeat, regular, shortened, up_to_the_fault
from invariants.engine.trials import Test, Trials
from invariants.history import History, unrolled
from invariants.steps import Break, Chat, Crash, Fail, Heal, Look, Mend, Repeat, Script, Step, Together
from invariants.system import options_of


def shrink(steps: History, still_fails: Test) -> History | None:
    """None if the fault does not come again. `still_fails` may raise to end the effort.

    A fault behind thirty like steps needs them all, and trying them one by one is quadratic. So the history is first
    made regular, and what repeats is then written as a repeat, whose count can be bisected.
    """
    found = tuple(unrolled(steps))
    trials = Trials(still_fails, found)
    likely = trials.seems_to_fail
    # What makes each later run cheaper comes first.
    flat = _main(up_to_the_fault(shortened(found, likely), likely), _roughly_counted, likely)
    flat = regular(up_to_the_fault(flat, likely), likely)
    if flat == found and not still_fails(found):
        return None
    flat = _main(_main(flat, _roughly_counted, likely), _thinned, likely)
    while True:
        cut = _cut_down(gathered(up_to_the_fault(flat, likely)), likely)
        steps = gathered(up_to_the_fault(tuple(unrolled(cut)), likely))
        # Only trials that take nothing for granted show that each step is needed.
        if (lesser := next(filter(trials.fails, _one_less(steps)), None)) is None:
            return steps
        flat = tuple(unrolled(lesser))


def _main(flat: History, change: Callable[[Repeat, Test], History], still_fails: Test) -> History:
    """Change the repeat that makes up most of a history, if one does."""
    if not (parts := main_repeat(flat)):
        return flat
    before, repeat, after = parts
    return (*before, *unrolled(change(repeat, lambda middle: still_fails(before + middle + after))), *after)


def _cut_down(steps: History, still_fails: Test) -> History:
    """Repeats are counted down last, so that their spare rounds can make up for the steps that go."""
    steps = _each(_drop_steps(steps, still_fails), _thinned, still_fails)
    return _each(steps, _simplest, still_fails)


def _one_less(steps: History) -> Iterator[History]:
    """Each way to leave out one step, one round of a repeat, or one step from all its rounds."""
    for at, step in reversed(list(enumerate(steps))):
        smaller: list[History] = [()]
        if isinstance(step, Repeat):
            thinner = ((Repeat(step.times, inner),) for inner in _one_less(step.steps))
            smaller = [(Repeat(step.times - 1, step.steps),), *thinner]
        yield from filter(None, (steps[:at] + middle + steps[at + 1 :] for middle in smaller))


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
    thin = Repeat(step.times, _cut_down(step.steps, lambda inner: still_fails((Repeat(step.times, inner),))))
    return next(filter(still_fails, _hoisted(thin)), (thin,))


def _hoisted(repeat: Repeat) -> Iterator[History]:
    """A step whose effect lasts may be needed only once, before the rounds; and what undoes it, only after them."""
    rounds = tuple(step for step in repeat.steps if not isinstance(step, Fail | Script | Break | Mend | Heal))
    if rounds and rounds != repeat.steps:
        before = tuple(step for step in repeat.steps if isinstance(step, Fail | Script | Break))
        after = tuple(step for step in repeat.steps if isinstance(step, Mend | Heal))
        yield (*before, Repeat(repeat.times, rounds), *after)


def _simplest(step: Step, still_fails: Test) -> History:
    if isinstance(step, Repeat):
        return _counted(step, still_fails)
    plainer = next((plainer for plainer in _plainer(step) if still_fails((plainer,))), None)
    return (step,) if plainer is None else _simplest(plainer, still_fails)


def _roughly_counted(repeat: Repeat, still_fails: Test) -> History:
    while repeat.times > 4 and still_fails((fewer := replace(repeat, times=repeat.times * 3 // 4),)):
        repeat = fewer
    return (repeat,)


def _counted(repeat: Repeat, still_fails: Test) -> History:
    too_few, enough = 1, repeat.times
    middle = enough * 3 // 4  # after a rough count, that is known to be too few
    while too_few < middle < enough:
        if still_fails((replace(repeat, times=middle),)):
            enough = middle
        else:
            too_few = middle
        middle = (too_few + enough) // 2
    return (replace(repeat, times=enough),)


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
