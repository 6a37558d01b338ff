from hypothesis import given
from hypothesis import strategies as st

from invariants.engine.shrink import shrink
from invariants.engine.trials import Trials
from invariants.history import unrolled
from invariants.steps import Chat, Crash, Fail, Heal, Job, Look, Repeat, Together, Wait


def showing(fault):
    """A test for `shrink`, from whether a list of steps shows the fault. It counts the steps that it runs."""

    def still_fails(steps):
        flat = list(unrolled(steps))
        still_fails.steps += len(flat)
        return len(flat) if fault(flat) else 0

    still_fails.steps = 0
    return still_fails


NOISE = st.lists(st.sampled_from([Chat(), Wait(days=1), Repeat(5, (Chat(), Wait(days=1)))]), max_size=6)


@given(st.lists(NOISE, min_size=5, max_size=5))
def test_four_ordered_steps_are_dug_out_of_any_noise(noise):
    needed = tuple(Job(name) for name in "abcd")
    history = (*(step for pair in zip(noise, needed, strict=False) for step in (*pair[0], pair[1])), *noise[-1])
    assert shrink(history, showing(lambda steps: tuple(s for s in steps if isinstance(s, Job)) == needed)) == needed


@given(st.lists(st.integers(1, 40), min_size=1, max_size=5), st.integers(3, 30))
def test_repeats_come_down_to_the_threshold(counts, threshold):
    history = (*(Repeat(count, (Wait(days=1), Chat())) for count in counts), Repeat(threshold, (Chat(),)))
    shrunk = shrink(history, showing(lambda steps: steps.count(Chat()) >= threshold))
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

    assert shrink(history, showing(fails)) == (Chat(model="m"), Job("b"), Look(("days", "disk")))


def test_a_fault_that_does_not_come_again_is_not_shrunk():
    assert shrink((Repeat(40, (Chat(), Wait(days=1))),), showing(lambda steps: False)) is None


@given(st.randoms(use_true_random=False))
def test_a_count_of_unlike_steps_costs_a_few_runs_and_not_one_for_each(random):
    kinds = [Chat(), Chat("c2"), Chat(stream=True), Crash(Chat()), Wait(days=1), Job("a")]
    history = [*kinds * 20]
    random.shuffle(history)
    test = showing(lambda steps: sum(isinstance(step, Chat | Crash) for step in steps) >= 70 and Job("end") in steps)
    shrunk = shrink((*history, Job("end")), test)
    assert len(shrunk) <= 3
    assert len(list(unrolled(shrunk))) == 71
    assert test.steps < 40 * len(history)


def test_a_step_whose_effect_lasts_leaves_the_repeat():
    def twelve_failed_turns(steps):
        return Fail() in steps and steps[steps.index(Fail()) :].count(Chat()) >= 12

    shrunk = shrink((Repeat(30, (Fail(), Chat(), Heal())),), showing(twelve_failed_turns))
    assert shrunk == (Fail(), Repeat(12, (Chat(),)))


@given(st.lists(st.sampled_from([Chat(), Chat("c2"), Wait(days=1), Fail(), Heal()]), max_size=40), st.integers(1, 4))
def test_each_step_is_needed_though_leaving_one_out_may_bring_the_fault_on(history, threshold):
    def failed_turns_in_a_row(steps):
        failing, run = False, 0
        for step in steps:
            failing = step == Fail() or (failing and step != Heal())
            run = run + (failing and step == Chat()) if step != Chat("c2") else 0
            if run == threshold:
                return True
        return False

    shrunk = shrink((*history, Fail(), *[Chat()] * threshold), showing(failed_turns_in_a_row))
    assert tuple(unrolled(shrunk)) == (Fail(), *[Chat()] * threshold)


def test_a_part_of_a_sound_history_is_run_only_for_proof():
    test = showing(lambda steps: Chat() in steps and Heal() not in steps)
    trials = Trials(test, (Job("a"), Chat()))
    assert not trials.fails((Heal(), Chat(), Wait(days=1)))
    assert (trials.seems_to_fail((Chat(),)), test.steps) == (0, 3)
    assert trials.fails((Chat(),))
    assert trials.seems_to_fail((Chat(), Wait(days=1)))
