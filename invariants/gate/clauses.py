"""Before against after: runs the new build on the old one's cases, and says what became of each clause."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain

from msgspec.structs import replace

from invariants.changes import compare
from invariants.config import Config
from invariants.engine.case import Case
from invariants.engine.check import Bench, Progress, run_cases
from invariants.engine.findings import SHRINK_SECONDS, Counterexample, counterexamples
from invariants.engine.judge import judge
from invariants.engine.tally import ClauseTally, Key, Tally, Violation
from invariants.engine.verdicts import ClauseResult, Run, conclude
from invariants.gate.blame import Blame
from invariants.gate.names import Names
from invariants.gate.result import ClauseChange
from invariants.gate.selection import Selection, invariant_of
from invariants.gate.sides import Crossing, Side, distinct, scope_of, written_for
from invariants.system import System
from invariants.world.world import World

_JUDGED = ("held", "violated")
_INTERMITTENT = "it comes and goes, and the old build has others of its kind but did not show this one. Mend it"
_NEVER_RAN = "only a case that the saved side never ran shows it. Mend it, or save that side again"
_OLD_BUILD_GONE = "it comes and goes, and the old build cannot be run again. Mend it, or give the old build's config"


@dataclass
class Comparison:
    before: Side
    old_config: Config | None  # None when the before side was saved
    old_claims: Sequence[str]
    forward: Crossing
    back: Names
    selection: Selection
    after: Side = field(default_factory=Side)
    excused: set[Key] = field(default_factory=set)
    undecided: dict[Key, str] = field(default_factory=dict)
    examples: list[Counterexample] = field(default_factory=list)

    def run(self, own: list[Case], unmatched: list[Case], jobs: int, progress: Progress | None) -> None:
        """`own` are the new side's cases; `unmatched`, those of them that the old build could have run and did not."""
        before, forward, config = self.before, self.forward, self.forward.to.config
        wanted = [clause.id for clause in before.scope.clauses if self.selection.has_clause(clause.id)]
        enumerated, generated = written_for(before.enumerated, wanted), written_for(before.generated, wanted)
        forward.note_losses(enumerated)
        known = {case.name for case in enumerated + generated if not forward.obstacle(case.steps)}
        shown = [
            Case(found.case, found.steps, (found.key.clause,))
            for found in before.tally.violations.values()
            if found.key.clause in wanted and found.case not in known
        ]
        if not (clauses := self.selection.clauses_of(config)):
            return
        apart = {case.name for case in unmatched}
        cases = distinct(forward.cases(enumerated + shown), (case for case in own if case.name not in apart))
        with Bench(config, clauses, jobs) as bench, ExitStack() as stack:
            shown_as = progress and partial(progress, side="after: ")
            tally = run_cases(bench, cases, forward.cases(generated), None, shown_as, into=self.after.tally)
            if unmatched and not self.old_config:
                self._run_unmatched(bench, unmatched, tally)
            self.after = Side(scope_of(bench.plan), tally)
            if before.tally.control:
                keys = {found.key for found in tally.violations.values()} - self.old_keys
                self.undecided |= dict.fromkeys(keys, "the old build does not work, so it could not be tried there")
            blame = Blame(bench.world, self._old_shows(stack), self.old_keys)
            blame.weigh(found for found in tally.violations.values() if found.key not in self.undecided)
            self.excused = blame.excused
            self.undecided |= dict.fromkeys(blame.undecided, _INTERMITTENT if self.old_config else _OLD_BUILD_GONE)
            self.examples = counterexamples(bench.world, self._blamed(), seconds=SHRINK_SECONDS / 2)

    @property
    def old_keys(self) -> set[Key]:
        new = {found.key for found in self.after.tally.violations.values()}
        return {self.forward.names.key(found.key, new) for found in self.before.tally.violations.values()}

    def changes(self) -> Iterator[ClauseChange]:
        old = _results(self.before, self.before.tally, [], "before.")
        new = _results(self.after, self.after.tally, self.examples, "after.")
        blamed = _results(self.after, self._blamed(), self.examples, "")
        old_keys = self.old_keys | self.excused
        rank = {id: number for number, id in enumerate(self.forward.to.config.clauses)}
        for id in sorted(old | new, key=lambda id: rank.get(id, len(rank))):
            if self.selection.has_clause(id):
                own = {key for key in old_keys if key.clause == id}
                yield self._change(id, old.get(id), new.get(id), own, blamed.get(id))

    def _change(
        self, id: str, old: ClauseResult | None, new: ClauseResult | None, was: set[Key], blamed: ClauseResult | None
    ) -> ClauseChange:
        found = {key for finding in new.findings for key in finding.keys} if new else set()
        doubts = [f"{key.kind} ({key.path}): {self.undecided[key]}" for key in sorted(found) if key in self.undecided]
        found -= self.undecided.keys()
        judged_before, judged_after = (bool(side and side.verdict in _JUDGED) for side in (old, new))
        promise = next(side.promise for side in (new, old) if side)
        entry = ClauseChange(id, compare(was, found), "clauses", promise, old, new)
        entry.regressions = blamed.findings if blamed else []
        entry.still_broken, entry.compared = sorted(was & found), judged_before and judged_after
        if lost := old and self._loss(old, new):
            entry.cause = lost
            entry.change = "regressed" if entry.change == "regressed" else "no_longer_tested"
        elif doubt := next(chain(doubts, self._unjudged(old, new)), ""):
            entry.cause, entry.inconclusive = doubt, True
        else:
            entry.fixed = sorted(was - found)
            entry.cause = "" if judged_after or not new else new.cause
        return entry

    def _unjudged(self, old: ClauseResult | None, new: ClauseResult | None) -> Iterator[str]:
        """Beside a violation too: a case that could not be judged may hide another."""
        if old and not self.old_config and not old.assertions and not written_for(self.before.enumerated, [old.id]):
            old = None  # the release that saved it had no case for this clause, so only the new side has it
        again = "" if self.old_config else " (it was saved, so mend that and save it again)"
        for name, side, remedy in (("new", new, ""), ("old", old, again)):
            if side and side.cause and side.verdict != "not_applicable":
                yield f"the {name} build could not be judged{remedy}: {side.cause}"

    def _loss(self, old: ClauseResult, new: ClauseResult | None) -> str:
        """Why the new side tests less of this clause than the old one did, if it does."""
        if not old.assertions or self.before.tally.control:
            return ""
        if new is None:
            return f"the new side does not claim [{invariant_of(old.id)}], or has no such clause"
        then, now = (side.tally.clauses.get(old.id, ClauseTally()) for side in (self.before, self.after))
        if new.verdict not in _JUDGED and (old.verdict in _JUDGED or not new.assertions):
            return new.cause
        if now.troubled > then.troubled:
            return new.cause
        if old.id in self.forward.lost:
            return self.forward.lost[old.id]
        for found in self.before.tally.violations.values():
            if found.key.clause == old.id and (why := self.forward.obstacle(found.steps)):
                return f"the history that showed it violated cannot be run again: {why}"
        covers_jobs = any(clause.id == old.id and clause.covers_jobs for clause in self.before.scope.clauses)
        for job, name in self.forward.names.jobs.items():
            if covers_jobs and _reached(job, then) and not _reached(name or job, now):
                return f"it no longer looks at the job `{job}`, which is exempt or does not call the model"
        return ""

    def _blamed(self) -> Tally:
        innocent = self.old_keys | self.excused | self.undecided.keys()
        tally = self.after.tally
        return replace(tally, violations={name: v for name, v in tally.violations.items() if v.key not in innocent})

    def _run_unmatched(self, bench: Bench, cases: list[Case], tally: Tally) -> None:
        found = run_cases(bench, cases, count_control=False)
        new_ground = {clause.id for clause in self.before.scope.clauses if clause.lacks}
        for name, violation in found.violations.items():
            clause = violation.key.clause
            if name not in tally.violations and clause not in new_ground and invariant_of(clause) in self.old_claims:
                self.undecided[violation.key] = _NEVER_RAN
        tally.add(found)
        for key in self.undecided.keys() & {
            self.forward.names.key(v.key) for v in self.before.tally.violations.values()
        }:
            del self.undecided[key]

    def _old_shows(self, stack: ExitStack) -> Callable[[Violation], bool] | None:
        if (config := self.old_config) is None:
            return None
        world = cache(lambda: stack.enter_context(World(config)))

        def shows(violation: Violation) -> bool:
            system: System = world().system
            back, clause = Crossing(self.back, system), config.clauses.get(violation.key.clause)
            if not clause or clause.invariant not in config.claims or system.lacks(clause.needs):
                return False
            if back.obstacle(violation.steps):
                return False
            case = Case(violation.case, back.history(violation.steps), ())
            found = judge(case, world().run(case.steps), [clause]).violations.values()
            return any(self.forward.names.key(one.key, [violation.key]) == violation.key for one in found)

        return shows


def _reached(job: str, counts: ClauseTally) -> bool:
    return f"job {job}" in counts.reached


def _results(side: Side, tally: Tally, examples: list[Counterexample], prefix: str) -> dict[str, ClauseResult]:
    results = conclude(Run(side.scope, tally, examples)).clauses
    for result in results:
        for finding in result.findings:
            finding.counterexample = prefix + finding.counterexample
        result.counterexample = result.findings[0].counterexample if result.findings else None
    return {result.id: result for result in results}
