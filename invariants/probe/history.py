"""The canary's memory: each run, and the alerts that are still owed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct, field, json, to_builtins

from invariants import inputs
from invariants.errors import UsageError
from invariants.probe.results import CanaryRun
from invariants.report.storage import is_plain_file, set_aside

RUNS_IN_A_REPORT = 90


class Alert(Struct):
    title: str
    body: str
    red: bool
    delivered_to: list[str] = field(default_factory=list)  # digests, because the URLs hold keys


class History(Struct):
    format: int
    runs: list[CanaryRun]
    undelivered: list[Alert] = field(default_factory=list)

    @property
    def recent(self) -> list[CanaryRun] | None:
        return self.runs[-RUNS_IN_A_REPORT:] or None


def history_path(config: Path) -> Path:
    """Known without reading the config, so that a broken config is recorded too."""
    return config.parent / f"{config.stem}.canary.json"


def read_history(path: Path) -> History:
    if not os.path.lexists(path):
        return History(1, [])
    if not path.is_file():
        raise UsageError(f"{path}: it is not a file. Move it, or choose another --history.")
    return inputs.read_json(path, History)


def keep_if_edited(path: Path, history: History) -> None:
    """A field that someone has added, such as a remark on a run, would be lost when the history is stored."""
    if path.exists() and _holds_more(json.decode(inputs.read_text(path)), to_builtins(history)):
        set_aside(path, "{} holds fields that the canary does not know")


def _holds_more(written: object, read: object) -> bool:
    if isinstance(written, dict) and isinstance(read, dict):
        return any(key not in read or _holds_more(value, read[key]) for key, value in written.items())
    if isinstance(written, list) and isinstance(read, list):
        return any(map(_holds_more, written, read, strict=False))
    return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A second canary waits for the first."""
    from filelock import FileLock

    lock = Path(f"{path}.lock")
    if os.path.lexists(lock) and (not is_plain_file(lock) or lock.stat().st_size):
        raise UsageError(
            f"{lock}: it is not the canary's lock, and would be lost. Move it, or choose another --history."
        )
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}. Choose a --history that can be written.") from None
        yield
