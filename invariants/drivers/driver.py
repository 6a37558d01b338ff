"""What the world asks of every kind of system."""

from abc import ABC, abstractmethod
from typing import Any

from invariants.drivers.child import Child
from invariants.drivers.launcher import Launcher
from invariants.placeholders import PLACEHOLDER
from invariants.trace import Outcome

# What a configured placeholder tells us that the system can do.
_OFFERED_BY = {
    "model": "chat.model",
    "conversation": "chat.conversation",
    "now": "clock",
    "seed": "start.seed",
    "host": "start.host",
    "account": "start.account",
}


class Driver(ABC):
    """A call returns how the system answered, or raises `Trouble`."""

    counts_writes = False  # it can kill itself after an exact write, given `crash_after` in a call

    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.settings = launcher.config.system

    @abstractmethod
    def capabilities(self) -> set[str]: ...

    @abstractmethod
    def start(self, crash_after: int | None = None) -> Outcome:
        """Start the system. Unless that is answered, nothing is left running."""

    @abstractmethod
    def call(self, operation: str, fields: dict[str, Any]) -> Outcome: ...

    @abstractmethod
    def kill(self) -> None:
        """End the system at once, from any thread. `discard` follows."""

    @abstractmethod
    def discard(self) -> None:
        """Kill what is left of the running system, and forget it."""

    @property
    @abstractmethod
    def children(self) -> list[Child]:
        """The programs that it reads from, the latest last."""

    def pending(self) -> list[str]:
        """Work still to do that only the system's own process can tell of."""
        return []

    def stop(self) -> None:
        """Let the system shut down in its own way. `discard` follows."""
        return

    def reset(self) -> None:
        """Forget all that belongs to an install."""
        return

    def close(self) -> None:
        self.discard()

    def offered_by_placeholders(self, *texts: object) -> set[str]:
        words = PLACEHOLDER.findall(repr([*texts, *self.settings.env.values()]))
        return {_OFFERED_BY[word] for word in words if word in _OFFERED_BY}
