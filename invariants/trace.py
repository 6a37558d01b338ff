"""What happened in one run of a history, as plain data. Clauses read nothing else."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field

from invariants.steps import Chat, Crash, DocumentStyle, Fail, FileFault, Job, Step, View, within
from invariants.wire import Request

if TYPE_CHECKING:
    from invariants.system import System


class Outcome(Struct):
    """How the system answered an act. `killed` is the harness's doing; `failed` is a hang, crash or protocol error."""

    status: Literal["answered", "refused", "killed", "failed"]
    text: str = ""  # the reply, or the refusal
    chunks: tuple[str, ...] = ()  # all that was delivered to the person, also before a refusal
    label: str | None = None
    code: int | None = None  # a refusal's HTTP status
    value: Any = None  # the result of any operation but chat, in the protocol's shape
    bug: str = ""  # the programming error that ended it, such as `KeyError: 'name'`; the status is then `refused`


class Version(Struct, frozen=True):
    """One healthy text of an identity document."""

    text: str
    style: DocumentStyle
    since: int  # the event that saved it, or last mended it; -1 for the install
    mended: bool = False


class State(Struct, frozen=True):
    """What the harness has done to the world so far. Events share one until it changes."""

    install: int = 0  # counts up at each `install` step
    seed: int = 1  # the seed of this install
    host: str = ""
    documents: dict[str, tuple[Version, ...]] = field(default_factory=dict)  # oldest first
    broken: dict[str, FileFault] = field(default_factory=dict)  # only faults that took effect
    failing: tuple[Fail, ...] = ()  # all since the last heal, used up or not
    listing: tuple[str, ...] | None = None  # None is the healthy listing

    def fault(self, file: str) -> FileFault | None:
        """The fault of this file, or of a folder above it."""
        return next((how for broken, how in self.broken.items() if within(file, broken)), None)


class Event(Struct):
    """One step as it ran. A crash during an act is that act's event and then the crash's; `together` is its two acts.

    `views` holds what a look found. The system's views have the shapes in `protocol.VIEWS`; one that refused, which
    is allowed only while a file is broken, is left out. The harness's own are:
    - documents: {document: its bytes, or None if it is not a file}
    - files: {file: digest} for the user's folder and every work. Each `work` act has this view of its own file.
    - disk: {file: the marks in its name or bytes, also in encoded or compressed copies}, for the whole home
    """

    index: int
    position: int  # of its step in the history as written
    step: Step  # with `{mark}` filled in
    now: datetime  # in the world's zone: when an act began, or after a step that moved the clock
    state: State  # after the step
    started: int  # the event in which the process that served it was started
    outcome: Outcome | None = None
    requests: list[Request] = field(default_factory=list)
    views: dict[View, Any] = field(default_factory=dict)
    effect: bool = True  # false for a file step that changed nothing
    together: bool = False  # it ran beside another act, and both hold the requests of both
    unavailable: dict[View, str] = field(default_factory=dict)  # views that refused with nothing broken, and why
    view_bug: str = ""  # the programming error with which a view stopped, while a file was broken

    @property
    def answered(self) -> bool:
        return self.outcome is not None and self.outcome.status == "answered"

    @property
    def refused(self) -> bool:
        return self.outcome is not None and self.outcome.status == "refused"

    @property
    def bug(self) -> str:
        """The programming error that stood in for a refusal, if one did."""
        return self.outcome.bug if self.outcome else self.view_bug

    @property
    def text(self) -> str:
        return self.outcome.text if self.outcome else ""

    @property
    def delivered(self) -> str:
        return "".join(self.outcome.chunks) if self.outcome else ""

    @property
    def prompts(self) -> list[Request]:
        """The requests that make a model generate: no listings or embeddings."""
        return [request for request in self.requests if request.kind == "chat"]

    @property
    def undisturbed(self) -> bool:
        """It ran to its end with no file broken and no model failing or scripted: nothing excuses a refusal."""
        return (
            (self.answered or self.refused)
            and not (self.together or self.state.broken or self.state.failing or self.state.listing is not None)
            and not any(request.scripted for request in self.requests)
        )

    @property
    def path(self) -> str:
        step = self.step
        if isinstance(step, Chat):
            return "stream" if step.stream else "chat"
        if isinstance(step, Job):
            return f"job {step.name}"
        return "background" if self.requests and not self.outcome else step.do


class Trace(Struct):
    system: System
    events: list[Event] = field(default_factory=list)
    trouble: str | None = None  # why the history could not be run to its end
    notes: set[str] = field(default_factory=set)
    unseen: set[str] = field(default_factory=set)  # what the system did where no clause could look, with the remedy
    _derived: dict[object, Any] = field(default_factory=dict)

    def of[T](self, kind: type[T]) -> list[tuple[Event, T]]:
        """The events of one kind of step, each with its step."""
        if kind not in self._derived:
            self._derived[kind] = [(event, event.step) for event in self.events if isinstance(event.step, kind)]
        found: list[tuple[Event, T]] = self._derived[kind]
        return found

    def seen(self, view: View) -> Iterator[tuple[Event, Any]]:
        return ((event, event.views[view]) for event in self.events if view in event.views)

    def installs(self) -> list[list[Event]]:
        """The events of each install in turn."""
        return self.derive(_by_install)

    def derive[T](self, reading: Callable[[Trace], T]) -> T:
        """Work out a reading of this trace once, for all the clauses that share it."""
        if reading not in self._derived:
            self._derived[reading] = reading(self)
        found: T = self._derived[reading]
        return found


def steps_in(events: Sequence[Event]) -> int:
    """How many steps gave these events. A killed act and two acts at once each give two."""
    killed = sum(isinstance(event.step, Crash) and event.step.during is not None for event in events)
    return len(events) - killed - sum(event.together for event in events) // 2


def _by_install(trace: Trace) -> list[list[Event]]:
    installs: dict[int, list[Event]] = {}
    for event in trace.events:
        installs.setdefault(event.state.install, []).append(event)
    return list(installs.values())
