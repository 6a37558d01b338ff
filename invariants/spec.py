"""The API in which every invariant is written, ours and the user's alike."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from msgspec import Struct

from invariants.history import History
from invariants.steps import BaseStep, Step
from invariants.trace import Event, Trace
from invariants.wire import Request

if TYPE_CHECKING:
    from invariants.system import System

Place = Literal["any", "always", "first", "last"]

NAME = re.compile(r"[a-z][a-z0-9_-]*")


class Assertion(Struct, gc=False):
    holds: bool
    event: int
    message: str
    kind: str
    subject: str
    path: str
    evidence: str
    doubt: str = ""  # why it could not be decided, which leaves its clause inconclusive
    request: Request | None = None
    about: str | None = None


def expect(
    holds: object,
    event: Event,
    message: str,
    *,
    kind: str = "broken",
    subject: str = "",
    path: str | None = None,
    evidence: str = "",
    of_refusal: bool = False,
    request: Request | None = None,
    about: str | None = None,
) -> Assertion:
    """One thing that a clause really looked at. `message` says what was seen, for when it does not hold.

    The kind, subject and path make up a violation's key, so they hold no mark, date or count. Violations of one kind
    are shown as one. `evidence` is the missing or leaked text, which reports mark.

    Set `of_refusal` where a refusal is what keeps the promise. A programming error is none, and decides nothing.

    The last two help `accept` to tell one fault from another. `request` is the one that was judged, which is otherwise
    worked out. `about` stands for the subject and path, where those only describe the circumstances.
    """
    path = event.path if path is None else path
    if of_refusal and event.bug:
        doubt = f"the system stopped with a programming error ({event.bug}). Have it refuse on purpose"
        return Assertion(True, event.index, message, kind, subject, path, evidence, doubt)
    return Assertion(bool(holds), event.index, message, kind, subject, path, evidence, "", request, about)


class Paths(NamedTuple):
    """Paths that only some systems have, and which of them a trace took."""

    taken: Callable[[Trace], Iterable[str]]
    names: tuple[str, ...]


@dataclass(frozen=True)
class Clause:
    id: str
    promise: str
    why: str
    falsified_by: str
    needs: tuple[str, ...]
    covers_jobs: bool
    paths: tuple[str, ...]
    judge: Callable[[Trace, Any], Iterable[Assertion]]
    further: Paths | None = None
    files: tuple[tuple[str, str], ...] = ()  # a setting that names a file, and the path that shows it was found
    relaxed_by: tuple[str, ...] = ()  # settings that ask less than the promise, unless at their default

    @property
    def all_paths(self) -> tuple[str, ...]:
        return self.paths + (self.further.names if self.further else ())

    @property
    def invariant(self) -> str:
        return self.id.partition(".")[0]

    @property
    def method(self) -> str:
        """How it judges, and what it allows: the docstring after the promise."""
        return " ".join((inspect.getdoc(self.judge) or "").partition("\n\n")[2].split())


@dataclass(frozen=True)
class Family:
    """Cases that are written for the same clauses."""

    name: str
    clauses: tuple[str, ...]
    cases: Callable[[System, Any], Iterable[tuple[str, Sequence[Step]]]]


class Move:
    """One kind of thing that can happen in a generated history, with the ways in which it can happen.

    Each history draws on a few moves only. Where an invariant is among them, its move placed "always" is too, and
    those placed "first" and "last" open and close the history.
    """

    def __init__(self, name: str, *ways: BaseStep | Sequence[BaseStep], place: Place = "any") -> None:
        self.name = name
        self.ways = cast(list[History], [tuple(way) if isinstance(way, Sequence) else (way,) for way in ways])
        self.place = place


type _Judge[Settings] = Callable[[Trace, Settings], Iterator[Assertion]]
type _Cases[Settings] = Callable[[System, Settings], Iterator[tuple[str, Sequence[Step]]]]
type _Moves[Settings] = Callable[[System, Settings], Iterator[Move]]


@dataclass
class Invariant[Settings]:
    """A module that sets `invariant = Invariant(...)` is a specification. A config table of its name claims it."""

    name: str
    title: str
    settings: type[Settings]
    clauses: dict[str, Clause] = field(default_factory=dict, init=False)
    families: list[Family] = field(default_factory=list, init=False)
    move_makers: list[_Moves[Settings]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise ValueError(f"invariant {self.name!r}: use lower-case letters, digits, - and _")

    def clause(
        self,
        name: str,
        *,
        why: str = "",
        falsified_by: str = "",
        needs: Sequence[str] = (),
        covers_jobs: bool = False,
        paths: Sequence[str] = (),
        further: Paths | None = None,
        files: Mapping[str, str] | None = None,
        relaxed_by: Sequence[str] = (),
    ) -> Callable[[_Judge[Settings]], _Judge[Settings]]:
        """Declare a pure function of one trace. Its docstring's first paragraph is the promise; the rest, its method.

        `needs` are operations ("days"), their fields ("chat.model") and settings ("system.folder").
        With `covers_jobs`, the clause is inconclusive when a declared job never calls the model.
        Those of `paths` on which it made no assertion are listed as never reached. A config can pin those, and the
        `further` ones, which are not listed otherwise. `files` maps a setting that names a file to a path that
        needs the file, so that a wrong name cannot pass. Reports mark the clause as relaxed when one of the settings
        in `relaxed_by` is not at its default or, if it is a number, is above it.
        """

        def declare(judge: _Judge[Settings]) -> _Judge[Settings]:
            clause_id = f"{self.name}.{name}"
            promise = " ".join((inspect.getdoc(judge) or "").partition("\n\n")[0].split())
            if not NAME.fullmatch(name) or clause_id in self.clauses:
                raise ValueError(f"clause {clause_id!r}: give it a lower-case name of its own, without the invariant's")
            if not promise:
                raise ValueError(f"clause {clause_id}: state its promise in a docstring")
            if unknown := set(relaxed_by) - set(getattr(self.settings, "__struct_fields__", ())):
                raise ValueError(f"clause {clause_id}: relaxed_by: there is no setting `{min(unknown)}`")
            self.clauses[clause_id] = Clause(
                clause_id,
                promise,
                why,
                falsified_by,
                tuple(needs),
                covers_jobs,
                tuple(paths),
                judge,
                further,
                tuple((files or {}).items()),
                tuple(relaxed_by),
            )
            return judge

        return declare

    def cases(self, *clauses: str) -> Callable[[_Cases[Settings]], _Cases[Settings]]:
        """Declare a generator of (name, steps), written for these clauses. Yield the most telling case first.

        Cases with a step that the system does not offer are dropped, and so are views that it does not have.
        """

        def declare(cases: _Cases[Settings]) -> _Cases[Settings]:
            ids = tuple(f"{self.name}.{name}" for name in clauses)
            if not ids or any(clause_id not in self.clauses for clause_id in ids):
                raise ValueError(f"cases {cases.__name__}: name one or more clauses that are declared above them")
            self.families.append(Family(f"{self.name}/{cases.__name__.replace('_', '-')}", ids, cases))
            return cases

        return declare

    def moves(self, moves: _Moves[Settings]) -> _Moves[Settings]:
        """Declare a generator of the moves that the search mixes with those of the other claimed invariants."""
        self.move_makers.append(moves)
        return moves
