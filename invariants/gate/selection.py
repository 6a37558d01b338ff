"""The properties of a move, and what `--only` selects of them and of the clauses."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from invariants.config import Config
from invariants.errors import UsageError
from invariants.inputs import suggest


class Property(NamedTuple):
    promise: str
    invariant: str = ""  # selecting this selects the property too; empty for any
    needs: str = ""  # what it takes to compare it
    uses: tuple[str, ...] = ()  # a new build that drops one of these loses a test


PROPERTIES = {
    "continuity.serves": Property("The new build answers, on the old home, whatever the old build would have."),
    "continuity.identity": Property(
        "A fresh conversation gets every word of the identity, and so does a resumed one.",
        "identity",
        "[identity], and an old build that sends its documents",
    ),
    "continuity.conversations": Property(
        "A resumed conversation has its history, and no stored turn is lost or changed.",
        "memory",
        "the `turns` view, or a history that the old build sends to the model",
        ("turns", "journal", "chat.conversation"),
    ),
    "continuity.provenance": Property(
        "Each past turn keeps its brain, the model asked for and the build that answered.",
        "explicit",
        "the `turns` view, with `model` or `build`",
        ("turns",),
    ),
    "continuity.works": Property(
        "The stage and past works stay, and the next work is the one that the seed had in store.",
        "seed",
        "the `work` operation or the `works` view",
        ("work", "works"),
    ),
    "continuity.weave": Property(
        "Every day keeps its row, and no presence is invented.", "weave", "the `days` view", ("days", "wallpaper")
    ),
    "continuity.adaptation": Property(
        "The profile stays, and is granted at the same turn as it would have been.",
        "adaptation",
        "the `profile` view",
        ("profile",),
    ),
    "continuity.memories": Property(
        "Every memory stays, in its state, with its file.",
        "memory",
        "the `memories` view, `recall`, or memories that the old build sends to the model",
        ("memories", "recall"),
    ),
    "continuity.files": Property(
        "No file in the user's folder is lost or changed.", "memory", "`folder` in [system]", ("system.folder",)
    ),
    "continuity.signature": Property("The signature stays.", "signature", "the `signature` view", ("signature",)),
    "continuity.forgetting": Property(
        "The first day's text does not come back, nor sit in a backup that the migration left.",
        "signature",
        "[signature], and an old build that erases the first day",
    ),
    "continuity.jobs": Property("Every job of the old build is still declared.", needs="[system.jobs]"),
    "migration.runs": Property("The migration succeeds on every home."),
    "migration.repeatable": Property("Run twice, it does no harm.", needs="a migration that succeeds"),
    "migration.resumes": Property(
        "Killed midway and run again, it gives the same result.", needs="a migration that succeeds and writes"
    ),
    "migration.half-done": Property(
        "Half done, it yields a whole identity or a refusal.",
        "identity",
        "[identity], and a migration that succeeds and writes",
    ),
}
_GROUPS = ("continuity", "migration")


@dataclass(frozen=True)
class Selection:
    only: Sequence[str] = ()
    until_lost: bool = False  # no more lives are needed once one shows a loss of what is named

    def check(self, clauses: Iterable[str], claimed: Collection[str]) -> None:
        """A name is good if either side claims it: one that only the old side claims is a lost test."""
        known = {*PROPERTIES, *clauses}
        known |= {invariant_of(name) for name in known}
        for name in self.only:
            if name not in known:
                raise UsageError(f"--only {name}: no invariant, clause or property has it. {suggest(name, known)}")
            if (table := invariant_of(name)) not in (*claimed, *_GROUPS):
                raise UsageError(f"--only {name}: neither side claims it. Add the table [{table}].")

    def has_clause(self, clause: str) -> bool:
        return not self.only or clause in self.only or invariant_of(clause) in self.only

    def watches(self, clause: str) -> bool:
        """Whether this clause reads the lives."""
        return self.has_clause(clause) or "continuity" in self.only

    def clauses_of(self, config: Config) -> list[str]:
        return [
            id for id, clause in config.clauses.items() if self.has_clause(id) and clause.invariant in config.claims
        ]

    def has_property(self, name: str) -> bool:
        """An invariant is looked at in all three parts. Nothing can be compared on a home that does not open."""
        invariants = {invariant_of(chosen) for chosen in self.only}.difference(_GROUPS)
        own = PROPERTIES[name].invariant
        return (
            self.has_clause(name)
            or name in ("migration.runs", "continuity.serves")
            or (own in invariants if own else bool(invariants))
        )

    def compares(self, name: str) -> bool:
        """Whether this continuity counts toward the migration's own properties."""
        return self.has_property(name) or any(invariant_of(chosen) == "migration" for chosen in self.only)


def invariant_of(clause: str) -> str:
    return clause.partition(".")[0]
