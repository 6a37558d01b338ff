"""What tells one fault from another, where a key cannot. It is saved, so the system's own words are only digests."""

from typing import Literal

from invariants.inputs import Table

Role = Literal["reply", "aside", "unknown"]  # whether a request's answer is the one that the person got


class Asked(Table, frozen=True, omit_defaults=True):
    """The request that was at fault."""

    model: str  # a digest
    role: Role
    attempt: Literal["first", "retry", "fallback"]
    wording: frozenset[str] = frozenset()  # a digest of each word that is the system's own
    # These describe one sighting, and are not saved.
    words: frozenset[str] = frozenset()  # all its words, since one history may say what in another is fixed wording
    rerouted: bool = False  # the person, or an earlier failure, may have chosen its model

    def covers(self, seen: Asked) -> bool:
        if {self.role, seen.role} == {"reply", "aside"}:
            return False
        # A reply's wording changes with all that is remembered, and its role is enough to know it by.
        if self.role != "reply" and not self.wording <= seen.words:
            return False
        if seen.role == "aside" and seen.wording and not self.wording:
            return False
        if seen.rerouted and self.attempt == "first" and (seen.attempt == "first" or self.stands_out):
            return True
        # A router that has given up on a model asks its fallback first.
        return self.model == seen.model and (
            self.attempt == seen.attempt or (seen.rerouted and seen.attempt == "first")
        )

    @property
    def stands_out(self) -> bool:
        """It is a task of its own, such as a title, which its wording tells from any other."""
        return self.role != "reply" and self.attempt == "first" and bool(self.wording)


class Fault(Table, frozen=True, omit_defaults=True):
    """One fault of a clause and kind. As it is seen, it "needs" all that had happened; learning leaves the causes."""

    about: str
    act: str  # "turn", "job NAME" and so on; empty if it could have been any
    needs: dict[str, int] = {}  # noqa: RUF012  # each condition, and how often at least
    request: Asked | None = None
    path: str | None = None  # the one path of its key, for a fault whose needs could not be learnt

    def covers(self, seen: Fault) -> bool:
        """All that brings this fault on was there, so it accounts for what was seen, whatever else had happened."""
        return (
            self.is_like(seen)
            and self.path in (None, seen.path)
            and all(seen.needs.get(condition, 0) >= least for condition, least in self.needs.items())
        )

    def is_like(self, seen: Fault) -> bool:
        return (
            self.about == seen.about
            and (self.act == seen.act or not (self.act and seen.act))
            and (not (self.request and seen.request) or self.request.covers(seen.request))
        )
