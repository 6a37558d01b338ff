"""Finds what repeats in a long history, and tries, in a few runs, whether that alone shows the fault."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import pairwise

from invariants.engine.trials import Test
from invariants.history import History, length, unrolled
from invariants.steps import Crash, Look, Repeat, Restart, Step, Together

_LONGEST_PERIOD = 16
_ENDING = 8  # about as many steps as open or close a generated history
_SHARES = (8, 2)
_OFTEN = 4
_FEW_KINDS = 3


def shortened(steps: History, still_fails: Test) -> History:
    """Cut out as much of the middle as a few short runs allow, so that every later run is cheaper."""
    if parts := main_repeat(steps):
        before, main, after = parts
        # A history that ends within its repeat has no round to spare, unless the rounds are beside the point.
        shares = _SHARES if after else _SHARES[:1]
        return _first((before + main.steps * (main.times // share) + after for share in shares), steps, still_fails)
    head, tail = steps[:-_ENDING], steps[-_ENDING:]
    sizes = (kept for share in _SHARES if (kept := len(head) // share) >= _ENDING)
    return _first((head[:kept] + tail for kept in sizes), steps, still_fails)


def regular(steps: History, still_fails: Test) -> History:
    """Each pass guesses at a change to many steps at once. The last step, which shows the fault, stays as it is."""
    repeats = main_repeat(steps) is not None
    on_rounds, on_kinds = (_rounds_alone, _unwatched, _half_rounds), (_in_one_process, _commonest, _without_a_kind)
    for guess in on_rounds if repeats else on_kinds:
        if len(steps) > _ENDING:
            steps = up_to_the_fault(guess(steps, still_fails), still_fails)
    for guess in () if repeats else (_alike, _periodic):
        if len(steps) > _ENDING and len(_often(steps, type)) <= _FEW_KINDS:
            steps = up_to_the_fault(guess(steps, still_fails), still_fails)
    return steps


def up_to_the_fault(steps: History, still_fails: Test) -> History:
    return _first([steps[: still_fails(steps) or None]], steps, still_fails)


def gathered(steps: History) -> History:
    """The same history, with each stretch that comes several times in a row written as a repeat."""
    written: list[Step] = []
    at = 0
    while at < len(steps):
        periods = range(1, min(_LONGEST_PERIOD, len(steps) - at) + 1)
        runs = [(size, times) for size in periods if (times := _times(steps, at, size)) > 2]
        size, times = max(runs, key=lambda run: run[0] * (run[1] - 1), default=(1, 1))
        written.append(Repeat(times, steps[at : at + size]) if runs else steps[at])
        at += size * times
    return tuple(written)


def _times(steps: History, at: int, size: int) -> int:
    times = 1
    while steps[at + times * size : at + (times + 1) * size] == steps[at : at + size]:
        times += 1
    return times


def main_repeat(steps: History) -> tuple[History, Repeat, History] | None:
    """The repeat that makes up most of a history, if one does, with what comes before and after it."""
    written = gathered(steps)
    at, main = max(enumerate(written), key=lambda item: length([item[1]]), default=(0, None))
    if isinstance(main, Repeat) and 2 * length([main]) > len(steps):
        return tuple(unrolled(written[:at])), main, tuple(unrolled(written[at + 1 :]))
    return None


def _rounds_alone(steps: History, still_fails: Test) -> History:
    """What stands around the repeat often only adds to its count, so a few more rounds can take its place."""
    if not (parts := main_repeat(steps)):
        return steps
    before, main, after = parts
    rounds = main.steps * (main.times + min(len(before) // 2 + 1, _ENDING))
    guesses = [rounds + ending for ending in (after[-1:], after[-_ENDING:], after)]
    return _first([*guesses, before + rounds + after[-1:]] if len(before) > _OFTEN else guesses, steps, still_fails)


def _unwatched(steps: History, still_fails: Test) -> History:
    """A look in each round is seldom needed, even where the last one shows the fault."""
    return _first([_without(steps, [Look])] if Look in _often(steps, type) else [], steps, still_fails)


def _half_rounds(steps: History, still_fails: Test) -> History:
    """A round that holds two ways of one move may do with either, twice as often."""
    if not (parts := main_repeat(steps)):
        return steps
    before, main, after = parts
    half = len(main.steps) // 2
    ways = main.steps[:half], main.steps[half:]
    if [*map(type, ways[0])] != [*map(type, ways[1])]:
        return steps
    return _first((before + way * (2 * main.times + 1) + after for way in ways), steps, still_fails)


def _commonest(steps: History, still_fails: Test) -> History:
    kinds = _often(steps, type)
    others = ([kind for kind in map(type, steps) if kind not in kinds[:kept]] for kept in (1, 2))
    return _first((_without(steps, set(rare)) for rare in others), steps, still_fails)


def _without_a_kind(steps: History, still_fails: Test) -> History:
    for kind in reversed(_often(steps, type)):
        steps = _first([_without(steps, [kind])], steps, still_fails)
    return steps


def _in_one_process(steps: History, still_fails: Test) -> History:
    """No act is killed, no two run at once and, if possible, nothing restarts. Starts are most of a run's cost."""
    alone = (*(act for step in steps[:-1] for act in _acts_of(step)), steps[-1])
    return _first([_without(alone, [Restart, Crash]), alone], steps, still_fails)


def _alike(steps: History, still_fails: Test) -> History:
    """Make all the steps of a kind the same, which keeps their number."""
    for kind in _often(steps, type):
        own = {repr(step): step for step in steps if type(step) is kind}
        models = [own[text] for text in _often(steps, repr) if text in own][:2]
        guesses = [(*(model if type(step) is kind else step for step in steps[:-1]), steps[-1]) for model in models]
        steps = _first(guesses, steps, still_fails)
    return steps


def _periodic(steps: History, still_fails: Test) -> History:
    """Cut the history at each use of a common step, and put the commonest piece in place of them all."""
    guesses = []
    for text in _often(steps, repr)[::-1][:2]:
        cuts = [at for at, step in enumerate(steps[:-1]) if repr(step) == text]
        pieces = [steps[start:end] for start, end in pairwise(cuts)]
        counts = Counter(map(repr, pieces))
        piece = max(pieces, key=lambda piece: (counts[repr(piece)], -len(piece)))
        guesses.append(steps[: cuts[0]] + piece * len(pieces) + steps[cuts[-1] :])
    return _first((guess for guess in guesses if len(guess) <= len(steps)), steps, still_fails)


def _first(guesses: Iterable[History], steps: History, still_fails: Test) -> History:
    return next((guess for guess in guesses if guess and guess != steps and still_fails(guess)), steps)


def _often(steps: History, kind_of: Callable[[Step], Hashable]) -> list[Hashable]:
    """The commonest first."""
    return [kind for kind, count in Counter(map(kind_of, steps[:-1])).most_common(_LONGEST_PERIOD) if count >= _OFTEN]


def _without(steps: History, kinds: Collection[object]) -> History:
    return (*(step for step in steps[:-1] if type(step) not in kinds), steps[-1])


def _acts_of(step: Step) -> History:
    if isinstance(step, Together):
        return step.first, step.second
    return (step.during,) if isinstance(step, Crash) and step.during else (step,)
