from hypothesis import given
from hypothesis import strategies as st

from invariants.engine.shrink import shrink
from invariants.history import unrolled
from invariants.steps import Chat, Crash, Job, Look, Repeat, Together, Wait

NOISE = st.lists(st.sampled_from([Chat(), Wait(days=1), Repeat(5, (Chat(), Wait(days=1)))]), max_size=6)


@given(st.lists(NOISE, min_size=5, max_size=5))
def test_four_ordered_steps_are_dug_out_of_any_noise(noise):
    needed = tuple(Job(name) for name in "abcd")
    history = (*(step for pair in zip(noise, needed, strict=False) for step in (*pair[0], pair[1])), *noise[-1])
    assert shrink(history, lambda steps: tuple(s for s in unrolled(steps) if isinstance(s, Job)) == needed) == needed


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(3, 30))
def test_repeats_come_down_to_the_threshold(counts, threshold):
    history = (*(Repeat(count, (Wait(days=1), Chat())) for count in counts), Repeat(threshold, (Chat(),)))
    shrunk = shrink(history, lambda steps: list(unrolled(steps)).count(Chat()) >= threshold)
    assert shrunk == (Repeat(threshold, (Chat(),)),)


def test_steps_lose_what_they_do_not_need():
    history = (
        Crash(Chat(message="x" * 500, stream=True, model="m")),
        Together(Job("a"), Job("b")),
        Look(("days", "turns", "disk")),
    )

    def fails(steps):
        text = repr(steps)
        return all(word in text for word in ("model='m'", "name='b'", "days", "disk"))

    assert shrink(history, fails) == (Chat(model="m"), Job("b"), Look(("days", "disk")))
