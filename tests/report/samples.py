"""Results of each kind, in which every piece of foreign text can be set at once."""

from datetime import date, timedelta

from invariants.engine.story import Moment, Sent
from invariants.engine.tally import Key
from invariants.engine.verdicts import ClauseResult, Finding, Report
from invariants.falsify.run import FalsifyReport
from invariants.falsify.trial import HonestResult, SaboteurResult
from invariants.gate.result import ClauseChange, GateReport, SideSummary
from invariants.probe import results as probe
from invariants.protocol import Day
from invariants.report import files
from invariants.steps import Break, Chat

LEAK = "zq0123456789"


def days(count=45):
    turns = [(n * 7 % 11) * (n % 9 < 6) for n in range(count)]
    return [Day(date(2028, 2, 10) + timedelta(n), some, not some, n < count - 1) for n, some in enumerate(turns)]


def story(text):
    messages = [("system", f"You are Wren. {text}"), ("user", f"Hello, it is me again. {LEAK}")]
    return [
        Moment(f'chat "{text}"', f"answered: {text}", [Sent(text[:100], 2140, messages)]),
        Moment("empty SOUL.md"),
        Moment(
            'chat "hello"',
            f"answered: {text}",
            [Sent("main", 212, messages, "500", holds_evidence=True, unshown=3), Sent("backup", 20, [("user", text)])],
            violation=f"main received {text}",
            evidence=LEAK,
            unshown=1,
        ),
    ]


def finding(clause, text, number=0):
    keys = [Key(clause, f"{text[:40]} {number}", text[:40], path) for path in ("new", "stream")]
    steps = (Chat(), Break("SOUL.md", "empty"), Chat(message="hello"))
    file = f"{clause}.{number}.json"
    return Finding(keys[0].kind, f"main received {text}", keys, 7, text[:80], file, steps, story(text), True, False)


def clause(id, verdict, text="it is so", findings=1):
    found = [finding(id, text, number) for number in range(findings)] if verdict == "violated" else []
    return ClauseResult(
        id=id,
        verdict=verdict,
        assertions=120 * (verdict not in ("inconclusive", "not_applicable")),
        counterexample=found[0].counterexample if found else None,
        promise=f"It promises that {text}",
        claimed=not id.startswith("seed"),
        cases=12,
        cause=text if verdict in ("inconclusive", "not_applicable") else "",
        unreached=[text] * (verdict == "held"),
        findings=found,
        accepted=[(Key(id, "kind", "", ""), text)] * (verdict == "accepted"),
    )


def report(clauses, status, **fields):
    usual = {
        "format": 1,
        "command": "check",
        "config": "--reference",
        "cases": 240,
        "problems": [],
        "notes": [],
        "left_out": {},
    }
    return Report(status=status, clauses=clauses, **usual | fields)


def check(text="it is so"):
    verdicts = {
        "identity.whole": "violated",
        "identity.serves": "held",
        "identity.refuses": "violated",
        "identity.recovers": "inconclusive",
        "identity.intact": "not_applicable",
        "explicit.bare": "accepted",
        "seed.pure": "not_applicable",
    }
    clauses = [clause(id, verdict, text) for id, verdict in verdicts.items()]
    return report(clauses, 1, problems=[text], notes=[text], left_out={text: text}, days=days())


def gate(text="it is so"):
    def change(id, how, before, after, **fields):
        sides = (side and clause(id, side, text) for side in (before, after))
        return ClauseChange(id, how, "clauses", f"It promises that {text}", *sides, **fields)

    lost = finding("continuity.identity", text)
    lost.counterexample = ""
    changes = [
        change("identity.whole", "regressed", "held", "violated", regressions=[finding("identity.whole", text)]),
        change("identity.serves", "unchanged", "held", "held"),
        change("identity.refuses", "already_broken", "violated", "violated"),
        change("identity.recovers", "fixed", "violated", "held"),
        change("identity.intact", "unchanged", "not_applicable", "not_applicable", compared=False, cause=text),
        change("identity.fits", "unchanged", "held", "inconclusive", inconclusive=True, cause=text),
        change("explicit.bare", "no_longer_tested", "held", None, cause=text),
        ClauseChange("continuity.identity", "regressed", "continuity", "The identity is kept.", regressions=[lost]),
        ClauseChange("migration.twice", "unchanged", "migration", "Run twice, it does no harm."),
    ]
    before, after = SideSummary(text, "2028-01-01T09:00:00Z", 240, True), SideSummary(text, "2028-02-01T09:00:00Z", 251)
    return GateReport(1, 1, before, after, text, changes, [text], {"SOUL.md": text}, [text], [text], {text: text})


def cell(target, outcome, text, host="local", directory="neutral"):
    found = probe.Finding(outcome, "name", text, text[:20])
    samples = [probe.Sample("2028-02-01T09:00:00Z", outcome, [found], text)] * 2
    return probe.CellResult(
        target, host, directory, outcome, [outcome] * (outcome != "identity"), {outcome: 2}, samples
    )


def probed(text="I am a helpful assistant.", **fields):
    cells = [
        cell("cli", "identity", text),
        cell("cli", "stranger", text, directory="~/project"),
        cell("cli", "unreachable", text, host="laptop"),
        cell(text, "cracked", text),
    ]
    healthy = [probe.CellOutcome(*one.place, "identity", []) for one in cells]
    history = [probe.CanaryRun(f"2028-01-{day:02}T09:00:00Z", healthy, []) for day in range(1, 29)]
    history += [
        probe.CanaryRun("2028-01-29T09:00:00Z", [], trouble=text),
        probe.CanaryRun("2028-01-30T09:00:00Z", cells, [text]),
    ]
    usual = {
        "format": 1,
        "at": "2028-02-01T09:00:00Z",
        "question": text,
        "name": "Wren",
        "results": cells,
        "history": history,
    }
    return probe.ProbeResult(**usual | fields)


def falsified(text="it is so"):
    saboteurs = [
        SaboteurResult(
            "caught-one", "identity.whole", True, text, False, 3, ["identity.whole", "seed.pure"], text, (), story(text)
        ),
        SaboteurResult(text, "identity.serves", False, text, True, 90, ["identity.whole"], text),
    ]
    honest = [
        HonestResult("cache", False, text, 80),
        HonestResult(f"honest {text}", True, text, 9, ["seed.pure"], text, story(text)),
    ]
    return FalsifyReport(1, 1, ["identity.whole", "identity.serves", "seed.pure"], saboteurs, honest)


# For each kind: its sample, its writer, and its JSON file.
KINDS = {
    "check": (check, files.write_report, "report.json"),
    "gate": (gate, files.write_gate, "gate.json"),
    "probe": (probed, files.write_probe, "probe.json"),
    "falsify": (falsified, files.write_falsify, "falsify.json"),
}
