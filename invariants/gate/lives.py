"""The lives that are lived on the old build, each ending in a state that migrations tend to get wrong."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import get_args

from msgspec import Struct

from invariants import steps as s
from invariants.gate.names import Outline
from invariants.history import History
from invariants.marks import mark
from invariants.specs._adaptation_cases import Life as Stretches
from invariants.specs._routine import Routine
from invariants.system import System

_LOOK = s.Look(tuple(view for view in get_args(s.View) if view != "documents"))
_A_DAY = s.Wait(days=1)
_FRESH = s.Chat("fresh")
_STYLES: tuple[s.DocumentStyle, ...] = ("scripts", "emoji", "braces", "bom", "crlf")
_LARGE: tuple[s.DocumentStyle, ...] = ("large",)
# Hours at which the local date is not UTC's.
_FAR_FROM_UTC = {"east": ("Asia/Seoul", 3), "west": ("America/Los_Angeles", 22)}


class Script(Struct):
    """A life in two parts. Each step of the second stands alone, so that it can be set beside its twin's."""

    name: str
    before: History
    after: History


def lives(system: System) -> Iterator[Script]:
    """The first has some of everything, and is the one on which the migration is killed and repeated."""
    days = _Days(system)
    for name, before, after in (*days.lives(), *days.thresholds(), *_documents(system)):
        yield Script(name, _runnable(system, before), _runnable(system, after))


def real_life(outline: Outline) -> Script:
    """Its jobs are not run, since they would act on the real home's own plans. It has no marks to search for."""
    look = s.Look(tuple(view for view in _LOOK.views if view != "disk"))
    return Script("the real home", (), (look, _FRESH, *[s.Work()] * ("work" in outline.capabilities)))


_Life = tuple[str, Sequence[s.Step], Sequence[s.Step]]


class _Days:
    def __init__(self, system: System) -> None:
        self._system, config = system, system.config
        self._clock = system.offers("clock")
        self._reconcile = self._routine("memory", "reconcile", "nightly")
        nightly = [
            self._routine(name, "nightly") for name in ("weave", "signature", "adaptation") if name in config.claims
        ]
        jobs = dict.fromkeys(job for routine in nightly or [self._routine("", "nightly")] for job in routine.jobs)
        self._night = [_A_DAY, *Routine(system, tuple(jobs)).steps]
        self._cradle = [s.Chat("cradle", model=config.explicit.model)] if config.explicit else []

    def lives(self) -> Iterator[_Life]:
        system, night = self._system, self._night
        first_day = [s.Chat(), s.Chat(), *night]
        every_job = [step for job in system.config.jobs for step in system.job(job, "jobs")]
        yield (
            "normal use",
            [
                *self._profiler(),
                *first_day,
                *(s.Edit(document) for document in system.config.documents[:1]),
                s.Restart(),
                *(s.Work(), s.Work(), *self._memories(), *self._cradle, s.Chat(), s.Wait(days=3), *night),
                *(s.Chat("c2"), s.Repeat(5, (s.Chat(),))),
            ],
            [
                *(_LOOK, _FRESH, s.Chat(), s.Chat("c2"), *self._cradle, *self._recalls(), s.Work()),
                *(*night, *every_job, s.Chat("next"), _LOOK),
            ],
        )
        # No turn is added to that day, so that its signature is made of the old build's words alone.
        opened = [s.Chat()] * (not (self._clock and system.offers("signature")))
        yield (
            "the first day still open",
            [s.Chat(), s.Chat(), *self._cradle],
            [_LOOK, *opened, s.Work(), *night, _FRESH, _LOOK],
        )
        for side, (zone, hour) in _FAR_FROM_UTC.items() if self._clock else ():
            start = s.Clock(datetime(2031, 3, 5, hour, 53), zone)
            gaps = [s.Chat(), *night, *night, s.Chat(), s.Wait(days=9), s.Chat(), s.Chat(), *night, s.Chat()]
            yield f"days with gaps, {side} of UTC", [start, *first_day, *gaps], [_LOOK, s.Chat(), *night, _LOOK]
        if memories := self._memories():
            pending = s.Delete(self._note("garden"))
            after = [_LOOK, *self._recalls(), *self._reconcile.steps, _LOOK, _FRESH]
            yield "a demoted memory, and one about to be", [*first_day, *memories, pending], after
        if self._cradle and not system.cannot_run(self._cradle):
            before = [*first_day, s.Chat(), *self._cradle, s.Crash(self._cradle[0])]
            yield "an interrupted Cradle turn", before, [_LOOK, *self._cradle, _FRESH, _LOOK]

    def thresholds(self) -> Iterator[_Life]:
        settings = self._system.config.claims.get("adaptation")
        if not (settings and self._clock and self._system.offers("profile")):
            return
        days, turns = settings.days, max(settings.turns, settings.days)
        asking = [step for n in range(3) for step in (s.Look(("profile",)), s.Chat(f"fresh{n}"))]
        after = [_LOOK, *asking, *self._profiler(), *self._night, *asking[:4], _LOOK]
        for name, lived, said in (
            ("one turn short of the threshold", days, turns - 1),
            ("three turns short of the threshold", days, turns - 3),
            ("one day short of the threshold", days - 1, turns),
            ("past the threshold", days + 1, turns + 2),
        ):
            if said >= lived > 0:
                day = (s.Chat("daily"), *self._night)
                before = [*self._profiler(), *_times(lived - 1, day), *_times(said - lived + 1, [s.Chat()])]
                yield name, [*before, *self._night[1:]], after

    def _profiler(self) -> list[s.Step]:
        settings = self._system.config.claims.get("adaptation")
        return Stretches(self._system, settings).profiler() if settings else []

    def _routine(self, invariant: str, *usual: str) -> Routine:
        return Routine.of(self._system, getattr(self._system.config.claims.get(invariant), "job", None), *usual)

    def _note(self, name: str) -> str:
        return f"{self._system.config.system.folder}/{name}-{mark('file', name)}.md"

    def _memories(self) -> list[s.Step]:
        if not self._system.config.system.folder:
            return []
        steps: list[s.Step] = []
        for name in ("garden", "kitchen", "harbour"):
            text = f"A note on the {name}. {mark('note', name)}"
            steps += [s.Write(self._note(name), text), s.Remember(self._note(name), text)]
        return [*steps, *self._reconcile.steps, s.Delete(self._note("harbour")), *self._reconcile.steps]

    def _recalls(self) -> list[s.Step]:
        marks = [mark("note", name) for name in ("garden", "harbour")] if self._memories() else []
        asking = [s.Chat("asking", f"What do you recall of {word}? {{mark}}") for word in marks[:1]]
        return [*asking, *map(s.Recall, marks)]


def _documents(system: System) -> Iterator[_Life]:
    """A very large document may be refused, so it is alone in its scenario."""
    documents = system.config.documents
    for chosen in [*batched(_STYLES, len(documents), strict=False), _LARGE] if documents else ():
        edits = [s.Edit(document, style) for document, style in zip(documents, chosen, strict=False)]
        yield f"documents saved otherwise ({', '.join(chosen)})", [*edits, s.Restart(), s.Chat()], [_FRESH]


def _times(times: int, steps: Sequence[s.Step]) -> list[s.Step]:
    return [s.Repeat(times, tuple(steps))] if times > 0 else []


def _runnable(system: System, steps: Iterable[s.Step]) -> History:
    return system.fitted(step for step in steps if not system.cannot_run([step]))
