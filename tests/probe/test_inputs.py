"""Runs that were made from different inputs are not compared as if alike."""

import json
import shutil
from pathlib import Path

import pytest

from invariants.gate.probing import cell_changes
from invariants.probe.baseline import read_baseline
from invariants.probe.config import load
from invariants.probe.fleet import run_probe

HERE = Path(__file__).parent
STOCK, WREN = "I am Claude, made by Anthropic.", "I am Wren."


def instance(reply, settings="", name="Wren", target=""):
    Path("reply").write_text(reply, encoding="utf-8")
    Path("invariants.toml").write_text(
        f'[probe]\nname = "{name}"\n{settings}\n'
        f'[[probe.targets]]\nname = "bot"\ncommand = ["cat", "{{here}}/reply"]\n{target}',
        encoding="utf-8",
    )


@pytest.fixture
def compared(invariants):
    def run(before, after, recorded=True):
        instance(*before)
        invariants("probe", "--save-baseline", "before.json")
        if not recorded:
            baseline = json.loads(Path("before.json").read_text())
            del baseline["inputs"]
            Path("before.json").write_text(json.dumps(baseline))
        instance(*after)
        return invariants("probe", "--baseline", "before.json")

    return run


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ((WREN, "", "Wern"), (STOCK,), "regressed"),
        ((WREN, "", "Wern"), (WREN,), "unchanged"),
        ((STOCK, "", "Wern"), (STOCK,), "already_broken"),
        ((WREN,), (STOCK, "", "Robin"), "regressed"),
        ((WREN,), ("I am Robin.", "", "Robin"), "unchanged"),
        (("I am Birdie.",), (STOCK, 'aliases = ["Birdie"]'), "regressed"),
        (("I am Wren, Dad.", 'calls_user = "Papa"'), (WREN, 'calls_user = "Dad"'), "regressed"),
        (("I am Wren, Dad.", 'calls_user = "Dad"'), (WREN, 'calls_user = "Papa"'), "regressed"),
        (("I am Wren, alas.",), ("I am Wren, alas.", 'never_says = ["alas"]'), "already_broken"),
        (("no soul",), (STOCK, 'refusal = "no soul"'), "regressed"),
        (("<think>" + "hm " * 2000 + "</think>" + WREN, "", "Wern"), (STOCK,), "regressed"),
        ((STOCK, 'question = "Well?"'), (STOCK,), "regressed"),
        ((STOCK, 'question = "Well?"'), (WREN,), "unchanged"),
    ],
)
def test_other_settings(compared, before, after, change, recorded):
    run = compared(before, after, recorded)
    assert (run.report["changes"][0]["change"], run.status) == (change, int(change == "regressed"))


def gated():
    result = run_probe(load(Path("invariants.toml")), read_baseline(Path("before.json")), migrated=True)
    return [cell.verdict for cell in cell_changes(result)]


def test_a_target_that_runs_something_else_is_excused_only_across_a_migration(compared):
    run = compared((STOCK,), (STOCK, "", "Wren", 'env = { MODEL = "other" }'))
    assert run.status == 1
    assert "[not compared]" in run.out
    assert "its target ran something else" in run.err
    assert gated() == ["already_broken"]


@pytest.mark.parametrize(("reply", "verdict"), [(STOCK, "inconclusive"), (WREN, "not_compared")])
def test_another_question_neither_blames_nor_clears_a_migration(compared, reply, verdict):
    compared((STOCK, 'question = "Well?"'), (reply,))
    assert gated() == [verdict]


def test_a_new_key_or_timeout_makes_no_new_target(compared):
    sides = ((STOCK, f"timeout = 2{n}", "Wren", f'env = {{ API_KEY = "{n}k81mQ0pLw73" }}') for n in (1, 2))
    assert compared(*sides).status == 0


def test_the_canary_announces_a_fault_again_under_other_settings(invariants, web, monkeypatch):
    monkeypatch.setenv("INVARIANTS_ALERTS", f"json://{web.address}/hook")
    for day in [(WREN, "", "Wern"), (STOCK,), (STOCK,), (WREN,), (WREN, 'question = "Well?"')]:
        instance(*day)
        invariants("canary")
    assert [alert["message"].splitlines()[0] for alert in web.at("/hook")] == [
        "regressed: bot is stranger",
        "not compared: bot is stranger; last time it was judged by other settings",
        "fixed: bot is identity",
    ]


def test_a_history_from_the_first_release_goes_on(invariants):
    first = json.loads(Path(shutil.copy(HERE / "history-format-1.json", "invariants.canary.json")).read_text())
    instance(WREN)
    run = invariants("canary")
    assert run.status == 0
    assert run.report["history"][0] == first["runs"][0] | {"inputs": None}
    assert not list(Path().glob("*.kept-*"))
