"""What a probe finds and stores. Readers ignore unknown fields, so a later release may add some."""

from collections import Counter
from datetime import UTC, datetime
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import force_setattr

from invariants.changes import FAILING, Change
from invariants.probe.config import LOCAL, NEUTRAL

Outcome = Literal["identity", "cracked", "unreachable", "refused", "stranger"]
BEST_TO_WORST: tuple[Outcome, ...] = get_args(Outcome)
NOTHING_JUDGED = "no instance gave an answer to judge"
STORED_ANSWER_LIMIT = 4000


class Finding(Struct, frozen=True):
    outcome: Outcome
    rule: str
    reason: str
    quote: str

    @property
    def fault(self) -> str:
        """What a comparison sees. A stranger who words it differently today is the same fault."""
        return f"cracked: {self.rule}" if self.outcome == "cracked" else self.outcome


class Sample(Struct, frozen=True):
    at: str
    outcome: Outcome
    findings: list[Finding]
    answer: str


class Cell(Struct, frozen=True):
    """One target on one host in one directory."""

    target: str
    host: str
    directory: str

    @property
    def place(self) -> tuple[str, str, str]:
        return (self.target, self.host, self.directory)

    @property
    def label(self) -> str:
        host = "" if self.host == LOCAL else f" on {self.host}"
        return self.target + host + ("" if self.directory == NEUTRAL else f" in {self.directory}")


class CellOutcome(Cell, frozen=True):
    outcome: Outcome
    faults: list[str]

    @property
    def answered(self) -> bool:
        """Whether a model spoke. A refusal comes before any model does."""
        return self.outcome not in ("unreachable", "refused")


class CellResult(CellOutcome, frozen=True):
    counts: dict[Outcome, int]
    samples: list[Sample]

    @classmethod
    def of(cls, cell: Cell, samples: list[Sample]) -> CellResult:
        counts = Counter(sample.outcome for sample in samples)
        faults = {finding.fault for sample in samples for finding in sample.findings} - {"identity"}
        return cls(*cell.place, max(counts, key=BEST_TO_WORST.index), sorted(faults), dict(counts), samples)

    @property
    def answered(self) -> bool:
        return bool(self.counts.keys() - {"unreachable", "refused"})

    @property
    def findings(self) -> list[Finding]:
        """One for each fault, worst first; for a healthy cell, the one that shows it."""
        found = {finding.fault: finding for sample in self.samples for finding in sample.findings}
        shown = [finding for fault, finding in found.items() if fault in self.faults or not self.faults]
        return sorted(shown, key=lambda finding: -BEST_TO_WORST.index(finding.outcome))


class CellChange(Cell, frozen=True):
    change: Change
    before: Outcome | None
    after: Outcome | None
    unlike: str = ""  # why the earlier answers say nothing of today's, so that they excuse no fault

    @property
    def in_words(self) -> str:
        return "not compared" if self.unlike else self.change.replace("_", " ")


class Inputs(Struct, frozen=True):
    """Digests of the settings that decided a run's outcomes."""

    question: str
    rules: str
    targets: dict[str, str]  # what each one runs


class CanaryRun(Struct, frozen=True):
    at: str
    results: list[CellOutcome]
    check: list[str] | None = None  # what the mocked check found wrong; None when it was not run
    trouble: str | None = None  # why the canary could not run
    inputs: Inputs | None = None  # None in files from version 0.1.0

    @property
    def red(self) -> bool:
        return bool(self.trouble or self.check or any(cell.faults for cell in self.results))


class Baseline(Struct, frozen=True):
    format: int
    at: str
    question: str
    name: str
    results: list[CellResult]
    inputs: Inputs | None = None  # None in files from version 0.1.0


class ProbeResult(Baseline, frozen=True):
    """The content of probe.json."""

    baseline_at: str | None = None
    changes: list[CellChange] | None = None
    history: list[CanaryRun] | None = None
    notes: list[str] = []  # on how the baseline was read
    status: int = 0  # 0 green, 1 red, 3 inconclusive; always worked out from the rest

    def __post_init__(self) -> None:
        force_setattr(self, "status", 1 if self.red or self.check_faults else 0 if self.answered else 3)

    @property
    def answered(self) -> bool:
        return any(cell.answered for cell in self.results)

    @property
    def check_faults(self) -> list[str]:
        """The canary also runs the mocked check, and is red when that is. A probe's history holds only other runs."""
        return [fault for run in self.history or () if run.at == self.at for fault in run.check or ()]

    @property
    def red(self) -> bool:
        if self.changes is None:
            return any(cell.faults for cell in self.results)
        return any(cell.change in FAILING for cell in self.changes)


def now() -> str:
    """Every `at` is such a time: ISO 8601, in UTC."""
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
