"""Turns what a run found into a verdict for each clause, and an exit status."""

import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from invariants.engine.findings import Counterexample, causes, unshrunk
from invariants.engine.plan import Scope, ScopedClause
from invariants.engine.story import Moment
from invariants.engine.tally import ClauseTally, Key, Tally, Violation
from invariants.history import History
from invariants.protocol import Day

FORMAT = 1
INTERRUPTED = "the run was interrupted, so this report is partial. Run it again to its end"

Verdict = Literal["held", "violated", "inconclusive", "not_applicable", "accepted"]


class Run(Struct):
    """All that a run found, before any verdict. Shards are saved in this form."""

    scope: Scope
    tally: Tally
    counterexamples: list[Counterexample]
    interrupted: bool = False


class Finding(Struct):
    """One cause: the violations of one clause and kind."""

    kind: str
    message: str
    keys: list[Key]
    cases: int
    case: str
    counterexample: str  # a history file, relative to the report
    steps: History
    story: list[Moment]
    minimal: bool
    intermittent: bool


class ClauseResult(Struct):
    id: str
    verdict: Verdict
    assertions: int
    counterexample: str | None
    promise: str
    claimed: bool
    cases: int
    cause: str  # why it is inconclusive or does not apply; beside a violation, what else kept it from being judged
    unreached: list[str]
    findings: list[Finding]
    accepted: list[tuple[Key, str]]  # with the reason
    raced_assertions: int = 0  # those in cases with two acts at once, whose number differs from run to run
    raced_cases: int = 0
    relaxed: tuple[str, ...] = ()  # the settings by which the user asks less than its promise


class Report(Struct):
    format: int
    command: str
    status: int  # the exit status
    config: str  # the option that names the config on a command line; empty for the default
    cases: int
    clauses: list[ClauseResult]
    problems: list[str]  # what keeps the run from being green, besides its clauses
    notes: list[str]
    left_out: dict[str, str]
    days: list[Day] = []  # a weave that a look found, to draw as a calendar
    partial: bool = False  # the run was interrupted, or left out cases that the system could have run


def conclude(run: Run, command: str = "check") -> Report:
    clauses = [_result(clause, run) for clause in run.scope.clauses]
    problems = _problems(run, clauses)
    verdicts = {clause.verdict for clause in clauses}
    status = 1 if "violated" in verdicts else 3 if "inconclusive" in verdicts or problems else 0
    tally = run.tally
    left_out = dict(sorted(tally.left_out.items()))
    return Report(
        FORMAT,
        command,
        status,
        run.scope.config,
        tally.cases,
        clauses,
        problems,
        sorted(tally.notes),
        left_out,
        tally.days,
        run.interrupted or tally.cut_short,
    )


def _result(clause: ScopedClause, run: Run) -> ClauseResult:
    counts = run.tally.clauses.get(clause.id, ClauseTally())
    listed = {number: entry for number, entry in enumerate(run.scope.accepted) if entry[0].clause == clause.id}
    found = [entry for number, entry in listed.items() if number in run.tally.excused]
    stale = [key for number, (key, _) in listed.items() if number not in run.tally.excused and run.scope.exhaustive]
    new = causes(violation for violation in run.tally.violations.values() if violation.key.clause == clause.id)
    findings = [_finding(cause, number, run.counterexamples) for number, cause in enumerate(new)]
    cause = _doubt(clause, counts, run, sorted(stale))
    verdict: Verdict = "violated" if findings else "inconclusive" if cause else "accepted" if found else "held"
    if clause.lacks and not cause:
        verdict, cause = "not_applicable", f"it needs {' and '.join(clause.lacks)}"
    jobs = [f"job {job}" for job in run.scope.model_jobs if clause.covers_jobs and job not in run.tally.jobs_calling]
    return ClauseResult(
        clause.id,
        verdict,
        counts.assertions,
        findings[0].counterexample if findings else None,
        clause.promise,
        clause.claimed,
        counts.cases,
        cause,
        [] if clause.lacks else _unreached((*clause.paths, *clause.pinned), counts) + jobs,
        findings,
        list(dict.fromkeys(found)),
        counts.raced_assertions,
        counts.raced_cases,
        () if clause.lacks else clause.relaxed,
    )


