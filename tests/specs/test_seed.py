from hashlib import sha256

import pytest

from invariants.errors import UsageError
from invariants.steps import Chat, Delete, Install, Look, Restart, Work, Write
from tests.specs.finch import finch, on_reference, results, verdicts

DIGEST = sha256(b"A poem from 7, number 2.").hexdigest()


def table(digest=DIGEST):
    return {"file": "seed", "work_file": "poem-{stage}", "golden": [{"seed": 7, "stage": 2, "sha256": digest}]}


def test_a_system_that_counts_before_it_draws_holds():
    assert set(verdicts(finch(seed=table()), every=4).values()) == {"held"}


def test_a_system_that_makes_no_work_is_not_green():
    assert set(verdicts(finch("Inert", seed=table()), every=99).values()) == {"inconclusive"}


def test_a_wrong_golden_digest_is_answered_with_the_one_seen():
    found = results(finch(seed={"golden": table("0" * 64)["golden"]}), every=99)
    assert DIGEST in found["stable"].findings[0].message
    assert found["kept"].verdict == "not_applicable"
    assert {"deleted", "edited"} <= set(found["no-reroll"].unreached)


def test_a_seed_that_may_have_come_with_a_new_account_is_not_compared():
    judged, violations = on_reference("seed", Work(), Install(), Chat(), Restart(account="other"), Work())
    assert "pure" not in judged
    assert not violations


def test_nothing_is_judged_once_the_history_has_wiped_the_state():
    assert not on_reference("seed", Work(), Restart(), Delete("state"), Work(), Look(("works",)))[1]


def test_the_users_own_edit_is_no_second_work():
    edit = Write("folder/works/work-0001.svg", "mine")
    judged, violations = on_reference("seed", Work(), edit, Look(("works",)), Work())
    assert "no-reroll" in judged
    assert not violations


@pytest.mark.parametrize(
    ("key", "value"),
    [("file", "../seed"), ("work_file", "{number}.svg"), ("work_file", "/{stage}"), ("golden", table("abc")["golden"])],
)
def test_a_bad_setting_is_named(key, value):
    with pytest.raises(UsageError, match=key):
        finch(seed={key: value})
