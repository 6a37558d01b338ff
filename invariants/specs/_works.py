"""Reads, for `seed` and `signature`, each work that the system made, and the seed that it was made from."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from invariants.api import Event, Table, Trace
from invariants.protocol import MadeWork
from invariants.specs._installs import KeptInFile, intact_installs
from invariants.steps import Break, Restart, Work, inside_home


class Golden(Table, frozen=True):
    seed: int
    stage: Annotated[int, Meta(ge=1, le=10_000)]
    sha256: Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")]


class Settings(KeptInFile, frozen=True):
    work_file: str | None = None  # such as "works/{stage:04}.svg", so that the cases can delete and edit a work
    golden: tuple[Golden, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            self.files_of(1)
        except LookupError, AttributeError, TypeError, ValueError:
            raise ValueError("work_file: give a path inside the home, with {stage} or {stage:04} in it") from None

    def files_of(self, *stages: int) -> list[str]:
        return [inside_home(self.work_file.format(stage=stage)) for stage in stages] if self.work_file else []


@dataclass(slots=True)
class Made:
    event: Event
    seed: int | None  # None where the harness cannot know it
    stage: int
    digest: str
    shaken: bool  # the seed's file has been broken in this install

    def __str__(self) -> str:
        return f"work {self.stage}" if self.seed is None else f"work {self.stage} of seed {self.seed}"


def answered_work(event: Event) -> MadeWork | None:
    return event.outcome.value if isinstance(event.step, Work) and event.outcome and event.answered else None


def made_works(trace: Trace) -> list[Made]:
    if not trace.of(Work):
        return []
    seed_file = getattr(trace.system.config.claims.get("seed"), "file", None)
    made = []
    for events in trace.derive(intact_installs):
        known = trace.system.offers("start.seed")
        acted = planted = shaken = False
        for event in events:
            step = event.step
            acted |= event.outcome is not None
            if isinstance(step, Break) and event.effect and step.file == seed_file:
                planted = shaken = True
            elif isinstance(step, Restart) and step.account and acted and not planted:
                known = False  # a new account comes with another seed, which a system that has none yet may take
            elif work := answered_work(event):
                planted = True
                if digest := event.views["files"].get(work.file):
                    made.append(Made(event, event.state.seed if known else None, work.stage, digest, shaken))
    return made


def true_digests(trace: Trace) -> dict[tuple[int | None, int], Made]:
    """The first work of each known seed and stage that was made with the seed's file untouched."""
    made = reversed(trace.derive(made_works))
    return {(work.seed, work.stage): work for work in made if work.seed is not None and not work.shaken}


def in_order_of_stage(events: list[Event]) -> list[Event]:
    """Of two acts at once, either may have come first."""
    ordered: list[Event] = []
    rest = iter(events)
    for event in rest:
        pair = [event, next(rest)] if event.together else [event]
        ordered += sorted(pair, key=lambda act: work.stage if (work := answered_work(act)) else 0)
    return ordered
