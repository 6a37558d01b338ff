"""Decides which clauses judge a system, and which cases run in which order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec import Struct

from invariants.config import Config
from invariants.engine.accepted import load_accepted
from invariants.engine.case import CONTROL, Case
from invariants.engine.tally import Key
from invariants.errors import UsageError
from invariants.history import load_history
from invariants.spec import Clause, Family
from invariants.system import System, need_in_words

_CLOCK_NOT_HELD = (
    "the clock of the adapter's Python could not be set. Install time-machine in that interpreter, or have the "
    "adapter's methods take `now`"
)


class ScopedClause(Struct):
    id: str
    promise: str
    claimed: bool
    lacks: list[str]  # empty if it applies
    required: bool
    covers_jobs: bool
    paths: tuple[str, ...]
    pinned: tuple[str, ...] = ()  # the paths without which it is inconclusive
    files: tuple[tuple[str, str], ...] = ()  # likewise, each with the setting that names its file
    relaxed: tuple[str, ...] = ()  # the settings by which the user asks less than its promise
    obstacle: str = ""  # why it is inconclusive for what it lacks, where that is the harness's own shortcoming


class Scope(Struct):
    """All that turning a tally into verdicts needs, as plain data, so that it can be done away from the system."""

    config: str  # the option that names the config on a command line; empty for the default
    clauses: list[ScopedClause]
    model_jobs: list[str]
    accepted: list[tuple[Key, str]]
    exhaustive: bool = True  # the accepted entries' own histories are among the cases, so each has to reproduce


def selection(config: Config, only: Sequence[str]) -> list[Clause]:
    if not config.claims:
        raise UsageError(f"{config.path}: no invariant is claimed. Add a table such as [identity].")
    clauses = config.select(list(only) or list(config.invariants), "--only")
    for name in only:
        if (table := name.partition(".")[0]) not in config.claims:
            raise UsageError(f"--only {name}: {config.path} does not claim it. Add the table [{table}].")
    return clauses


def _asks_less(value: object, setting: msgspec.structs.FieldInfo) -> bool:
    default = setting.default if setting.default_factory is msgspec.NODEFAULT else setting.default_factory()
    return bool(value > default if type(default) in (int, float) else value != default)


class Plan:
    def __init__(self, system: System, only: Sequence[str] = ()) -> None:
        self.system, self.config = system, system.config
        self.selected = selection(self.config, only)
        self.clauses = [clause for clause in self.selected if not self._lacks(clause)]
        self.clause_ids = tuple(clause.id for clause in self.clauses)
        self.accepted = [entry for entry in load_accepted(self.config) if entry.clause in self.clause_ids]
        self.left_out: dict[str, str] = {}

    def scope(self, config_option: str = "") -> Scope:
        required = self.config.select(self.config.check.require, "check.require")
        clauses = [
            ScopedClause(
                clause.id,
                clause.promise,
                clause.invariant in self.config.claims,
                self._lacks(clause),
                clause in required,
                clause.covers_jobs,
                clause.paths,
                self.config.check.pins.get(clause.id, ()),
                tuple((setting, path) for setting, path in clause.files if self.config.has(setting)),
                self._relaxed(clause),
                self._obstacle(clause),
            )
            for clause in self.selected
        ]
        accepted = [(entry.key, entry.reason) for entry in self.accepted]
        return Scope(config_option, clauses, self.system.model_jobs, accepted)

    def enumerated(self) -> list[Case]:
        """Saved histories, then one case from each family in turn, so that every clause is exercised early."""
        families = [list(self._cases_of(family)) for family in self._families()]
        in_turn = [case for layer in zip_longest(*families) for case in layer if case]
        cases: dict[bytes, Case] = {msgspec.json.encode(CONTROL.steps): CONTROL}
        for case in (*self._stored(), *in_turn):
            same = cases.setdefault(history := msgspec.json.encode(case.steps), case)
            if same not in (case, CONTROL):
                cases[history] = Case(same.name, same.steps, tuple(dict.fromkeys(same.clauses + case.clauses)))
        return list(cases.values())[1:]

    def generated(self, seed: int, endless: bool = False) -> Iterator[Case]:
        if self.clauses and self.config.check.search != 0:
            from invariants.engine.search import search  # Hypothesis is slow to import

            yield from search(self, seed, endless)

    def saved_files(self) -> list[Path]:
        return sorted((self.config.here / self.config.check.histories).glob("[!.]*.json"))

    def accepted_cases(self) -> Iterator[Case]:
        """One for each entry. Several faults may share a key."""
        seen: Counter[Key] = Counter()
        for entry in self.accepted:
            seen[entry.key] += 1
            name = f"accepted: {entry.key}" + f" ({seen[entry.key]})" * (seen[entry.key] > 1)
            yield Case(name, entry.steps, (entry.clause,))

    def runnable(self, case: Case) -> bool:
        """A case that was written for another system, or another build, is left out and listed if it cannot run."""
        why = self.system.cannot_run(case.steps)
        if not why and self.system.too_long(case.steps):
            why = "its message is too long for an argument (without {message}, it goes to standard input)"
        if why:
            self.left_out[case.name] = why
        return not why

    def _lacks(self, clause: Clause) -> list[str]:
        if clause.invariant not in self.config.claims:
            return [f"the table [{clause.invariant}]"]
        return self.system.lacks(clause.needs)

    def _obstacle(self, clause: Clause) -> str:
        """The adapter may well read the time, from a clock that we cannot set."""
        only_the_clock = clause.invariant in self.config.claims and self._lacks(clause) == [need_in_words("clock")]
        return _CLOCK_NOT_HELD if self.config.system.python and only_the_clock else ""

    def _relaxed(self, clause: Clause) -> tuple[str, ...]:
        if not (clause.relaxed_by and (settings := self.config.claims.get(clause.invariant))):
            return ()
        return tuple(
            f"{clause.invariant}.{setting.name}"
            for setting in msgspec.structs.fields(settings)
            if setting.name in clause.relaxed_by and _asks_less(getattr(settings, setting.name), setting)
        )

    def _families(self) -> list[Family]:
        """First those that bring in a clause of their own."""
        first, later, covered = [], [], set()  # type: list[Family], list[Family], set[str]
        for name in self.config.claims:
            for family in self.config.invariants[name].families:
                if wanted := set(family.clauses).intersection(self.clause_ids):
                    (later if wanted <= covered else first).append(family)
                    covered |= wanted
        return first + later

    def _cases_of(self, family: Family) -> Iterator[Case]:
        clauses = tuple(clause for clause in family.clauses if clause in self.clause_ids)
        for name, steps in family.cases(self.system, self.config.claims[family.name.partition("/")[0]]):
            case = Case(f"{family.name}: {name}", self.system.fitted(steps), clauses)
            if not self.system.cannot_run(case.steps) and self.runnable(case):
                yield case

    def _stored(self) -> Iterator[Case]:
        saved = [Case(f"saved: {file.stem}", load_history(file), self.clause_ids) for file in self.saved_files()]
        return filter(self.runnable, (*saved, *self.accepted_cases()))
