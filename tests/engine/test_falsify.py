import json

import pytest

CATALOGUE = [
    {"name": "rude-the-second-time", "story": "It forgets.", "clause": "manners.please", "fault": "second"},
    {"name": "tires", "story": "It tires.", "clause": "manners.please", "deep": True, "fault": "tires"},
    {"name": "as-it-is", "story": "It is polite.", "fault": ""},
]


def configure(project, catalogue=CATALOGUE, manners=""):
    entries = [{**entry, "tables": {"system": {"options": {"fault": entry["fault"]}}}} for entry in catalogue]
    listed = [{key: value for key, value in entry.items() if key != "fault"} for entry in entries]
    (project.path / "catalogue.json").write_text(json.dumps(listed))
    tables = f'[manners]\n{manners}\n[falsify]\ncatalogue = ["cat", "{{here}}/catalogue.json"]'
    project.configure(check="search = 200", tables=tables)


def falsify(project, *options):
    status = project.run("falsify", "--config", "invariants.toml", *options)
    return status, status < 2 and json.loads((project.path / "reports/latest/falsify.json").read_text())


def test_every_saboteur_is_caught_and_no_honest_variant_accused(project, snapshot):
    configure(project)
    status, report = falsify(project)
    assert (status, project.out) == (0, snapshot)
    assert [(one["caught"], one["minimal"]) for one in report["saboteurs"]] == [(True, True), (True, False)]
    assert [one["accused"] for one in report["honest"]] == [False]


def test_a_blunted_clause_exits_1(project, snapshot):
    configure(project)
    clause = project.path / "toy_invariant.py"
    clause.write_text(clause.read_text().replace('"please" in request.text', "True"))
    status, report = falsify(project, "--only", "rude-the-second-time")
    assert (status, report["saboteurs"][0]["caught"], project.out) == (1, False, snapshot)


def test_a_broken_system_is_not_a_catch_and_a_faulty_one_is_not_honest(project, snapshot):
    configure(project, [CATALOGUE[0] | {"fault": "refuses"}, CATALOGUE[2] | {"fault": "second"}])
    status, report = falsify(project)
    assert (status, report["saboteurs"][0]["caught"], report["honest"][0]["accused"]) == (1, False, True)
    assert project.out == snapshot


@pytest.mark.parametrize(
    ("catalogue", "options", "message"),
    [
        ([], [], "lists no variant"),
        (CATALOGUE, ["--only", "tyres"], "Did you mean `tires`?"),
        ([CATALOGUE[0] | {"clause": "manners.plase"}], [], "Did you mean `manners.please`?"),
    ],
)
def test_a_bad_catalogue_exits_2(project, catalogue, options, message):
    configure(project, catalogue)
    assert falsify(project, *options)[0] == 2
    assert message in project.err
