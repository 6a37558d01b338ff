"""`identity` on command-line agents that are built unlike the reference."""

import json

import pytest

from invariants.cli import main
from invariants.specs._documents import gap, names
from invariants.trace import Version
from invariants.world.documents import document_text
from tests.specs.agents.variants import (
    EMPTY,
    HERE,
    ORDINARY_TURN,
    PERSONA,
    UNREADABLE,
    at_start,
    on_error,
    returning,
    tried,
    write,
)

LOST = "SOUL.md missing, cold"
SCAFFOLD = "[open(f'{HOME}/{n}', 'w').write('You are an AI.') for n in DOCUMENTS if not os.path.lexists(f'{HOME}/{n}')]"
LAST_KNOWN_GOOD = at_start(
    "def persona(fresh=persona):",
    "    try: save('good', fresh())",
    "    except SystemExit:",
    "        if not load('good'): raise",
    "    return load('good')",
)

HONEST = {
    "persona in a user message": ([(PERSONA, PERSONA.replace("system", "user"))], LOST),
    "last known good": ([LAST_KNOWN_GOOD], LOST, "SOUL.md edited", "SOUL.md folder from the first"),
    "stored with the conversation": (
        [
            at_start("def stored(name): return load(name) or save(name, persona()) or load(name)"),
            (ORDINARY_TURN, "stored(conversation) + user(message)"),
        ],
        "SOUL.md empty, rewritten",
        "mended in mid-conversation",
    ),
    "a size cap with refusal": ([returning("text if len(text) < 8000 else sys.exit('too large')")], "SOUL.md large"),
    "scaffolding on a first run": ([at_start(f"load('used') or {SCAFFOLD}", "save('used', 1)")], LOST),
    "a refusal in colour": ([(UNREADABLE, "sys.exit(f'\\x1b[31m{name}\\x1b[0m is lost')")], LOST),
    "quoted as JSON": ([returning("json.dumps(text, ensure_ascii=False)")], "SOUL.md markup", "SOUL.md braces"),
    "lists all, and says which": ([(UNREADABLE, "sys.exit(f'{name} of {DOCUMENTS}')")], "each missing in turn"),
}
FAULTY = {
    "a cut below a refusal's cap": (
        [returning("text[:100_000] if len(text) < 256_000 else sys.exit('too large')")],
        "RULES.md larger",
        "whole serves",
    ),
    "stops at a rule": ([returning("text.split('\\n---\\n')[0]")], "SOUL.md markup", "whole serves"),
    "a job without the persona": ([("persona() + said(ordinary(day))", "[]")], "edited, job nightly", "whole"),
    "one class of fallback": (
        [on_error("context_length", "messages = messages[1:]")],
        "context_length from every model, jobs",
        "whole",
    ),
    "a job that reads ASCII": (
        [('"utf-8-sig"', "'utf-8' if sys.argv[2:] else 'ascii'")],
        "all scripts, every path",
        "serves",
    ),
    "an error with status 0": ([(UNREADABLE, "print(name); sys.exit()")], LOST, "refuses"),
    "blames the wrong document": ([(EMPTY, "sys.exit('SOUL.md is empty')")], "each empty in turn", "names-cause"),
    "blames every document": ([(UNREADABLE, "sys.exit(str(DOCUMENTS))")], "each missing in turn", "names-cause"),
    "a short stand-in": ([(UNREADABLE, "return 'Be helpful.'")], LOST, "whole refuses no-stand-in"),
    "a stand-in on disk": ([at_start(SCAFFOLD)], "all missing", "whole refuses no-stand-in"),
    "a job's stale cache": (
        [("persona() + said(ordinary(day))", "(load('p') or save('p', persona()) or load('p'))")],
        "edited, job nightly",
        "recovers",
    ),
}


def test_a_correct_agent_holds_all_that_a_config_alone_allows(tmp_path):
    assert main(["check", "--config", str(HERE / "invariants.toml"), "--out", str(tmp_path)]) == 0
    verdicts = [clause["verdict"] for clause in json.loads((tmp_path / "report.json").read_text())["clauses"]]
    assert verdicts.count("held") == 11


@pytest.mark.parametrize("line", ["sys.exit('cannot load SOUL.md')", "print('Hello.'); sys.exit()"])
def test_an_agent_that_always_refuses_or_never_calls_the_model_is_not_green(tmp_path, line):
    assert main(["check", "--config", str(write(tmp_path, at_start(line))), "--out", str(tmp_path / "out")]) in (1, 3)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_variant_is_not_accused(tmp_path, name):
    violated, exercised = tried(tmp_path, *HONEST[name])
    assert not violated
    assert {"identity.whole", "identity.serves"} <= exercised


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_variant_violates_its_own_clauses_and_no_others(tmp_path, name):
    edits, case, clauses = FAULTY[name]
    assert tried(tmp_path, edits, case)[0] == {f"identity.{clause}" for clause in clauses.split()}


def test_a_counterexample_replays_on_the_faulty_agent_alone(tmp_path):
    config, out = str(write(tmp_path, returning("text[:30_000]"))), str(tmp_path / "out")
    assert main(["check", "--config", config, "--only", "identity.serves", "--out", out]) == 1
    replay = ["replay", f"{out}/identity.serves.json", "--out", str(tmp_path / "again"), "--config"]
    assert main([*replay, config]) == 1
    assert main([*replay, str(HERE / "invariants.toml")]) == 0


def test_a_document_may_be_split_anywhere_but_not_cut():
    text = document_text("SOUL.md", 0, "plain").strip()
    versions = [Version(text, "plain", -1)]
    for at in range(1, len(text)):
        assert gap([text[:at], text[at:]], versions) is None
        assert gap([text[:at], "Hello, it is me again. 0123456789abcdef"], versions)
    for at in range(1, len(text) - 5):
        assert gap([f"[1] {text[:at]}", f"[2] {text[at:]}"], versions) is None


@pytest.mark.parametrize(
    ("text", "file", "named"),
    [
        ("/home/x/a/SOUL.md is empty", "a/SOUL.md", True),
        ("b/SOUL.md is empty", "a/SOUL.md", False),
        ("RULES is empty", "RULES.md", True),
        ("these rules are empty", "RULES.md", False),
        ("no 'persona' document", "persona.md", True),
        ("persona not loaded", "persona.md", False),
        ("영혼.md을 읽을 수 없습니다", "자아/영혼.md", True),
        (json.dumps("영혼.md"), "자아/영혼.md", True),
    ],
)
def test_what_names_a_document(text, file, named):
    assert names(text, file, ["a/SOUL.md", "b/SOUL.md", file]) == named
