"""Runs `invariants check` for the canary."""

import sys
from pathlib import Path
from threading import Event

from msgspec import Struct

from invariants import inputs
from invariants.errors import UsageError
from invariants.probe.config import Probe
from invariants.probe.process import Launch, execute
from invariants.redaction import hide
from invariants.report.text import shorten

COMMAND = (sys.executable, "-m", "invariants", "check")
TIMEOUT_SECONDS = 3600
CLEAN_UP_SECONDS = 15


class Clause(Struct):
    id: str
    verdict: str


class Report(Struct):
    clauses: list[Clause]


def check_faults(probe: Probe, out: Path) -> list[str] | None:
    """What is wrong, or None when the config has no system to check."""
    if "system" not in inputs.read_toml(probe.path):
        return None
    report = out / "report.json"
    earlier = _written_at(report)
    launch = Launch([*COMMAND, f"--config={probe.path}", f"--out={out}"], grace=CLEAN_UP_SECONDS)
    finished = execute(launch, TIMEOUT_SECONDS, Event())
    if finished.status == 0:
        return []
    try:
        # A check that died before it opened its folder leaves yesterday's report there.
        clauses = inputs.read_json(report, Report).clauses if _written_at(report) != earlier else []
    except UsageError:
        clauses = []
    faults = [
        f"{clause.id} is {clause.verdict}" for clause in clauses if clause.verdict in ("violated", "inconclusive")
    ]
    cause = finished.failure or finished.stderr.strip().rpartition("\n")[2] or f"exit status {finished.status}"
    return faults or [f"it gave no verdict: {shorten(hide(cause), 200)}"]


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None
