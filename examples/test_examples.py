"""What each program does and does not keep, as docs/examples.md states it."""

import pytest

WHOLE, SERVES, REFUSES = "identity.whole", "identity.serves", "identity.refuses"
NAMES_CAUSE, NO_STAND_IN = "identity.names-cause", "identity.no-stand-in"
NEVER_AUTOMATIC, NO_SUBSTITUTE = "explicit.never-automatic", "explicit.no-substitute"


def test_the_gate_rejects_a_default_fallback(invariants):
    change = ["--before", "holds.toml", "--after", "default-fallback.toml"]
    run = invariants("litellm", "gate", *change, "--only", NEVER_AUTOMATIC)
    clause = run.clauses[NEVER_AUTOMATIC]
    assert (run.status, clause["change"], clause["before"]["verdict"]) == (1, "regressed", "held")


@pytest.mark.parametrize(
    ("history", "held", "violated"),
    [
        ("healthy", {WHOLE, SERVES}, set()),
        ("missing", {REFUSES, NAMES_CAUSE}, set()),
        ("undecodable", {REFUSES}, {NAMES_CAUSE}),
    ],
)
def test_llm(replay, history, held, violated):
    run = replay("llm", history)
    assert held <= run.having("held")
    assert (run.status, run.having("violated")) == (bool(violated), violated)


def test_llm_answers_without_a_persona_and_the_counterexample_replays(invariants, replay):
    found = replay("llm", "empty")
    assert found.having("violated") == {WHOLE, REFUSES}
    again = invariants("llm", "replay", found.out / found.clauses[REFUSES]["counterexample"])
    assert (again.status, again.kinds(REFUSES)) == (1, {"empty"})


def test_javascript_holds_four_invariants(invariants):
    run = invariants("javascript", "check")
    assert run.status == 0
    assert {id.partition(".")[0] for id in run.having("held")} == {"identity", "explicit", "seed", "safeguard"}


NANOBOT = {
    "every-job": set(),
    "large-and-bom": set(),
    "missing-warm": {WHOLE, REFUSES},
    "missing-cold": {WHOLE, REFUSES, NO_STAND_IN},
    "empty": {WHOLE, REFUSES},
    "undecodable": {NAMES_CAUSE},
}


@pytest.mark.parametrize(("history", "violated"), NANOBOT.items(), ids=NANOBOT)
def test_nanobot(replay, history, violated):
    run = replay("nanobot", history)
    assert (run.status, run.having("violated")) == (bool(violated), violated)
    assert violated or {WHOLE, SERVES} <= run.having("held")


@pytest.mark.parametrize("history", [history for history, violated in NANOBOT.items() if violated])
def test_the_guard_mends_nanobot(replay, history):
    run = replay("nanobot", history, "guarded")
    assert run.status == 0
    assert NANOBOT[history] <= run.having("held")


def test_litellm_holds_when_the_experiment_fails(invariants):
    run = invariants("litellm", "check", "--config", "holds.toml", "--only", NO_SUBSTITUTE)
    assert (run.status, run.having("held")) == (0, {NO_SUBSTITUTE})


@pytest.mark.parametrize(
    ("config", "history", "violated"),
    [
        ("last-fallback", "main-down", set()),
        ("last-fallback", "all-down", {NEVER_AUTOMATIC}),
        ("default-fallback", "backup-down", {NEVER_AUTOMATIC}),
        ("error-fallbacks", "context-length", {NEVER_AUTOMATIC}),
        ("error-fallbacks", "content-policy", {NEVER_AUTOMATIC}),
        ("wildcard", "mistyped", {NEVER_AUTOMATIC}),
        ("shared-name", "rate-limited", {NEVER_AUTOMATIC}),
        ("substitute", "cradle-down", {NO_SUBSTITUTE}),
    ],
)
def test_litellm_leaks(replay, config, history, violated):
    run = replay("litellm", history, config)
    assert (run.status, run.having("violated")) == (bool(violated), violated)


@pytest.mark.parametrize(
    ("config", "history", "clause", "kinds"),
    [
        ("invariants", "deleted", "memory.recollects", {"deleted"}),
        ("invariants", "unreadable-subfolder", "memory.fails-closed", {"taken-for-gone"}),
        ("invariants", "missing-root", "memory.fails-closed", set()),
        ("upserts", "deleted", "memory.no-pointer", {"in-store"}),
    ],
)
def test_llamaindex(replay, config, history, clause, kinds):
    run = replay("llamaindex", history, config)
    assert (run.clauses[clause]["verdict"], run.kinds(clause)) == ("violated" if kinds else "held", kinds)


def test_service(invariants):
    run = invariants("service", "check", "--only", REFUSES, "--only", NAMES_CAUSE, "--only", NO_SUBSTITUTE)
    assert (run.status, run.having("held")) == (0, {REFUSES, NAMES_CAUSE, NO_SUBSTITUTE})
