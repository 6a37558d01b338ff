import pytest

from invariants.errors import UsageError
from invariants.steps import Chat, Fail, Heal, Job, Look, Wait
from tests.specs.diarist.run import diarist, verdicts

NIGHT = [Wait(days=1), Job("nightly"), Look(("days",))]
UNANSWERED = [Chat(), Fail(), Chat(), Heal(), *NIGHT]


def test_another_design_holds_with_an_empty_table():
    found = verdicts(diarist({"weave": {}}))
    assert found.pop("picture-apart") == "not_applicable"
    assert set(found.values()) == {"held"}


def test_a_system_that_closes_no_day_holds_nothing():
    found = verdicts(diarist({"weave": {}}, idle=True), first=4)
    assert found["one-row-a-day"] == {"missing"}
    assert "held" not in found.values()


@pytest.mark.parametrize(
    ("table", "if_counted", "if_dropped"),
    [
        ({}, "held", {"too-few"}),
        ({"unanswered": True}, "held", {"too-few"}),
        ({"unanswered": False}, {"too-many"}, "held"),
        ({"counts_outages": False}, "held", "held"),
    ],
)
def test_a_turn_that_the_model_failed_is_presence_unless_the_config_says_not(table, if_counted, if_dropped):
    for forgetful, expected in ((False, if_counted), (True, if_dropped)):
        assert verdicts(diarist({"weave": table}, forgetful=forgetful), history=UNANSWERED)["true-counts"] == expected


def test_a_turn_that_is_turned_away_at_the_door_need_not_count():
    history = [Chat(), Chat(message=" "), *NIGHT]
    assert verdicts(diarist({"weave": {}}), history=history)["true-counts"] == "held"
    assert verdicts(diarist({"weave": {"unanswered": True}}), history=history)["true-counts"] == {"too-few"}


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(UsageError, match="counts_outages"):
        diarist({"weave": {"unanswered": True, "counts_outages": False}})


def test_the_setting_decides_whether_a_turn_in_a_closed_day_may_be_dropped():
    history = [Chat(), *NIGHT, Wait(days=-1), Chat(), Wait(days=1), *NIGHT]
    assert verdicts(diarist({"weave": {}}), history=history)["true-counts"] == "held"
    assert verdicts(diarist({"weave": {"open_day": True}}), history=history)["true-counts"] == {"too-few"}


def test_with_no_usual_name_rows_are_due_only_after_every_job():
    config = diarist({"weave": {}}, jobs=("dusk", "dawn"), idle=True)
    history = [Chat(), Wait(days=1), Job("dusk"), Look(("days",))]
    assert verdicts(config, history=history)["one-row-a-day"] == "inconclusive"
    assert verdicts(config, history=[*history, Job("dawn"), Look(("days",))])["one-row-a-day"] == {"missing"}


def test_with_no_job_the_next_turn_must_close_the_day():
    assert verdicts(diarist({"weave": {}}, jobs=()), first=1)["one-row-a-day"] == {"missing"}
