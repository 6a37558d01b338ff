"""Probes every target, on every host, in every directory."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from threading import Event

from invariants.probe.asking import ask
from invariants.probe.baseline import compare_cells
from invariants.probe.config import NEUTRAL, Probe, ProbeSettings, Target
from invariants.probe.judge import QUOTE_LIMIT, judge, refusal
from invariants.probe.process import ANSWER_LIMIT, Finished
from invariants.probe.redaction import redact
from invariants.probe.results import (
    BEST_TO_WORST,
    Baseline,
    CanaryRun,
    Cell,
    CellResult,
    Finding,
    ProbeResult,
    Sample,
    now,
)
from invariants.report.text import shorten

STORED_ANSWER_LIMIT = 4000


def run_probe(probe: Probe, baseline: Baseline | None = None, history: list[CanaryRun] | None = None) -> ProbeResult:
    """`history` is only carried into the result, for the reports."""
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
    return ProbeResult(
        format=1,
        at=started,
        question=settings.question,
        name=settings.name,
        results=results,
        baseline_at=baseline.at if baseline else None,
        changes=compare_cells(baseline.results, results) if baseline else None,
        history=history,
    )


def _cells(target: Target, settings: ProbeSettings) -> list[Cell]:
    projects = settings.directories if target.directories is None else target.directories
    places = product(target.hosts or settings.hosts, (NEUTRAL, *(projects if target.command else ())))
    return [Cell(target.name, host, directory) for host, directory in dict.fromkeys(places)]


def _probe_cell(probe: Probe, target: Target, cell: Cell, stop: Event) -> CellResult:
    samples: list[Sample] = []
    while len(samples) < probe.settings.samples and not stop.is_set():
        samples.append(_sample(ask(probe, target, cell, stop), probe.settings))
    counts = Counter(sample.outcome for sample in samples)
    faults = {finding.fault for sample in samples for finding in sample.findings} - {"identity"}
    return CellResult(*cell.place, max(counts, key=BEST_TO_WORST.index), sorted(faults), dict(counts), samples)


def _sample(finished: Finished, settings: ProbeSettings) -> Sample:
    answer, log = redact(finished.stdout, settings), redact(finished.stderr[-ANSWER_LIMIT:], settings)
    if refused := refusal(answer, settings) or refusal(log, settings):
        findings = [refused]
    elif finished.status == 0:
        findings = judge(answer, settings)
    else:
        # What a failing command prints is an error message, so it is not judged as a stranger's words.
        reason = redact(finished.failure or f"it exited with status {finished.status}", settings)
        last_line = (log.strip() or answer.strip()).rpartition("\n")[2]
        findings = [Finding("unreachable", "no_answer", reason, shorten(last_line, QUOTE_LIMIT))]
    return Sample(now(), findings[0].outcome, findings, answer.strip()[:STORED_ANSWER_LIMIT])
