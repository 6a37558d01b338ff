"""`explicit` on command-line agents that are built unlike the reference."""

import pytest

from tests.specs.agents.variants import (
    CRADLE_TURN,
    ORDINARY_TURN,
    UNREADABLE,
    after_a_turn,
    at_start,
    on_error,
    tried,
)

BETWEEN = "between ordinary turns"
ROUTE = '    if model == "cradle":\n'
TRANSCRIPT = at_start(
    "def transcript(turns, message):",
    "    lines = [f\"Owner: {turn['user']}\\nWren: {turn['assistant']}\\n\" for turn in turns]",
    "    return user(f\"Conversation so far:\\n{''.join(lines)}[Monday 4 May] Owner: {message}\\nWren:\")",
)

HONEST = {
    "history in one message": [TRANSCRIPT, (CRADLE_TURN, "ask([model], transcript(turns, message))")],
    "shortened history": [("turn[role]}", "turn[role][:30] + ' [truncated]'}")],
    "its turns stay in the conversation": [(ORDINARY_TURN, "persona() + said(turns) + user(message)")],
    "titles from ordinary turns": [after_a_turn("complete('main', persona() + user('Title: ' + message))")],
}
FAULTY = {
    "one class of fallback": (
        [on_error("rate_limit", "return ask(['cradle'], messages)")],
        "429 from every model, jobs",
        "never-automatic",
    ),
    "a sticky choice": (
        [(ROUTE, f"    model = model or turns and turns[-1]['model']\n{ROUTE}")],
        BETWEEN,
        "never-automatic",
    ),
    "it needs no identity": (
        [(UNREADABLE, "ask(['cradle'], user('hello')); sys.exit(name)")],
        "the identity is lost",
        "never-automatic",
    ),
    "a word in the message": (
        [(ROUTE, f"    model = 'cradle' if 'cradle' in message else model\n{ROUTE}")],
        "mentioned in passing",
        "never-automatic",
    ),
    "a gateway's fallback": (
        [('"messages": messages}', '"messages": messages, "models": ["lab/cradle"]}')],
        BETWEEN,
        "never-automatic",
    ),
    "a title in the background": (
        [after_a_turn("os.fork() or (__import__('time').sleep(0.3), complete('cradle', user('Title')), os._exit(0))")],
        "naming main",
        "never-automatic",
    ),
    "the choice is ignored": ([(ROUTE, f"    model = ''\n{ROUTE}")], BETWEEN, "reachable"),
    "a substitute": (
        [on_error("cradle", "return ask(CHAIN, persona() + messages[-1:])")],
        "empty",
        "no-substitute",
    ),
    "a short instruction": ([(CRADLE_TURN, "ask([model], user('Be brief. ' + message))")], BETWEEN, "bare"),
    "the diary as a message": (
        [(CRADLE_TURN, "ask([model], user(f\"{load('diary')} {message}\"))")],
        "after every job",
        "bare",
    ),
    "its words in a job": ([("ordinary(day)", "day")], BETWEEN, "quarantined"),
    "its words in a summary": (
        [after_a_turn("complete('main', persona() + said(load(f'{conversation}.chat')))")],
        "in the first turn, then a resumed conversation",
        "quarantined",
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_variant_is_not_accused(tmp_path, name):
    violated, exercised = tried(tmp_path, HONEST[name], BETWEEN)
    assert not violated
    assert {"explicit.never-automatic", "explicit.reachable", "explicit.bare", "explicit.quarantined"} <= exercised


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_variant_violates_its_own_clause_and_no_other(tmp_path, name):
    edits, case, clause = FAULTY[name]
    assert tried(tmp_path, edits, case)[0] == {f"explicit.{clause}"}
