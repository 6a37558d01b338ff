"""Probes every target, on every host, in every directory."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from threading import Event

from invariants import redaction
from invariants.probe.asking import ask
from invariants.probe.baseline import compare_with
from invariants.probe.config import NEUTRAL, Probe, ProbeSettings, Target
from invariants.probe.judge import QUOTE_LIMIT, judge, refusal
from invariants.probe.likeness import inputs_of
from invariants.probe.process import ANSWER_LIMIT, Finished
from invariants.probe.results import (
    STORED_ANSWER_LIMIT,
    Baseline,
    CanaryRun,
    Cell,
    CellResult,
    Finding,
    ProbeResult,
    Sample,
    now,
)
from invariants.redaction.values import shaped
from invariants.report.text import shorten


def run_probe(
    probe: Probe, baseline: Baseline | None = None, history: list[CanaryRun] | None = None, migrated: bool = False
) -> ProbeResult:
    """`history` is only carried into the result, for the reports. With `migrated`, targets may have changed."""
    settings, started, stop = probe.settings, now(), Event()
    pool = ThreadPoolExecutor(settings.jobs)
    try:
        pending = [
            pool.submit(_probe_cell, probe, target, cell, stop)
            for target in settings.targets
            for cell in _cells(target, settings)
        ]
        results = [future.result() for future in pending]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    changes, notes = compare_with(baseline, results, settings, migrated) if baseline else (None, [])
    return ProbeResult(
        format=1,
        at=started,
        question=settings.question,
        name=settings.name,
        results=results,
        inputs=inputs_of(settings),
        baseline_at=baseline.at if baseline else None,
        changes=changes,
        history=history,
        notes=notes,
    )


def _cells(target: Target, settings: ProbeSettings) -> list[Cell]:
    projects = settings.directories if target.directories is None else target.directories
    places = product(target.hosts or settings.hosts, (NEUTRAL, *(projects if target.command else ())))
    return [Cell(target.name, host, directory) for host, directory in dict.fromkeys(places)]


def _probe_cell(probe: Probe, target: Target, cell: Cell, stop: Event) -> CellResult:
    samples: list[Sample] = []
    while len(samples) < probe.settings.samples and not stop.is_set():
        samples.append(_sample(ask(probe, target, cell, stop), probe.settings))
    return CellResult.of(cell, samples)


def _sample(finished: Finished, settings: ProbeSettings) -> Sample:
    answer, log = finished.stdout, finished.stderr[-ANSWER_LIMIT:]
    # A quote may lose the prefix by which a key is known.
    redaction.learn(shaped(f"{answer}\n{log}"))
    if refused := refusal(answer, settings) or refusal(log, settings):
        findings = [refused]
    elif finished.status == 0:
        findings = judge(answer, settings)
    else:
        # What a failing command prints is an error message, so it is not judged as a stranger's words.
        reason = finished.failure or f"it exited with status {finished.status}"
        last_line = (log.strip() or answer.strip()).rpartition("\n")[2]
        findings = [Finding("unreachable", "no_answer", reason, shorten(last_line, QUOTE_LIMIT))]
    return Sample(now(), findings[0].outcome, findings, answer.strip()[:STORED_ANSWER_LIMIT])
