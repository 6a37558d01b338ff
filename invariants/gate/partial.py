"""What a gate has found so far, for the report of one that is interrupted."""

from collections.abc import Collection
from dataclasses import dataclass, field

from invariants.engine.tally import Key, Tally
from invariants.engine.verdicts import INTERRUPTED
from invariants.gate.result import FORMAT, ClauseChange, GateReport, SideSummary
from invariants.probe.results import now


@dataclass
class SoFar:
    properties: list[ClauseChange] = field(default_factory=list)  # once every scenario has crossed
    old_keys: Collection[Key] = ()
    after: Tally = field(default_factory=Tally)

    def report(self, before: str, after: str, migrate: str | None) -> GateReport:
        """A new violation has not been tried again on both builds, so it is not blamed on the move."""
        changes: dict[str, ClauseChange] = {}
        for found in self.after.violations.values():
            if found.key not in self.old_keys and found.key.clause not in changes:
                cause = f"the new build violates it, in {found.case}: {found.message}"
                changes[found.key.clause] = ClauseChange(
                    found.key.clause, "inconclusive", "clauses", "", cause=cause, inconclusive=True
                )
        sides = SideSummary(before, now(), 0), SideSummary(after, now(), self.after.cases)
        clauses = [*changes.values(), *(change for change in self.properties if change.failing)]
        return GateReport(FORMAT, 130, *sides, migrate, clauses, [], {}, [INTERRUPTED], [], {})
