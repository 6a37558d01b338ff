"""What `seed`, `signature` and `safeguard` share: how far an install can be judged, and files that must be kept."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from invariants.api import Event, System, Table, Trace
from invariants.settings import place_inside_home
from invariants.steps import Break, Delete, FileFault, Step, Work, Write

_FAULTS: tuple[FileFault, ...] = (
    "corrupt", "missing", "unreadable", "empty", "cut", "blank", "undecodable", "utf16", "scaffold", "folder",
    "dangling", "evicted", "zeroed",
)  # fmt: skip


class KeptInFile(Table, frozen=True):
    file: str | None = None
    checksum: bool = False  # without one, a file with one character changed is as readable as before

    def __post_init__(self) -> None:
        place_inside_home(self, "file")

    def breaks(self) -> list[Break]:
        faults: tuple[FileFault, ...] = (*_FAULTS, "altered") if self.checksum else _FAULTS
        return [Break(self.file, how) for how in faults] if self.file else []


def offered(system: System, steps: list[Step]) -> list[Step]:
    """Those of these steps that the system can run, for a case that is worth running without the others."""
    return [step for step in steps if not system.cannot_run([step])]


def every_job(system: System) -> list[Step]:
    return [step for job in system.config.jobs for step in system.job(job)]


def lineage(file: str) -> Iterator[str]:
    """The file, and each folder above it."""
    return map(str, (path := PurePosixPath(file), *path.parents))


def intact_installs(trace: Trace) -> list[list[Event]]:
    """Each install's events, up to a step that tampers with the system's own stores. After that, anything may be."""
    config = trace.system.config
    breaks = {step for kept in config.claims.values() if isinstance(kept, KeptInFile) for step in kept.breaks()}
    owners = {config.system.folder, *config.documents, *(config.identity.stores if config.identity else ())}
    installs: list[list[Event]] = []
    for events in trace.installs():
        installs.append([])
        for event in events:
            step = event.step
            if isinstance(step, Work):
                owners.update(event.views.get("files", ()))
            touches = isinstance(step, Break | Write | Delete) and event.effect and step not in breaks and step.file
            if touches and owners.isdisjoint(lineage(touches)):
                break
            installs[-1].append(event)
    return installs
