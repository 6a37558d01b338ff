"""A case is a named history."""

from msgspec import Struct

from invariants.history import History
from invariants.steps import Chat


class Case(Struct, frozen=True):
    name: str
    steps: History
    clauses: tuple[str, ...]  # those that it is written for, which are inconclusive if it cannot be run

    @property
    def family(self) -> str:
        return self.name.partition(":")[0]


CONTROL = Case("control: one healthy turn", (Chat(),), ())
