from itertools import count, islice

import pytest

from invariants.engine.shapes import Composer, Outline
from invariants.history import acts, unrolled
from invariants.spec import Move
from invariants.steps import Chat, Job, Look, Restart

RARE = [Job(name) for name in "abcdefgh"]
MOVES = [
    Move("open", Chat("first"), place="first"),
    Move("chat", Chat(), place="always"),
    Move("restart", Restart()),
    *(Move(job.name, job) for job in RARE),
    Move("look", Look(("disk",)), place="last"),
]


def histories(longest, seed=0):
    composer = Composer({"toy": MOVES, "other": [Move("guest", Job("guest"))]}, "toy", longest, seed)
    return (composer.compose(Outline(number, guests=1, stretches=12)) for number in count())


@pytest.mark.parametrize("seed", range(3))
def test_every_move_is_repeated_forty_times_within_the_effort_and_a_hundred_soon_after(seed):
    def most(step, some):
        return max(list(unrolled(steps)).count(step) for steps in some)

    early, spent = [], 0
    for steps in histories(160, seed):
        early.append(steps)
        if (spent := spent + acts(steps)) >= 2000:
            break
    later = list(islice(histories(160, seed), 40))
    assert all(most(step, early) >= 40 and most(step, later) >= 100 for step in (Chat(), Restart(), *RARE))


@pytest.mark.parametrize("longest", [12, 20, 50, 100, 160])
def test_a_history_opens_closes_and_keeps_to_its_room(longest):
    for steps in islice(histories(longest), 30):
        assert (steps[0], steps[-1]) == (Chat("first"), Look(("disk",)))
        assert acts(steps) <= longest


def test_the_seed_decides_the_histories():
    first, again, other = (list(islice(histories(100, seed), 8)) for seed in (0, 0, 1))
    assert first == again != other
