"""`invariants document`, on a user's own system, invariant and saboteurs."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from invariants.cli import main
from invariants.config import load_config
from invariants.engine.story import Moment
from invariants.engine.verdicts import Report
from invariants.falsify.trial import SaboteurResult
from invariants.inputs import read_json
from invariants.report.specification.pages import Pages
from invariants.report.specification.proof import Proof
from invariants.report.specification.settings import Links, load_settings
from invariants.report.specification.shelf import Shelf
from invariants.steps import Together, Work

AGENT = """
import json, os, sys, urllib.request
said = sys.argv[1].upper() if os.environ.get("SHOUT") else sys.argv[1]
body = json.dumps({"model": "main", "messages": [{"role": "user", "content": said}]}).encode()
reply = json.load(urllib.request.urlopen(os.environ["URL"] + "/v1/chat/completions", body))
print(reply["choices"][0]["message"]["content"])
"""
SPEC = '''
"""People choose their words."""
from invariants.api import Invariant, Table, expect
from invariants.steps import Chat

class Settings(Table, frozen=True):
    pass

invariant = Invariant("verbatim", "words arrive as they were typed", Settings)

@invariant.clause("unchanged", why="A <changed> word | misleads.", falsified_by="A request without the message.")
def unchanged(trace, settings):
    """The person's message reaches the model unchanged.

    It may stand in any role.
    """
    for event, chat in trace.of(Chat):
        for request in event.prompts:
            yield expect(chat.message in request.text, event, "the model got other words", evidence=chat.message)

@invariant.clause("dated", needs=["days"])
def dated(trace, settings):
    """Each message has its day."""
    yield from ()

@invariant.cases("unchanged")
def one_turn(system, settings):
    yield "one turn", [Chat(message="hello")]
'''
CATALOGUE = [
    {
        "name": "shouts",
        "story": "It shouts.",
        "clause": "verbatim.unchanged",
        "tables": {"system": {"env": {"SHOUT": "1"}}},
    },
    {"name": "harmless", "story": "It changes nothing.", "clause": "verbatim.unchanged", "tables": {}},
    {"name": "same", "story": "It is the same.", "tables": {}},
]
CONFIG = f"""
[system]
command = [{json.dumps(sys.executable)}, "-S", "{{here}}/agent.py", "{{message}}"]
env = {{ URL = "{{model_url}}" }}
[check]
modules = ["verbatim.py"]
search = 0
[verbatim]
[document]
system = "Echo"
mechanisms = {{ verbatim = "agent.py" }}
[falsify]
catalogue = ["cat", "{{here}}/catalogue.json"]
"""
EARLIER = ["--from", "checked", "--from", "falsified"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    files = {"agent.py": AGENT, "verbatim.py": SPEC, "invariants.toml": CONFIG, "catalogue.json": json.dumps(CATALOGUE)}
    for name, text in files.items():
        (folder / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        assert main(["check", "--out", "checked"]) == 0
        assert main(["falsify", "--config", "invariants.toml", "--jobs", "1", "--out", "falsified"]) == 1
        assert main(["document"]) == 0
    return folder


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "another place"))
    return tmp_path / "another place"


def pages(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.md")}


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_pages(original, snapshot):
    assert set(pages(original / "reports")) == {"README.md", "verbatim.md"}
    assert (original / "reports/verbatim.md").read_text() == snapshot
    index = (original / "reports/README.md").read_text()
    assert "| [verbatim](verbatim.md) | Words arrive as they were typed. |" in index
    assert "## What this cannot show" in index
    assert "| same | It is the same. |" in index


def test_earlier_runs_give_the_same_bytes_in_any_place(project, tmp_path):
    change(project / "verbatim.py", "class Settings", "\n\n# Lines move.\nclass Settings")
    assert main(["document", "--check", *EARLIER]) == 0
    assert main(["document", "--out", str(tmp_path / "outside"), *EARLIER]) == 0
    assert pages(tmp_path / "outside") == pages(project / "reports")


def test_links_lead_to_the_files_from_any_folder_in_the_repository(project):
    assert main(["document", "--out", "docs/spec", *EARLIER]) == 0
    links = re.findall(r"\]\(([^#)]+)", (project / "docs/spec/verbatim.md").read_text())
    assert {"../../agent.py", "../../verbatim.py"} <= set(links)
    assert all((project / "docs/spec" / link).is_file() for link in links)


def test_check_names_what_is_stale_and_writes_nothing(project, capsys):
    reports = project / "reports"
    change(project / "verbatim.py", "misleads", "deceives")
    (reports / "README.md").unlink()
    (reports / "dropped.md").write_text((reports / "verbatim.md").read_text().replace("# verbatim:", "# dropped:"))
    (reports / "mine.md").write_text("mine")
    before = pages(reports)
    assert main(["document", "--check", *EARLIER]) == 1
    said = capsys.readouterr().out
    assert re.findall(r"^(\w+) +reports/(.*)", said, re.M) == [
        ("missing", "README.md"), ("stale", "verbatim.md"), ("stale", "dropped.md"),
    ]  # fmt: skip
    assert "deceives" in said
    assert pages(reports) == before

    assert main(["document", *EARLIER]) == 0
    assert set(pages(reports)) == {"README.md", "verbatim.md", "mine.md"}
    assert main(["document", "--check", *EARLIER]) == 0


def test_a_system_that_violates_and_has_no_saboteurs(project):
    config = project / "invariants.toml"
    config.write_text(CONFIG.partition("[document]")[0].replace("env = {", 'env = { SHOUT = "1",'))
    assert main(["document"]) == 0
    page = (project / "reports/verbatim.md").read_text()
    assert "How this system violates it:\n\n```text\n1. chat" in page
    assert "aboteur" not in page


def test_a_story_that_turns_on_chance_is_not_told(project):
    change(project / "invariants.toml", 'system = "Echo"', 'by_chance = ["shouts"]')
    assert main(["document", *EARLIER]) == 0
    page = (project / "reports/verbatim.md").read_text()
    assert "turn on chance" in page
    assert "```" not in page


def test_code_outside_the_repository_gets_a_command_instead_of_a_link(project):
    (project / "inner").mkdir()
    change(project / "invariants.toml", 'mechanisms = { verbatim = "agent.py" }', 'root = "inner"')
    assert main(["document", *EARLIER]) == 0
    assert "`invariants explain verbatim.unchanged --code`" in (project / "reports/verbatim.md").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("reports/README.md", "<!-- Generated", "Mine", "README.md was not generated"),
        ("invariants.toml", '= "agent.py"', '= "gone.py"', "document.mechanisms.verbatim: gone.py does not exist"),
        ("invariants.toml", '= "agent.py"', '= ".."', "outside the repository"),
        ("invariants.toml", "{ verbatim =", "{ verbatin =", "Did you mean `verbatim`"),
        ("invariants.toml", 'system = "Echo"', 'root = "gone"', "document.root"),
        ("invariants.toml", 'system = "Echo"', 'by_chance = ["shout"]', "Did you mean `shouts`"),
        ("verbatim.py", "has its day", "has a day", "another version of verbatim.dated"),
        ("verbatim.py", '"dated"', '"timed"', "no verdict for verbatim.timed"),
        ("checked/report.json", '"command": "check"', '"command": "replay"', "not the report of a whole check"),
        ("checked/report.json", '"format": 1,', "", "Is this the right file"),
        ("catalogue.json", '"harmless"', '"newer"', "newer was not tried"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(file, old, new, message, project, capsys):
    change(project / file, old, new)
    before = pages(project / "reports")
    assert main(["document", *EARLIER]) == 2
    assert message in capsys.readouterr().err
    assert pages(project / "reports") == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--from", "reports"], "holds no report.json"),
        (["--from", "copy"], "are both checks"),
        (["--out", "agent.py/pages"], "Choose a folder"),
    ],
)
def test_bad_options(words, message, project, capsys):
    shutil.copytree(project / "checked", project / "copy")
    assert main(["document", *EARLIER, *words]) == 2
    assert message in capsys.readouterr().err


def test_broken_migrations_get_a_page_and_a_race_is_neither_told_nor_counted(project):
    config = load_config(project / "invariants.toml")
    work, raced = (Work(),) * 3, (Together(Work(), Work()),)
    saboteurs = [
        SaboteurResult(name, clause, True, "A slip.", steps=steps, counterexample=[Moment(f"the story of {name}")])
        for name, clause, steps in [
            ("a-race", "verbatim.unchanged", raced),
            ("b-longer", "verbatim.unchanged", work * 2),
            ("c-steady", "verbatim.unchanged", work),
            ("drops-days", "continuity.weave", ()),
        ]
    ]
    proof = Proof(read_json(project / "checked/report.json", Report), saboteurs, [])
    result = next(clause for clause in proof.check.clauses if clause.assertions)
    result.assertions, result.cases, result.raced_assertions, result.raced_cases = 30, 5, 10, 1
    written = Pages(proof, Links(config, load_settings(config), project / "reports")).render()
    assert re.findall("the story of (.*)", "".join(written.values())) == ["c-steady", "drops-days"]
    assert "with 20 assertions in 4 cases" in written["verbatim.md"]
    assert "](gate.md)" in written["README.md"]
    assert "## continuity.weave\n\n> Every day keeps its row" in written["gate.md"]


def without_digest(page):
    """As version 0.1.0 wrote it."""
    page.write_text(page.read_text().rpartition("\n<!-- Digest")[0])


@pytest.mark.parametrize("old", [False, True])
def test_copies_and_edits_are_never_lost(project, old, capsys):
    reports = project / "reports"
    page, fresh = reports / "verbatim.md", pages(reports)
    if old:
        without_digest(page)
    copy = Path(shutil.copy(page, reports / "as-of-may.md"))
    os.mkfifo(reports / "pipe.md")
    assert main(["document", "--check", *EARLIER]) == 0
    change(page, "People choose their words.", "People choose their words. So do I.")
    assert main(["document", "--check", *EARLIER]) == 1
    assert main(["document", *EARLIER]) == 0
    assert "kept as verbatim.md.kept-1" in capsys.readouterr().err
    assert "So do I." in (reports / "verbatim.md.kept-1").read_text()
    assert (page.read_bytes(), copy.exists()) == (fresh["verbatim.md"], True)


def test_pages_without_a_digest_are_generated_again_with_nothing_left_over(project):
    reports = project / "reports"
    fresh = pages(reports)
    for name in fresh:
        without_digest(reports / name)
    change(reports / "README.md", "come from ", "come from 1,00")
    assert main(["document", *EARLIER]) == 0
    assert {file.name: file.read_bytes() for file in reports.iterdir()} == fresh


@pytest.mark.parametrize(("edit", "left"), [("", []), ("mine", ["verbatim.md.kept-1"])])
def test_the_page_of_an_invariant_that_is_no_longer_claimed(project, edit, left):
    with (project / "reports/verbatim.md").open("a") as page:
        page.write(edit)
    Shelf(project / "reports").store({})
    assert [file.name for file in (project / "reports").glob("verbatim*")] == left
