from invariants.steps import Delete, Job, Look, Remember, Write
from tests.specs.diarist.run import diarist, verdicts

LOOK = Look(("memories", "files"))
RECONCILE = [Job("nightly"), LOOK]
KEPT = [Write("notes/a.txt"), Write("notes/b.txt"), Remember("notes/a.txt", "A plan, in a.txt"), LOOK]


def test_another_design_holds_with_an_empty_table():
    assert set(verdicts(diarist({"memory": {}})).values()) == {"held"}


def test_a_system_that_never_reconciles_holds_nothing():
    found = verdicts(diarist({"memory": {}}, idle=True), first=3)
    assert found["demotes"] == {"not-demoted"}
    assert "held" not in found.values()


def test_deleting_outright_is_not_blamed_on_the_other_clauses():
    found = verdicts(diarist({"memory": {}}, forgets=True), first=9)
    assert [found.pop("demotes"), found.pop("recollects")] == [{"deleted"}] * 2
    assert set(found.values()) == {"held"}


def test_the_setting_decides_whether_a_new_file_may_inherit():
    history = [*KEPT, Delete("notes/a.txt"), *RECONCILE, *RECONCILE, Write("notes/a.txt", "New."), *RECONCILE]
    assert verdicts(diarist({"memory": {}}, relinks=True), history=history)["one-way"] == {"inherited"}
    assert verdicts(diarist({"memory": {"inherits": True}}, relinks=True), history=history)["one-way"] == "held"


def test_an_empty_mount_point_is_no_deletion():
    assert verdicts(diarist({"memory": {}}, trusting=True))["fails-closed"] == {"taken-for-gone"}


def test_raw_bytes_count_only_for_a_system_that_claims_to_erase():
    assert verdicts(diarist({"memory": {"erases": True}}), first=1)["no-pointer"] == {"on-disk"}


def test_a_folder_that_is_deleted_whole_cannot_be_verified():
    found = verdicts(diarist({"memory": {}}), history=[*KEPT, Delete("notes"), *RECONCILE])
    assert found["demotes"] == "inconclusive"


def test_without_a_job_no_clause_applies():
    assert set(verdicts(diarist({"memory": {}}, jobs=())).values()) == {"not_applicable"}
