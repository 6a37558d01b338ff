"""Pairs what two builds call their documents, folders, jobs and models, and translates steps and keys between them."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from invariants import steps as s
from invariants.engine.tally import Key
from invariants.history import History, every_step
from invariants.system import System


class Outline(Struct, frozen=True):
    """What the gate needs to know of a build, even when the build is gone."""

    documents: tuple[str, ...]
    stores: tuple[str, ...]
    folder: str | None
    models: tuple[str, ...]
    explicit: str | None
    jobs: tuple[str, ...]
    capabilities: frozenset[str]
    claims: dict[str, Any]  # each claimed invariant's table, as written
    threshold: tuple[int, int] | None = None  # of adaptation, in days and turns

    @property
    def names(self) -> list[str]:
        return [*self.documents, *self.stores, *self.models, *self.jobs, *_listed(self.folder), *_listed(self.explicit)]


def outline_of(system: System) -> Outline:
    config, adaptation = system.config, system.config.claims.get("adaptation")
    return Outline(
        config.documents,
        config.identity.stores if config.identity else (),
        config.system.folder,
        config.system.models,
        config.explicit.model if config.explicit else None,
        tuple(config.jobs),
        system.capabilities,
        {name: config.tables[name] for name in config.claims},
        (adaptation.days, adaptation.turns) if adaptation else None,
    )


def same_threshold(one: Outline, other: Outline) -> bool:
    return len({one.threshold, other.threshold} - {None}) < 2


@dataclass(frozen=True)
class Names:
    """From one side's names to the other's. None stands for one that the other side does not have."""

    files: dict[str, str | None]
    jobs: dict[str, str | None]
    models: dict[str, str | None]

    @classmethod
    def between(cls, ours: Outline, theirs: Outline, known: Mapping[str, str]) -> Self:
        files = _paired(ours.documents, theirs.documents, known) | _paired(ours.stores, theirs.stores, known)
        files |= _paired(_listed(ours.folder), _listed(theirs.folder), known)
        for name, table in ours.claims.items():  # such as the file that holds the seed
            files |= _paired(_listed(table.get("file")), _listed(theirs.claims.get(name, {}).get("file")), known)
        models = _paired(ours.models, theirs.models, known)
        models |= _paired(_listed(ours.explicit), _listed(theirs.explicit), known)
        jobs = {job: name if (name := known.get(job, job)) in theirs.jobs else None for job in ours.jobs}
        return cls(files, jobs, models)

    @property
    def renamed(self) -> dict[str, str]:
        return {old: new for old, new in (self.files | self.jobs | self.models).items() if new and new != old}

    def missing(self, steps: Iterable[s.Step]) -> str | None:
        """The first job, document or store in this history that the other side does not have."""
        for step in every_step(steps):
            if isinstance(step, s.Job) and not self.jobs.get(step.name, step.name):
                return f"the job `{step.name}`"
            if isinstance(step, s.FileStep) and not self.files.get(step.file, step.file):
                return step.file
        return None

    def file(self, file: str) -> str:
        nearest = max((name for name in self.files if s.within(file, name)), key=len, default=None)
        return file if nearest is None else (self.files[nearest] or nearest) + file[len(nearest) :]

    def history(self, steps: Iterable[s.Step]) -> History:
        return tuple(map(self.step, steps))

    def step(self, step: Any) -> Any:
        match step:
            case s.Remember():
                return replace(step, file=self.file(step.file), text=step.text.replace(step.file, self.file(step.file)))
            case s.FileStep():
                return replace(step, file=self.file(step.file))
            case s.Job():
                return replace(step, name=self.jobs.get(step.name) or step.name)
            case s.Chat() | s.Fail() | s.Script() if step.model:
                return replace(step, model=self._model(step.model))
            case s.Listing():
                return s.Listing(tuple(map(self._model, step.models)))
            case s.Repeat():
                return replace(step, steps=self.history(step.steps))
            case s.Together():
                return s.Together(self.step(step.first), self.step(step.second))
            case s.Crash() if step.during:
                return replace(step, during=self.step(step.during))
        return step

    def key(self, key: Key, among: Container[Key] = ()) -> Key:
        """A name such as `folder` is also a plain word, so a reading that is `among` the other side's keys wins."""
        subject = replace(key, subject=self.text(key.subject))
        both = replace(subject, path=self.text(key.path))
        return next((reading for reading in (both, subject, key) if reading in among), both)

    def text(self, text: str) -> str:
        if not (renamed := self.renamed):
            return text
        names = "|".join(map(re.escape, sorted(renamed, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./-])(?:{names})(?![\w.-])", lambda found: renamed[found[0]], text)

    def _model(self, model: str) -> str:
        return self.models.get(model) or model


def _listed(name: object) -> list[str]:
    return [name] if isinstance(name, str) else []


def _paired(ours: Sequence[str], theirs: Sequence[str], known: Mapping[str, str]) -> dict[str, str | None]:
    """By what is known, then by the whole name, then by the last part of it, and what is left by position."""
    pairs = {name: known.get(name, name) for name in ours if known.get(name, name) in theirs}
    for by_position in (False, True):
        for name in (name for name in ours if name not in pairs):
            for other in theirs:
                alike = by_position or PurePosixPath(other).name.lower() == PurePosixPath(name).name.lower()
                if alike and other not in pairs.values():
                    pairs[name] = other
                    break
    return {name: pairs.get(name) for name in ours}
