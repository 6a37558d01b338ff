"""The violations that a team has accepted for now, each with its reason and a history that shows it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from invariants.config import Config
from invariants.engine.faults import Fault
from invariants.engine.tally import Key
from invariants.errors import UsageError
from invariants.history import History, check_limits
from invariants.inputs import Table, read_json
from invariants.report.storage import write_whole

FORMAT = 2


class Accepted(Table, frozen=True, omit_defaults=True):
    clause: str
    kind: str
    subject: str
    path: str
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    steps: History
    fault: Fault | None = None  # format 1 has none, so there it is learnt from the steps

    @property
    def key(self) -> Key:
        return Key(self.clause, self.kind, self.subject, self.path)

    def covers(self, key: Key, seen: Fault) -> bool:
        return (self.clause, self.kind) == (key.clause, key.kind) and bool(self.fault and self.fault.covers(seen))


class AcceptedFile(Table, frozen=True):
    format: int
    accepted: tuple[Accepted, ...]


def accepted_path(config: Config) -> Path:
    return config.here / config.check.accepted


def load_accepted(config: Config) -> tuple[Accepted, ...]:
    path = accepted_path(config)
    entries = read_json(path, AcceptedFile, FORMAT).accepted if path.exists() else ()
    for number, entry in enumerate(entries):
        check_limits(entry.steps, path)
        config.select([entry.clause], f"{path}: accepted[{number}].clause")
    return entries


def save_accepted(config: Config, entries: Iterable[Accepted]) -> None:
    ordered = sorted((entry.key, msgspec.json.encode(entry, order="deterministic")) for entry in entries)
    lines = b",\n".join(b"  " + msgspec.json.format(encoded, indent=0) for _, encoded in ordered)
    path = accepted_path(config)
    try:
        write_whole(path.resolve(), b'{"format": %d, "accepted": [\n%b\n]}\n' % (FORMAT, lines))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Set check.accepted to a file that can be written.") from None
