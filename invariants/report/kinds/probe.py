"""A probe of live instances, or one flight of the canary."""

from collections.abc import Iterator

from invariants.changes import FAILING
from invariants.probe.results import NOTHING_JUDGED, CanaryRun, CellChange, CellResult, ProbeResult, Sample
from invariants.report.markup import Content, Markup, join, tag
from invariants.report.outline import SIGNS, Entry, Outline, Result, tone_of
from invariants.report.page import badge, bullets, card, fold, grid, section
from invariants.report.terminal import counted
from invariants.report.text import clip
from invariants.report.timeline import marked

_MOST_SAMPLES, _LONGEST_ANSWER = 10, 1500

Place = tuple[str, str, str]


def outline(result: ProbeResult) -> Outline:
    changes = {change.place: change for change in result.changes or ()}
    dropped = [change for change in changes.values() if change.after is None]
    entries = [_entry(cell, changes.get(cell.place), result.answered) for cell in result.results]
    entries += [Entry(one.target, one.label, one.change, "failure", "only the baseline has it") for one in dropped]
    checked = result.check_faults
    entries += [Entry("canary", "the mocked check", "red", "failure", "; ".join(checked))] * bool(checked)
    numbered = sorted(enumerate(result.results), key=lambda pair: not pair[1].faults)
    sections = [
        section("The mocked check", bullets(checked)),
        section("The baseline", bullets(result.notes)),
        section("The grid", _grid(result.results, changes), lead=f"Each was asked: “{result.question}”"),
        section("No longer tested", bullets(change.label for change in dropped)),
        section("The canary's history", _history(result.history or []), lead="One column for each run, newest first."),
        section("The answers", (_answers(number, cell, changes.get(cell.place)) for number, cell in numbered)),
    ]
    answers = sum(len(cell.samples) for cell in result.results)
    extent = f"{counted(answers, 'answer')} at {result.at}"
    extent += f", against the baseline of {result.baseline_at}" * bool(result.baseline_at)
    headline = "The mocked check is red" if checked and not result.red else _headline(result)
    return Outline("probe", result.status, headline, extent, entries, sections)


def _headline(result: ProbeResult) -> str:
    faulty, instances = sum(bool(cell.faults) for cell in result.results), counted(len(result.results), "instance")
    if worse := sum(one.change in FAILING and not one.unlike for one in result.changes or ()):
        return f"{counted(worse, 'instance')} worse than the baseline"
    if result.red:
        return f"{faulty} of {instances} did not answer as {result.name}"
    if not result.answered:
        return f"Inconclusive: {NOTHING_JUDGED}"
    return f"Nothing is worse; {faulty} already broken" if faulty else f"{instances} answered as {result.name}"


def _entry(cell: CellResult, change: CellChange | None, any_answered: bool) -> Entry:
    failing = change.change in FAILING if change else bool(cell.faults)
    result: Result = "skipped" if cell.faults else "passed"
    if failing:
        result = "error" if cell.outcome == "unreachable" else "failure"
    elif not any_answered:
        result = "error"
    reasons = [finding.reason + f': "{finding.quote}"' * bool(finding.quote) for finding in cell.findings]
    message = (f"{change.in_words}; " if change else "") + "; ".join(reasons)
    detail = "\n  ".join([f"{cell.outcome}  {cell.label}", *reasons])
    return Entry(cell.target, cell.label, cell.outcome, result, message, detail)


def _grid(cells: list[CellResult], changes: dict[Place, CellChange]) -> Markup:
    directories = list(dict.fromkeys(cell.directory for cell in cells))
    rows: dict[tuple[str, str], dict[str, Content]] = {}
    for number, cell in enumerate(cells):
        link = tag("a", badge(cell.outcome), href=f"#answer-{number}")
        rows.setdefault((cell.target, cell.host), {})[cell.directory] = link, _aside(cell, changes.get(cell.place))
    return grid(
        "fleet",
        "Each target on each host, by directory",
        ["Target and host", *directories],
        (
            (tag("th", target, tag("small", host), scope="row"), (tag("td", row.get(one, "–")) for one in directories))
            for (target, host), row in rows.items()
        ),
    )


def _aside(cell: CellResult, change: CellChange | None) -> Markup:
    facts = [f"{cell.counts.get(cell.outcome, 0)} of {len(cell.samples)} answers"] * (len(cell.samples) > 1)
    if change:
        was = f"; was {change.before}" * (change.before != change.after) if change.before else "; new"
        facts.append(change.in_words + (f": {change.unlike}" if change.unlike else was))
    return join(facts and tag("small", ", ".join(facts)))


def _answers(number: int, cell: CellResult, change: CellChange | None) -> Markup:
    samples = sorted(cell.samples, key=lambda sample: sample.outcome != cell.outcome)
    others = samples[1:_MOST_SAMPLES]
    return card(
        cell.outcome,
        [cell.label, _aside(cell, change)],
        map(_sample, samples[:1]),
        fold(counted(len(others), "more answer"), map(_sample, others)) if others else None,
        anchor=f"answer-{number}",
    )


def _sample(sample: Sample) -> Content:
    quote = next((finding.quote for finding in sample.findings if finding.quote), "")
    answer = tag("blockquote", marked(clip(sample.answer, _LONGEST_ANSWER), quote)) if sample.answer.strip() else None
    return answer, (tag("p.quiet", f"{finding.outcome}: {finding.reason}") for finding in sample.findings)


def _history(runs: list[CanaryRun]) -> Content:
    if not runs:
        return None
    newest_first = runs[::-1]
    rows: dict[str, dict[int, tuple[str, str]]] = {}
    for number, run in enumerate(newest_first):
        for label, verdict, words in _observations(run):
            rows.setdefault(label, {})[number] = verdict, f"{run.at}: {clip(words, 200)}"
    headings = ["Instance", *(tag("span", run.at[:10]) for run in newest_first)]
    lines = (
        (tag("th", label, scope="row"), (tag("td", _dot(*row[n]) if n in row else None) for n in range(len(runs))))
        for label, row in rows.items()
    )
    seen = sorted({verdict for row in rows.values() for verdict, _ in row.values()})
    legend = tag("p.legend", (tag("span", _dot(verdict, verdict), verdict) for verdict in seen))
    return legend, grid("matrix.history", "The canary's runs", headings, lines)


def _observations(run: CanaryRun) -> Iterator[tuple[str, str, str]]:
    """What each row shows of this run: its label, a verdict, and the words for it."""
    yield from ((cell.label, cell.outcome, ", ".join(cell.faults) or cell.outcome) for cell in run.results)
    if run.check is not None:
        yield "the mocked check", "red" if run.check else "green", "; ".join(run.check) or "green"
    if run.trouble:
        yield "the canary itself", "problem", run.trouble


def _dot(verdict: str, words: str) -> Markup:
    tone = tone_of(verdict)
    sign = verdict[0].upper() if tone == "bad" and verdict != "red" else SIGNS[tone]
    return tag(f"b.dot.{tone}", sign, title=words, role="img", aria_label=words)
