"""What the pages of a check and of the gate both show: causes, problems and notes."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from invariants.engine.verdicts import Finding
from invariants.report.markup import Markup, tag
from invariants.report.outline import Entry
from invariants.report.page import bullets, card, fold, prose, section
from invariants.report.terminal import counted
from invariants.report.text import shorten
from invariants.report.timeline import timeline


def replay_command(finding: Finding, out: Path, config_option: str) -> str:
    """Empty for a finding that has no history file."""
    command = f"invariants replay {shlex.quote(str(out / finding.counterexample))} {config_option}".rstrip()
    return command if finding.counterexample else ""


def cause(finding: Finding, command: str, opened: bool = False) -> Markup:
    facts = [shorten(finding.kind, 80), f"seen {counted(finding.cases, 'time')}"]
    if finding.story:
        facts.append(counted(len(finding.story), "step") + ", each needed" * finding.minimal)
    facts += ["intermittent"] * finding.intermittent
    ways = [" ".join(filter(None, (key.subject, key.path and f"({key.path})"))) for key in finding.keys]
    link = tag("a", "this history", href=quote(finding.counterexample, errors="replace"))
    return tag(
        "div.cause",
        fold(
            [finding.message, tag("small", " · ".join(facts))],
            timeline(finding.story) or (command and tag("p.quiet", "A replay tells this story.")),
            fold(f"Seen in {len(ways):,} ways", bullets(ways)) if len(ways) > 1 else None,
            command and [tag("p.replay", "Replay ", link, ":"), tag("pre.command", command)],
            opened=opened,
        ),
    )


def problem_entries(problems: list[str]) -> Iterator[Entry]:
    return (
        Entry("run", f"problem {n}", "problem", "error", text, f"problem: {text}") for n, text in enumerate(problems, 1)
    )


def problem_cards(problems: list[str]) -> Iterator[Markup]:
    return (card("problem", "with the run", tag("p.verbatim", text)) for text in problems)


def notes(texts: list[str], left_out: dict[str, str]) -> Markup:
    by_reason: dict[str, list[str]] = {}
    for case, why in left_out.items():
        by_reason.setdefault(why, []).append(case)
    omissions = (
        fold(prose(f"{counted(len(cases), 'case')} left out, because {why}"), bullets(cases))
        for why, cases in by_reason.items()
    )
    return section("Notes", bullets(texts), omissions)
