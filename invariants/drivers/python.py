"""A Python adapter, behind the same protocol. Its worker imports it once and forks a new process for each start."""

import importlib.util
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from invariants import protocol
from invariants.drivers.child import Child, kill_group
from invariants.drivers.launcher import WORLD_VARIABLE, Launcher
from invariants.drivers.process import Ended, ProcessDriver
from invariants.errors import Trouble, UsageError
from invariants.programs import find_program
from invariants.trace import Outcome

# The worker is imported by its own name, so that it runs in an interpreter that does not have this package.
_BOOTSTRAP = (
    "import sys; sys.path.insert(0, sys.argv[1]); from adapter_worker.main import main; del sys.path[0]; main()"
)
_MAX_WORKERS = 4


class Birth(msgspec.Struct):
    """The first line of each forked process."""

    pid: int
    reusable: bool
    clock: bool
    problem: str | None = None


class PythonDriver(ProcessDriver):
    counts_writes = True

    def __init__(self, launcher: Launcher) -> None:
        super().__init__(launcher)
        self._workers: dict[int, Child] = {}  # by hash seed, which a fork cannot change
        self._birth: Birth | None = None
        self._alive = False

    def capabilities(self) -> set[str]:
        try:
            opened = self.open()
            if opened.status != "answered":
                raise UsageError(f"{self.launcher.config.path}: system.python: {opened.text}")
            assert self._birth is not None
            operations = self.call("hello", {"protocol": protocol.VERSION}).value.operations
            held = self._birth.clock or any("now" in fields for fields in operations.values())
            told = self.offered_by_placeholders(self.settings.options) & {"start.seed", "start.host", "start.account"}
            if not self._birth.reusable and self.settings.reuse is None:
                told.add("import-touches-home")
            return self.offered(operations) | told | ({"clock"} if held else set())
        finally:
            self.discard()

    def open(self) -> Outcome:
        hash_seed = self.launcher.hash_seed
        if hash_seed not in self._workers:
            if len(self._workers) >= _MAX_WORKERS:
                self._workers.popitem()[1].close()
            self._workers[hash_seed] = self._launch_worker()
        self.child = self._workers[hash_seed]
        self.child.own_output = False
        self.child.begin(self.settings.timeout)
        self._birth = msgspec.json.decode(super().next_line(self.child), type=Birth)
        self._alive, self.launcher.workers[self.child.process.pid] = True, self._birth.reusable
        return Outcome("refused", self._birth.problem) if self._birth.problem else Outcome("answered")

    def start_fields(self, crash_after: int | None) -> dict[str, Any]:
        environment = self.launcher.environment(self.launcher.values())
        return {**super().start_fields(crash_after), "environment": environment, "crash_after": crash_after}

    def call(self, operation: str, fields: dict[str, Any]) -> Outcome:
        return super().call(operation, {**fields, "pid": self._birth and self._birth.pid})

    def result_of(self, operation: str) -> Any:
        return list[str] if operation == "pending" else super().result_of(operation)

    def pending(self) -> list[str]:
        with suppress(Trouble):
            return self.call("pending", {}).value if self._alive else []
        return []

    def next_line(self, child: Child) -> bytes:
        line = super().next_line(child)
        if line.startswith(b"exited "):
            self._alive = False
            child.pump(0)
            raise Ended(int(line.split()[1]), child)
        return line

    def stop(self) -> None:
        if self._alive:
            with suppress(Trouble):
                self.call("stop", {})

    def kill(self) -> None:
        if self._alive and self._birth:
            kill_group(self._birth.pid)

    def discard(self) -> None:
        worker, birth = self.child, self._birth
        if worker is None:
            return
        self.kill()
        with suppress(Trouble):
            worker.begin(self.settings.timeout)
            while self._alive:
                self.next_line(worker)
        if self._alive or birth is None or not birth.reusable or worker.process.poll() is not None:
            self._workers = {seed: other for seed, other in self._workers.items() if other is not worker}
            worker.close()
            self.launcher.workers.pop(worker.process.pid, None)
        worker.errors.clear()
        self.child, self._birth, self._alive = None, None, False

    def close(self) -> None:
        self.kill()
        while self._workers:
            self._workers.popitem()[1].close()

    def _launch_worker(self) -> Child:
        config = self.launcher.config
        interpreter = self.settings.interpreter and find_program(self.settings.interpreter, config)
        clock = importlib.util.find_spec("time_machine")
        plan = {
            "adapter": self.settings.python,
            "here": str(config.here),
            "home": str(self.launcher.home),
            "spawned": str(self.launcher.spawned),
            "now": self.launcher.now.isoformat(),
            "zone": str(self.launcher.now.tzinfo),
            "reuse": self.settings.reuse,
            "operations": {name: operation.call.__struct_fields__ for name, operation in protocol.OPERATIONS.items()},
            "libraries": str(Path(clock.origin).parent.parent) if clock and clock.origin else None,
            "python": sys.implementation.cache_tag,
        }
        arguments = ["-c", _BOOTSTRAP, str(Path(__file__).parent), msgspec.json.encode(plan).decode()]
        # The worker outlives each start, so only the world's end may sweep it away.
        environment = self.launcher.environment(self.launcher.values()) | {WORLD_VARIABLE: str(self.launcher.scratch)}
        return self.launcher.spawn([interpreter or sys.executable, *arguments], environment)
