"""Everything that an invariant's module needs, besides the steps in `invariants.steps`."""

from collections.abc import Iterator, Sequence

from invariants.inputs import Table
from invariants.marks import mark, marks_in
from invariants.spec import Assertion, Invariant, Move, Paths, expect
from invariants.steps import Step
from invariants.system import System, options_of
from invariants.trace import Event, Trace
from invariants.wire import Message, Request

Assertions = Iterator[Assertion]
Cases = Iterator[tuple[str, Sequence[Step]]]
Moves = Iterator[Move]

__all__ = [
    "Assertion", "Assertions", "Cases", "Event", "Invariant", "Message", "Move", "Moves", "Paths", "Request", "System",
    "Table", "Trace", "expect", "mark", "marks_in", "options_of",
]  # fmt: skip
