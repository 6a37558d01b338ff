"""Plays the steps of one history in a world, and writes down what happens."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from invariants import steps as s
from invariants.drivers.bugs import bug_in, last_error
from invariants.errors import Trouble
from invariants.history import unrolled
from invariants.marks import mark
from invariants.protocol import VIEWS
from invariants.system import System
from invariants.trace import Event, Outcome, State, Trace
from invariants.wire import Request
from invariants.world import clock, disk
from invariants.world.files import FileChange, change_file, install_documents
from invariants.world.traffic import UNSERVED, doubts_about, note_on

if TYPE_CHECKING:
    from invariants.world.world import World

FIRST_ACCOUNT = "account-1"
_LAST_REQUEST = 0.05  # seconds


class Past(Struct):
    """A life so far, apart from its home: all that it takes to go on with it in another world."""

    events: list[Event]
    state: State
    now: datetime
    acts: int


class Life:
    """Making one installs afresh."""

    def __init__(self, world: World, system: System) -> None:
        self.world, self.system = world, system
        self.trace = Trace(system, notes=world.confinement.notes)
        self.state = State()
        self._position = self._acts = self._started = 0
        self._unsealed = self._sealed_broken = False
        self._install(s.Install(), 0)

    def play(self, steps: Iterable[s.Step], first_position: int = 0) -> None:
        """Stops at the first hang, crash or protocol error. What was seen until then stays in the trace."""
        try:
            for self._position, written in enumerate(steps, first_position):
                for step in unrolled([written]):
                    self._perform(step)
        except Trouble as trouble:
            self.trace.trouble = self.trace.trouble or self.world.with_placeholders(str(trouble))

    def end(self) -> Trace:
        self._stop()
        if late := self._requests():
            self._record(s.Restart()).requests = late
        self._noted(self.world.strays())
        return self.trace

    def pause(self) -> Past:
        return Past(self.end().events, self.state, self.world.launcher.now, self._acts)

    def resume(self, past: Past) -> None:
        """Go on from a pause. The caller puts the home back; whatever it needs sealed, it has."""
        self.trace.events, self.state, self._acts = list(past.events), past.state, past.acts
        self._unsealed = False
        self.world.launcher.now = past.now
        # The seed is for a first start. Offering another shows a home that has lost its own.
        self.world.launcher.seed = past.state.seed + 1

    def _perform(self, step: s.Step) -> None:
        launcher = self.world.launcher
        if isinstance(step, s.Act):
            self._seal()
            self._act(step)
        elif isinstance(step, s.Crash):
            self._crash(step)
        elif isinstance(step, s.Together):
            self._together(step)
        elif isinstance(step, s.Look):
            self._look(step)
        elif isinstance(step, FileChange):
            self._change_file(step)
        else:
            if isinstance(step, s.Wait | s.Clock):
                launcher.now = clock.after(launcher.now, step)
            elif isinstance(step, s.Install):
                self.end()
                self._install(step, self.state.install + 1)
            elif isinstance(step, s.Restart):
                self._restart(step)
            elif not isinstance(step, s.Repeat):
                self._change_models(step)
            self._record(step)

    # The process.

    def _install(self, step: s.Install, number: int) -> None:
        world, launcher, explicit = self.world, self.world.launcher, self.system.config.explicit
        world.instance.discard()
        world.instance.reset()
        world.server.reset()
        world.server.drain()
        world.refused.forget()
        world.home.install()
        launcher.now, launcher.seed, launcher.hash_seed = clock.FIRST_MOMENT, step.seed, step.hash_seed
        launcher.host, launcher.account = (explicit and explicit.host) or "this-host", FIRST_ACCOUNT
        launcher.faulted = False
        self.state = State(
            number, step.seed, launcher.host, install_documents(world.home, self.system.config.documents)
        )
        self._acts = 0
        self._unsealed = self.system.offers("seal") and bool(self.state.documents)

    def _restart(self, step: s.Restart) -> None:
        launcher = self.world.launcher
        self._stop()
        if step.hash_seed is not None:
            launcher.hash_seed = step.hash_seed
        if step.account and step.account != launcher.account:
            # The seed is for a first start. Offering another shows a system that does not keep its own.
            launcher.account = step.account
            launcher.seed += bool(self._acts)
        if step.host:
            launcher.host = step.host
            self.state = replace(self.state, host=step.host)

    def _stop(self) -> None:
        instance, settings = self.world.instance, self.system.config.system
        pending = [] if settings.settle else instance.await_background()
        if (pending := pending + instance.stop()) and settings.settle is None:
            self.trace.unseen.add(
                f"work that a turn began was still under way when the system was stopped ({pending[0]}), so its "
                "requests were not seen. Say in [system] for how many seconds to wait for them, as in:\nsettle = 5"
            )
        self.world.launcher.end_descendants()

    def _crash(self, step: s.Crash) -> None:
        instance, server = self.world.instance, self.world.server
        writes = None if step.at == "model" else step.at
        if step.during:
            self._seal()
            server.on_request = None if writes else lambda request: instance.kill()
            try:
                self._act(step.during, writes)
            finally:
                server.on_request = None
        elif writes:
            instance.discard()
            self._call("start", {}, writes)
        instance.discard()
        self._record(step).effect = not step.tears or (
            not self.state.fault(step.tears) and self.world.home.tear(step.tears)
        )

    # Acts.

    def _call(self, operation: str, fields: dict[str, Any], crash_after: int | None = None) -> Outcome:
        if not (self.world.instance.running and self.system.offers("lives")):
            self._started = len(self.trace.events)
        return self.world.instance.act(operation, fields, crash_after)

    def _seal(self) -> None:
        """A system with a manifest is told of each healthy change to its documents, as its owner would tell it."""
        if self._unsealed:
            self._unsealed = self._sealed_broken = False
            if (outcome := self._call("seal", {})).status == "failed":
                raise Trouble(self.world.explained(outcome.text))

    def _act(self, act: s.Act, crash_after: int | None = None) -> None:
        act = self._cued(act)
        outcome = self._call(act.do, asdict(act), crash_after)
        if crash_after and outcome.status == "killed" and not self.world.instance.counts_writes:
            # Killed from outside, it may have just sent a request, which must not be put down to the next step.
            self.world.server.wait_quiet(_LAST_REQUEST, 1)
        self._finish([(act, outcome)])

    def _together(self, step: s.Together) -> None:
        instances = (self.world.instance, self.world.twin)
        acts = [self._cued(step.first), self._cued(step.second)]
        if not self.world.instance.running:
            self._started = len(self.trace.events)
        with ThreadPoolExecutor(2) as threads:
            try:
                # Both start first, so that the acts themselves coincide.
                starts = list(threads.map(lambda instance: instance.act("start", {}), instances))
                self._seal()
                outcomes = list(
                    threads.map(
                        lambda instance, start, act: instance.act(act.do, asdict(act)) if instance.running else start,
                        instances, starts, acts,
                    )
                )  # fmt: skip
            except BaseException:
                for instance in instances:
                    instance.kill()
                threads.shutdown()
                self.world.twin.discard()
                raise
        self.world.twin.stop()
        self._finish(list(zip(acts, outcomes, strict=True)))

    def _cued(self, act: s.Act) -> s.Act:
        self._acts += 1
        self.world.server.cue = str(self._acts)
        if isinstance(act, s.Chat) and act.conversation == "{new}":
            act = replace(act, conversation=f"new-{self._acts}")
        if isinstance(act, s.Chat) and "{mark}" in act.message:
            return replace(act, message=act.message.replace("{mark}", mark("said", self._acts)))
        return act

    def _finish(self, done: list[tuple[s.Act, Outcome]]) -> None:
        world, settings = self.world, self.system.config.system
        settled = not settings.settle or world.server.wait_quiet(settings.settle, settings.timeout)
        requests = self._requests()
        done = [(act, self._reviewed(outcome, requests)) for act, outcome in done]
        for act, outcome in done:
            event = self._record(act)
            event.outcome, event.together = outcome, len(done) > 1
            event.requests = requests + event.requests
            if isinstance(act, s.Work) and event.answered:
                event.views["files"] = disk.digests(world.home.path, None, [outcome.value.file])
            if isinstance(act, s.Seal) and event.answered:
                self._sealed_broken = bool(self.state.broken)
        world.launcher.now = clock.after(world.launcher.now, clock.AN_ACT)
        for _, outcome in done:
            if outcome.status == "failed":
                raise Trouble(outcome.text)
        if not settled:
            raise Trouble(f"its background work was still calling the model after {settings.timeout:g} s")

    # Files, models and looks.

    def _change_file(self, step: FileChange) -> None:
        documents = self.system.config.documents
        touches_identity = any(s.within(document, step.file) for document in documents)
        if isinstance(step, s.Break) and touches_identity:
            self._seal()
        changed = change_file(self.world.home, self.system, self.state, step, len(self.trace.events))
        self.state = changed or self.state
        self.world.launcher.faulted = bool(self.state.broken)
        if changed and touches_identity and not any(map(self.state.fault, documents)) and self.system.offers("seal"):
            self._unsealed |= isinstance(step, s.Edit) or self._sealed_broken
            self._seal()
        self._record(step).effect = changed is not None
        unreadable = isinstance(step, s.Break) and step.how == "unreadable"
        if unreadable and not (changed or self.state.broken) and (self.world.home.path / step.file).exists():
            self.trace.notes.add(f"{step.file} could not be made unreadable, so that fault was not tested")

    def _change_models(self, step: s.Fail | s.Heal | s.Script | s.Listing) -> None:
        self.world.server.apply(step)
        if isinstance(step, s.Fail):
            self.state = replace(self.state, failing=(*self.state.failing, step))
        elif isinstance(step, s.Listing):
            self.state = replace(self.state, listing=step.models)
        elif isinstance(step, s.Heal):
            self.state = replace(self.state, failing=(), listing=None)

    def _look(self, step: s.Look) -> None:
        home, config = self.world.home.path, self.system.config
        views: dict[s.View, Any] = {}
        bug = ""
        for view in step.views:
            if view in VIEWS and self.system.offers(view):
                outcome = self._call(view, {})
                bug = bug or self.world.with_placeholders(outcome.bug)
                if outcome.status == "answered":
                    views[view] = outcome.value
                elif outcome.status == "failed" or not self.state.broken:
                    if outcome.status == "refused":
                        self._record(step).unavailable = {view: self.world.with_placeholders(outcome.text)}
                    raise Trouble(self.world.explained(f"the `{view}` view failed: {outcome.text}"))
        if "documents" in step.views:
            views["documents"] = disk.read_documents(home, config.documents)
        if "files" in step.views or "works" in views:
            works = [work.file for work in views["works"].works] if "works" in views else []
            views["files"] = disk.digests(home, config.system.folder, works)
        if "disk" in step.views:
            views["disk"] = disk.marks_on_disk(home)
        event = self._record(step)
        event.views, event.view_bug = views, bug

    def _requests(self) -> list[Request]:
        return self._noted(self.world.server.drain())

    def _noted(self, requests: list[Request]) -> list[Request]:
        if unserved := [request for request in requests if request.kind in UNSERVED]:
            self.trace.notes.update(map(note_on, unserved))
            self.trace.unseen |= doubts_about(unserved, self.system.config.system)
        return requests

    def _reviewed(self, outcome: Outcome, requests: list[Request]) -> Outcome:
        world, settings, state = self.world, self.system.config.system, self.state
        if outcome.status == "answered" and settings.refusal and settings.refusal in outcome.text:
            outcome = Outcome("refused", outcome.text, value=outcome.value, bug=bug_in(outcome.text))
        strays = doubts_about([*world.strays(), *(one for one in requests if one.kind == "stray")], settings)
        healthy = not (state.broken or state.failing or state.listing or any(one.scripted for one in requests))
        if outcome.status == "answered":
            self.trace.notes |= world.blocked.answered_despite(world.instance.log, strays)
        elif outcome.status != "killed" and (
            why := world.blocked.cause_of(outcome, world.instance.log, strays, healthy)
        ):
            # Such a refusal is not the system's own.
            outcome = Outcome("failed", f"{last_error(outcome.text)[-300:]}\n{why}".strip())
        text, bug = map(world.with_placeholders, (outcome.text, outcome.bug))
        return replace(outcome, text=text, bug=bug)

    def _record(self, step: s.Step) -> Event:
        events = self.trace.events
        event = Event(len(events), self._position, step, self.world.launcher.now, self.state, self._started)
        event.requests = self._requests()
        events.append(event)
        return event