def _unreached(paths: Iterable[str], counts: ClauseTally) -> list[str]:
    reached = counts.reached
    return [path for path in dict.fromkeys(paths) if path not in reached]


def _doubt(clause: ScopedClause, counts: ClauseTally, run: Run, stale: list[Key]) -> str:
    """Why the clause cannot be said to hold, whatever its assertions."""
    tally = run.tally
    if clause.lacks:
        pin = "require" if clause.required else "reach" if clause.pinned else ""
        return clause.obstacle or (pin and f"check.{pin} pins it, but it needs {' and '.join(clause.lacks)}")
    if tally.control:
        return f"the healthy control failed: {tally.control}"
    if unjudged := _unjudged(counts, run):
        return unjudged
    silent = sorted((tally.jobs_run - tally.jobs_calling).intersection(run.scope.model_jobs))
    if clause.covers_jobs and silent:
        return (
            f"the job `{silent[0]}` never called the model. "
            "Give it `prepare` steps, or say that it needs none with `calls_model = false`"
        )
    if not counts.assertions:
        return "it made no assertion: no case that ran gave it anything to look at"
    if lost := _unreached(clause.pinned, counts):
        remedy = "Run every case" if tally.cut_short else "Mend the system, or drop the pin"
        return f"check.reach pins paths that no case took: {', '.join(lost)}. {remedy}"
    for setting, path in clause.files if not tally.cut_short else ():
        if path not in counts.reached:
            return f"no case could damage the file that {setting} names. Give its path from the home"
    if stale:
        return f"an accepted violation no longer reproduces ({stale[0]}). Drop it with `invariants accept --prune`"
    return ""


def _unjudged(counts: ClauseTally, run: Run) -> str:
    causes = [f"{counts.troubled} of its cases could not be judged. The first: {counts.trouble}"] * bool(
        counts.troubled
    )
    causes += [f"some of its cases did not run, because {counts.unrun}"] * bool(counts.unrun)
    causes += ["the run was interrupted"] * run.interrupted
    return "\nBesides, ".join(causes)


def _finding(cause: list[Violation], number: int, shrunk: list[Counterexample]) -> Finding:
    first = cause[0]
    same = (example for example in shrunk if (example.key, example.rank) == (first.key, first.rank))
    example = next(same, None) or unshrunk(first)
    suffix = f".{number + 1}-{re.sub(r'[^a-z0-9]+', '-', first.key.kind.lower())[:40]}" if number else ""
    return Finding(
        first.key.kind,
        example.message,
        sorted(violation.key for violation in cause),
        sum(violation.cases for violation in cause),
        example.case,
        f"{first.key.clause}{suffix}.json",
        example.steps,
        example.story,
        example.minimal,
        example.intermittent,
    )


def _problems(run: Run, clauses: list[ClauseResult]) -> list[str]:
    claimed: dict[str, list[ClauseResult]] = {}
    for clause in clauses:
        if clause.claimed:
            claimed.setdefault(clause.id.partition(".")[0], []).append(clause)
    problems = [
        f"[{name}] is claimed, but none of its selected clauses applies: {own[0].id}: {own[0].cause}"
        for name, own in claimed.items()
        if all(clause.verdict == "not_applicable" for clause in own)
    ]
    if run.tally.control and not any(clause.verdict == "inconclusive" for clause in clauses):
        problems.append(f"the healthy control failed: {run.tally.control}")
    problems += [INTERRUPTED] * run.interrupted
    return problems if clauses or problems else ["no clause found anything to look at"]
