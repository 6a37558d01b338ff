"""Runs a new violation again on both builds, so that one which comes and goes is not blamed on the move."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from invariants.engine.findings import breach, causes
from invariants.engine.tally import Key, Violation
from invariants.world.world import World

_ROUNDS = 2
_ROUNDS_IF_FAMILIAR = 4  # the old build breaks the same clause in the same manner elsewhere
_PATIENT_ROUNDS = 20


@dataclass
class Blame:
    new: World
    old_shows: Callable[[Violation], bool] | None  # None when the old build is gone
    old_keys: Collection[Key]
    excused: set[Key] = field(default_factory=set)
    undecided: set[Key] = field(default_factory=set)

    def weigh(self, violations: Iterable[Violation]) -> None:
        """One violation that stands is enough to blame the rest of its cause."""
        familiar = {(key.clause, key.kind) for key in self.old_keys}
        for cause in causes(violation for violation in violations if violation.key not in self.old_keys):
            any(self._stands(one, (one.key.clause, one.key.kind) in familiar) for one in cause)

    def _stands(self, violation: Violation, familiar: bool) -> bool:
        rounds = range(_ROUNDS_IF_FAMILIAR if familiar else _ROUNDS)
        steady = all(breach(self.new.run(violation.steps), violation.key) for _ in rounds)
        tries = rounds if steady else range(_PATIENT_ROUNDS)
        if self.old_shows and any(self.old_shows(violation) for _ in tries):
            self.excused.add(violation.key)
        elif steady or (self.old_shows and not familiar):
            return True
        else:
            self.undecided.add(violation.key)
        return False
