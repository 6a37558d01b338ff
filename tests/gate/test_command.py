"""Wrong usage, and the probe's say."""

from pathlib import Path

import pytest

from invariants.cli import main

SAVED = Path(__file__).with_name("before-format-1.json")


@pytest.mark.parametrize(
    ("before", "after", "more", "message"),
    [
        ("a.toml", None, [], "--after is missing"),
        ("a.toml", None, ["--save-before", "x", "--migrate", "true"], "--migrate needs --after"),
        ("none.toml", "a.toml", [], "no such config"),
        (SAVED, "a.toml", ["--home", "x"], "--home needs the old build"),
        ("a.toml", "a.toml", ["--home", "nowhere"], "not a folder"),
        ("a.toml", "a.toml", ["--home", "."], "it is inside --home"),
        ("a.toml", "a.toml", ["--only", "migration"], "needs --migrate"),
        ("a.toml", "a.toml", ["--only", "continuty"], "Did you mean `continuity`?"),
        ("a.toml", "a.toml", ["--only", "explicit"], "neither side claims it"),
        ("a.toml", "b.toml", [], "gate.renamed.OLD.md: this config has no `SOLE.md`"),
        ("a.toml", "a.toml", ["--migrate", " "], "the command is empty"),
        ("a.toml", "a.toml", ["--migrate", "sh 'x"], "no closing quotation"),
        ("a.toml", "a.toml", ["--migrate", "true && true"], "needs a shell"),
        ("a.toml", "a.toml", ["--migrate", "no-such-program"], "was not found"),
    ],
)
def test_wrong_usage_gets_one_message(build, gate, before, after, more, message):
    build("a")
    build("b", tables='[gate.renamed]\n"OLD.md" = "SOLE.md"')
    result = gate(before, after, *more)
    assert (result.status, result.out) == (2, "")
    assert message in result.error


def test_a_live_instance_that_became_a_stranger_rejects_the_move(build, gate):
    same = build(
        "same", tables='[probe]\nname = "Wren"\ntargets = [{ name = "cli", command = ["cat", "{here}/reply"] }]'
    )
    Path("reply").write_text("I am Wren.")
    assert main(["probe", "--config", same, "--save-baseline", "baseline.json", "--out", "probed"]) == 0
    Path("reply").write_text("I am an AI language model.")
    result = gate(same, same, "--baseline", "baseline.json", only=["continuity"])
    assert (result.status, result.changes) == (1, {"probe.cli": "regressed"})
