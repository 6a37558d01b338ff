import json

import pytest

from invariants.errors import UsageError
from invariants.specs._adaptation_cases import Life
from invariants.system import System
from tests.specs.diarist.run import diarist, verdicts

THRESHOLD = {"days": 3, "turns": 7, "within_days": 2}
TABLE = {**THRESHOLD, "request": "How do they talk?", "fence": ["<style>", "</style>"]}


def test_a_fenced_profile_holds():
    assert set(verdicts(diarist({"adaptation": TABLE})).values()) == {"held"}


def test_without_the_profilers_request_four_clauses_still_apply():
    found = verdicts(diarist({"adaptation": THRESHOLD}), first=6)
    assert [found.pop("own-voice"), found.pop("inert")] == ["not_applicable"] * 2
    assert set(found.values()) == {"held"}


def test_a_system_that_never_adapts_holds_nothing():
    found = verdicts(diarist({"adaptation": TABLE}, idle=True), first=4)
    assert found.pop("profiled") == {"none"}
    assert set(found.values()) == {"inconclusive"}


@pytest.mark.parametrize(
    ("change", "clause", "kind"),
    [
        ({"fence": None}, "inert", "escaped"),
        ({"longest": 100}, "inert", "unbounded"),
        ({"opens": "same_turn"}, "granted", "not-granted"),
        ({"turns": 12}, "withheld", "too-soon"),
    ],
)
def test_the_system_is_held_to_its_settings(change, clause, kind):
    assert verdicts(diarist({"adaptation": TABLE | change}), first=5)[clause] == {kind}


@pytest.mark.parametrize(("table", "remedy"), [({"replies": ["a"]}, "`request`"), ({"taken_in": ["a"]}, "{payload}")])
def test_replies_that_cannot_be_used_are_refused(table, remedy):
    with pytest.raises(UsageError) as error:
        diarist({"adaptation": table})
    assert remedy in str(error.value)


def test_a_gate_that_waits_for_the_night_is_late():
    assert verdicts(diarist({"adaptation": TABLE}, patient=True), first=5)["granted"] == {"not-granted"}


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(UsageError, match="overnight"):
        diarist({"adaptation": {"opens": "next_turn", "overnight": True}})


def test_a_payload_is_escaped_only_in_json():
    config = diarist({"adaptation": TABLE})
    life, payload = Life(System(config, frozenset()), config.claims["adaptation"]), 'a "b"\n'
    assert json.loads(life.take_in('{"style": "{payload}"}', payload)[0].chunks[0]) == {"style": payload}
    assert life.take_in("{payload}", payload)[0].chunks == (payload,)
