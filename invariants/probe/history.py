"""The canary's memory: each run, and the alerts that are still owed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct, field

from invariants import inputs
from invariants.errors import UsageError
from invariants.probe.results import CanaryRun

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
    return inputs.read_json(path, History) if path.exists() else History(1, [])


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A second canary waits for the first."""
    from filelock import FileLock

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(f"{path}.lock"))
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}. Choose a --history that can be written.") from None
        yield
