"""The pytest nodes of one config: a test for each case, run on the same engine as `invariants check`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from invariants.config import config_from
from invariants.engine.case import CONTROL, Case
from invariants.engine.check import Bench
from invariants.engine.findings import Counterexample, cause_of, causes, counterexample
from invariants.engine.plan import Scope
from invariants.engine.tally import Tally
from invariants.errors import UsageError
from invariants.inputs import read_toml
from invariants.redaction import hidden, hide
from invariants.report.terminal import story_lines, wrapped


class CaseResult(msgspec.Struct, omit_defaults=True):
    tally: Tally
    clauses: tuple[str, ...]
    counterexamples: list[Counterexample] = []
    # Each process sends these with its first result only.
    scope: Scope | None = None
    planned: dict[str, int] = {}  # how many cases are written for each clause


class ConfigFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            tables = read_toml(self.path)
            if tables and tables.keys() <= {"probe", "canary"}:
                return
            only = self.config.getoption("invariants_only")
            self.bench = Bench(config_from(tables, self.path), only, listed="excused").__enter__()
            self.config.add_cleanup(self.bench.__exit__)
            plan = self.bench.plan
            self.cases = [CONTROL, *plan.enumerated(), *plan.generated(self.config.getoption("invariants_seed"))]
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        self._control: Tally | None = None
        self._shrunk: dict[tuple[str, str], Counterexample] = {}
        for case in self.cases:
            yield CaseItem.from_parent(self, name=case.name, case=case)

    def run(self, case: Case) -> CaseResult:
        result = CaseResult(Tally(), case.clauses)
        if self._control is None:
            self._control = self.bench.run(CONTROL)
            result.scope = self.bench.plan.scope(f"--config {self.nodeid}")
            result.tally = Tally(left_out=dict(self.bench.plan.left_out), control=self._control.control)
            result.planned = {id: sum(id in case.clauses for case in self.cases) for id in self.bench.plan.clause_ids}
        if case == CONTROL or not self._control.control:
            result.tally.add(self._control if case == CONTROL else self.bench.run(case))
        return result

    def explain(self, result: CaseResult) -> str:
        """Why the test fails, if it does. The result gains the counterexamples."""
        control = self._control and self._control.control
        lines = [wrapped(f"the healthy control failed: {control}")] if control else []
        lines += [wrapped(result.tally.trouble, "inconclusive  ")] if result.tally.trouble else []
        for first, *_ in causes(result.tally.violations.values()):
            cause = cause_of(first)
            # Only a case that may become the cause's counterexample is worth shrinking.
            if cause not in self._shrunk or first.rank < self._shrunk[cause].rank:
                self._shrunk[cause] = counterexample(self.bench.world, first, read=self.bench.excuses.read)
                result.counterexamples.append(self._shrunk[cause])
            lines += [wrapped(f"{first.key.clause}: {first.message}", "violated  "), "  its shortest form so far:"]
            lines += story_lines(self._shrunk[cause].story)
        return "\n".join(lines)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.invariants_result: str | None = None

    def setup(self) -> None:
        """The case runs here, so that what it found has been reported before an interrupt can land in the shrinking."""
        assert isinstance(self.parent, ConfigFile)
        self._result = self.parent.run(self.case)
        self.invariants_result = msgspec.json.encode(hidden(self._result)).decode()

    def runtest(self) -> None:
        assert isinstance(self.parent, ConfigFile)
        failure = self.parent.explain(self._result)
        self.invariants_result = msgspec.json.encode(hidden(self._result)).decode()
        if failure:
            pytest.fail(failure, pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        return hide(str(super().repr_failure(excinfo, style)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
