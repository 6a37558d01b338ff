"""The content of gate.json."""

from typing import Literal

from msgspec import Struct

from invariants.changes import FAILING, Change
from invariants.engine.tally import Key
from invariants.engine.verdicts import ClauseResult, Finding
from invariants.probe.results import ProbeResult

FORMAT = 1

Part = Literal["clauses", "continuity", "migration", "probe"]


class ClauseChange(Struct):
    """A clause, a property of the move such as `continuity.identity`, or a cell of the probe."""

    id: str
    change: Change | Literal["inconclusive"]
    part: Part
    promise: str
    before: ClauseResult | None = None  # None for a side that does not have it, and for the move's own properties
    after: ClauseResult | None = None
    cause: str = ""  # why it is no longer tested, or what could not be compared
    compared: bool = True  # false if neither side was judged, so that `unchanged` says nothing
    inconclusive: bool = False  # the move can be neither blamed nor cleared
    # What the move broke. One that was seen across the move has no history file: its `counterexample` is empty.
    regressions: list[Finding] = []
    still_broken: list[Key] = []
    fixed: list[Key] = []

    @property
    def verdict(self) -> str:
        """The word for it in a report. `unchanged` is said only of what was really compared."""
        if self.inconclusive and not self.failing:
            return "inconclusive"
        return "not_compared" if self.change == "unchanged" and not self.compared else self.change

    def doubt(self, cause: str) -> None:
        """Something of it could not be compared. A cause that it has already is kept."""
        if not (self.failing or self.inconclusive):
            self.cause, self.inconclusive, self.fixed = cause, True, []

    @property
    def failing(self) -> bool:
        return self.change in FAILING


class SideSummary(Struct):
    config: str  # the file that was given
    at: str  # when it ran: ISO 8601, in UTC
    cases: int
    saved: bool = False


class GateReport(Struct):
    format: int
    status: int  # the exit status: 0 accepted, 1 rejected, 3 inconclusive
    before: SideSummary
    after: SideSummary
    migrate: str | None
    clauses: list[ClauseChange]
    lives: list[str]  # the scenarios that were run across the move
    renamed: dict[str, str]  # the old side's documents, folders, jobs and models that go by other names now
    problems: list[str]  # what keeps the gate from being green, besides its clauses
    notes: list[str]
    left_out: dict[str, str]  # case: why
    probe: ProbeResult | None = None

    @property
    def decision(self) -> str:
        return {0: "accepted", 1: "rejected"}.get(self.status, "inconclusive")
