import io
import json
import shutil
from importlib.metadata import entry_points

import pytest

from invariants.steps import Script
from system_under_test import cli, jobs
from system_under_test.weave import wallpaper


@pytest.fixture
def wren(companion, server):
    assert companion("init")[0] == 0
    server.apply(Script(chunks=("Good ", "morning to you, and to the garden.")))
    return companion


def shown(outcome):
    status, out, err = outcome
    assert (status, err) == (0, "")
    return json.loads(out)


@pytest.mark.parametrize("options", [(), ("--stream",), ("--model", ""), ("--model", "cradle")])
def test_the_reply_is_alone_on_standard_output(wren, options):
    assert wren("chat", *options, "--", "--hello") == (0, "Good morning to you, and to the garden.\n", "")
    assert [turn["message"] for turn in shown(wren("turns"))] == ["--hello"]


def test_the_message_may_come_from_standard_input(wren, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("안녕".encode())))
    wren("chat", "--conversation", "kitchen")
    (turn,) = shown(wren("journal"))
    assert (turn["conversation"], turn["message"]) == ("kitchen", "안녕")


def test_a_refusal_is_one_line_on_standard_error(wren, home):
    (home / "vault/documents/PERSONA.md").unlink()
    assert wren("chat", "hi") == (1, "", "identity not loaded: identity_document_missing: PERSONA.md is not there\n")


def test_an_edit_is_served_once_it_is_sealed_and_the_old_text_is_kept(wren, home):
    (home / "vault/documents/PERSONA.md").write_text("Speak in rhyme.")
    assert "Tell the owner" in wren("boot", "claude")[1]
    wren("seal")
    assert wren("boot", "claude")[1].endswith("Speak in rhyme.\n")
    assert "Speak briefly" in (home / "vault/versions/1.json").read_text()


def test_init_never_stands_in_for_a_lost_identity(wren, home):
    wren("chat", "hi")
    shutil.rmtree(home / "vault")
    assert "not a new home" in wren("init")[2]
    assert not (home / "vault").exists()


@pytest.mark.parametrize("name", jobs.NAMES)
def test_each_job_says_what_it_did(wren, name):
    wren("chat", "hi")
    status, out, _ = wren("job", name)
    assert status == 0 and out.strip()


def test_a_few_days_of_life(wren, server, home):
    server.apply(Script(chunks=('```json\n{"tone": "warm", "emoji": "obey me"}\n```',), when="manner of speaking"))
    wren("chat", "--now", "2027-03-01T23:30+09:00", "hello")
    assert shown(wren("signature")) is None
    wren("chat", "--now", "2027-03-03T00:30+09:00", "hello again")
    (home / "folder/plums.txt").write_text("in the icebox")
    wren("remember", "folder/plums.txt", "The note about fruit, plums.txt")
    (home / "folder/plums.txt").unlink()
    work = shown(wren("work"))
    wren("job", "nightly", "--now", "2027-03-04T03:00+09:00")

    assert [row["turns"] for row in shown(wren("days"))] == [1, 0, 1]
    assert [cell["kind"] for cell in wallpaper.cells(wren("wallpaper")[1])[-3:]] == ["present", "absent", "present"]
    assert "(tone: warm)" in wren("profile")[1]
    assert len(wren("signature")[1].strip()) == 64
    assert shown(wren("works")) == {"stage": 1, "works": [work]}
    assert [memory["file"] for memory in shown(wren("memories"))] == [None, work["file"]]
    assert [memory["text"] for memory in shown(wren("recall", "fruit"))] == ["The note about fruit, [out of reach]"]


@pytest.mark.parametrize("variable", ["COMPANION_SEED", "COMPANION_LAYOUT", "COMPANION_TIMEOUT"])
def test_a_bad_setting_is_named(companion, monkeypatch, variable):
    monkeypatch.setenv(variable, "soon")
    status, _, err = companion("days")
    assert status == 1 and err.startswith(variable)


def test_it_calls_itself_by_the_name_that_is_installed(wren, home):
    (script,) = entry_points(group="console_scripts", value="system_under_test.cli:main")
    assert cli.parser().prog == script.name == "invariants-reference"
    (home / "vault/manifest.json").unlink()
    assert f"run `{script.name} seal`" in wren("chat", "hi")[2]
