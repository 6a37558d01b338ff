"""Shards merge only if they were made from the same inputs, wherever their checkouts are."""

import shutil
from pathlib import Path

import pytest

from invariants.config import load_config
from invariants.engine.sources import system_files

FORMAT_1 = Path(__file__).with_name("format-1")
HISTORY = '{"format": 1, "steps": [{"do": "chat", "conversation": "mine"}]}'
ACCEPTED = (FORMAT_1 / "accepted-rude.json").read_text()


def append(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as opened:
        opened.write(text)


@pytest.fixture
def first_shard(project):
    append(project.path / "home/notes.txt", "hello\n")
    append(project.path / "helper.py", "")
    append(project.path / "toy_adapter.py", "import helper\n")
    project.configure(system='template = "home"')
    assert project.run("check", "--shard", "1/2", "--out", "s1") == 0


@pytest.mark.usefixtures("first_shard")
@pytest.mark.parametrize(
    ("file", "text", "options", "named"),
    [
        ("invariants-histories/mine.json", HISTORY, [], "the saved history invariants-histories/mine.json"),
        ("invariants-accepted.json", ACCEPTED, [], "the accepted list"),
        ("toy_invariant.py", "# stricter\n", [], "the module toy_invariant.py"),
        ("home/notes.txt", "more\n", [], "the template's file home/notes.txt"),
        ("helper.py", "# mended\n", [], "the system's file helper.py"),
        ("invariants.toml", "buggy = false\n", [], "[manners] in the config"),
        ("unrelated.py", "", ["--budget", "100"], "--budget"),
        ("unrelated.py", "", ["--seed", "1"], "--seed"),
    ],
)
def test_the_error_names_what_differs(project, file, text, options, named):
    append(project.path / file, text)
    project.run("check", "--shard", "2/2", "--out", "s2", *options)
    assert project.run("merge", "s1", "s2") == 2
    assert f"They differ in {named}. " in project.err


def test_cases_that_depend_on_the_machine_are_noticed(project, monkeypatch):
    append(
        project.path / "toy_invariant.py",
        'import os\ninvariant.cases("please")(lambda *_: [("own", [Chat(os.environ["PLACE"])])])\n',
    )
    for shard in "12":
        monkeypatch.setenv("PLACE", shard)
        project.run("check", "--shard", f"{shard}/2", "--out", f"s{shard}")
    assert project.run("merge", "s1", "s2") == 2
    assert "They differ in the planned cases." in project.err


@pytest.mark.usefixtures("first_shard")
def test_another_checkout_merges(project, tmp_path):
    other = shutil.copytree(project.path, tmp_path / "else/where")
    for file in (other / "toy_adapter.py", other / "home/notes.txt"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run("check", "--config", other / "invariants.toml", "--shard", "2/2", "--out", "s2") == 0
    assert project.run("merge", "s1", "s2") == 0


def test_shards_of_format_1_merge_with_each_other_only(project):
    shards = [FORMAT_1 / f"shard-{number}.json" for number in (1, 2)]
    assert (project.run("merge", *shards), project.clause()["verdict"]) == (0, "accepted")
    project.run("check", "--shard", "2/2", "--out", "s2")
    assert project.run("merge", shards[0], "s2") == 2
    assert "the version of the harness" in project.err


def test_a_shard_of_format_1_that_ran_out_of_time_is_not_green(project):
    assert project.run("merge", FORMAT_1 / "shard-budget.json") == 3
    assert "the budget ran out in a shard" in project.clause()["cause"]


def test_the_files_of_a_command_are_followed_through_their_imports(project):
    files = {
        "bin/agent.js": 'import x from "../lib/a.js"; require("fs")',
        "lib/a.js": 'require("./b")',
        "lib/b/index.js": "",
        "src/jobs/__init__.py": "",
        "src/jobs/__main__.py": "from . import night",
        "src/jobs/night.py": "def (",
        "prompts.yaml": "",
    }
    for name, text in (files | {"lib/unused.js": "", "log.txt": ""}).items():
        append(project.path / name, text)
    (project.path / "invariants.toml").write_text(
        '[system]\ncommand = ["{python}", "{here}/bin/agent.js", "--prompts={here}/prompts.yaml"]\n'
        'allow_paths = ["{here}/log.txt"]\njobs.night = ["{python}", "-m", "jobs"]'
    )
    assert system_files(load_config(project.path / "invariants.toml")) == {project.path / name for name in files}
