"""The reference's own move, from plain files to the vault. `falsify` tries all the broken ones."""

import tomllib
from pathlib import Path

import pytest

from invariants.config import load_config, reference_config
from invariants.falsify.catalogue import load_catalogue
from invariants.falsify.trial import try_variant
from invariants.gate.selection import PROPERTIES
from system_under_test.cli import main as companion

AFTER = reference_config()
BEFORE = AFTER.with_name("before-vault.toml")
MIGRATE = "env COMPANION_HOME={home} {python} -m system_under_test migrate"


def test_the_two_configs_differ_only_in_where_the_identity_is():
    before, after = (tomllib.loads(path.read_text()) for path in (BEFORE, AFTER))
    assert before["system"].pop("options") == {"layout": "files"}
    del after["identity"]["manifest"]  # plain files have no manifest
    for tables in (before, after):
        tables["identity"]["documents"] = [Path(document).name for document in tables["identity"]["documents"]]
        del tables["identity"]["stores"]
    assert before == {name: table for name, table in after.items() if name not in ("falsify", "document")}


def test_its_migration_is_accepted_from_a_saved_side_with_everything_compared(gate):
    assert gate(BEFORE, None, "--save-before", "old.json", only=["continuity"], lives=None).status == 0
    result = gate("old.json", AFTER, "--migrate", MIGRATE, only=["continuity"])
    assert (result.status, result.changes) == (0, {})
    assert [id for id, entry in result.entries.items() if not entry["compared"]] == []


def test_a_real_home_keeps_its_words_to_itself(gate, monkeypatch, tmp_path):
    monkeypatch.setenv("COMPANION_HOME", str(tmp_path / "real"))
    monkeypatch.setenv("COMPANION_LAYOUT", "files")
    assert companion(["init"]) == 0
    Path("real/folder/diary.md").write_text("private")
    assert companion(["remember", "folder/diary.md", "a secret wish"]) == 0
    migrate = f"sh -c 'rm -f folder/diary.md; {MIGRATE}'"
    result = gate(BEFORE, AFTER, "--home", "real", "--migrate", migrate, only=["continuity"], lives=2)
    assert result.changes["continuity.files"] == "regressed"
    told = str(result.report["clauses"]) + result.words
    assert [word for word in ("diary", "secret") if word in told] == []


@pytest.fixture(scope="module")
def migrations():
    return {variant.name: variant for variant in load_catalogue(load_config(AFTER)) if variant.move}


def test_each_property_that_a_migration_can_break_has_a_saboteur(migrations):
    assert {variant.clause for variant in migrations.values()} == {*PROPERTIES, None} - {"continuity.jobs"}


@pytest.mark.parametrize(
    ("name", "loss"), [("drops-demoted-memories", "the demoted memory"), ("backs-up-the-first-day", "../home.tar.gz")]
)
def test_a_broken_one_is_rejected_by_what_it_loses(migrations, name, loss):
    result = try_variant(load_config(AFTER), migrations[name])
    assert (result.caught, loss in result.message) == (True, True)
