"""One instance of the system: started when a step needs it, and stopped or killed when the history says so."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from invariants.drivers.adapter_worker.writes import write_counter
from invariants.drivers.child import LAST_WORDS, TIMED_OUT
from invariants.drivers.command import CommandDriver
from invariants.drivers.driver import Driver
from invariants.drivers.launcher import Launcher
from invariants.drivers.process import Ended, ProcessDriver
from invariants.drivers.python import PythonDriver
from invariants.errors import Trouble
from invariants.trace import Outcome
lazy from invariants.drivers.background import Background

_PATIENCE = 2.0  # seconds to wait for background work, unless `settle` says how long


class Instance:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._commands = CommandDriver(launcher)
        self._main = _main_driver(launcher) or self._commands
        self._drivers = {self._main, self._commands}
        self._killed = False
        self._slowest = 0.0
        self._patient = not launcher.config.system.settle
        self._background: Background | None = None
        self.running = False
        self.log = ""  # the end of what the last act wrote to standard error

    @property
    def counts_writes(self) -> bool:
        return self._main.counts_writes

    def capabilities(self) -> frozenset[str]:
        return frozenset(self._main.capabilities() | self._commands.capabilities())

    def act(self, operation: str, fields: dict[str, Any], crash_after: int | None = None) -> Outcome:
        """Run one operation, starting the system first if need be. "start" does only that."""
        driver = self._commands if self._commands.command_for(operation, fields) else self._main
        # A job's command may speak to the running system; `boot` and `seal` stand alone.
        needs_start = not self.running and (driver is self._main or operation == "job")
        began = time.monotonic()
        try:
            outcome = self._start(crash_after if operation == "start" else None) if needs_start else Outcome("answered")
            if outcome.status == "answered" and operation != "start":
                with self._tripwire(driver, crash_after):
                    exact = {"crash_after": crash_after} if crash_after and driver.counts_writes else {}
                    outcome = driver.call(operation, fields | exact)
        except Trouble as trouble:
            expected = self._killed or (crash_after and isinstance(trouble, Ended) and trouble.status == -9)
            outcome = Outcome("killed") if expected else Outcome("failed", str(trouble))
        self.log = "".join(child.errors[-LAST_WORDS:].decode(errors="replace") for child in driver.children[-1:])
        self._pace(outcome, time.monotonic() - began)
        if self._killed and outcome.status == "refused":
            outcome = Outcome("killed", chunks=outcome.chunks)
        if self._killed or outcome.status in ("killed", "failed"):
            self.discard()
        elif driver is self._commands and self._patient:
            self.await_background()
        return outcome

    def kill(self) -> None:
        """Safe from any thread. The act under way, if there is one, ends as `killed`."""
        self._killed = True
        for driver in self._drivers:
            driver.kill()

    def await_background(self, seconds: float | None = None) -> list[str]:
        """Wait for the work that is under way, and return what is left of it.

        Without `seconds`, work that once outlasts our patience has left the run in doubt, so none is waited for again.
        """
        end, pause = time.monotonic() + (seconds or _PATIENCE * self._patient), 0.001
        while (pending := self._pending()) and time.monotonic() < end:
            for child in (child for driver in self._drivers for child in driver.children):
                child.catch_up()
            time.sleep(pause := min(2 * pause, 0.05))
        self._patient = self._patient and not pending
        return pending

    def stop(self) -> list[str]:
        """Returns the work that kept the system from ending by itself."""
        pending = []
        if self.running:
            self._main.stop()
            if self._background and (left := [c.process.pid for c in self._main.children if c.process.poll() is None]):
                processes = [process for process in self._launcher.descendants() if process.pid in left]
                pending = list(self._background.pending(processes, told_to_stop=True))
        self.discard()
        return pending

    def discard(self) -> None:
        for driver in self._drivers:
            driver.discard()
        self.running = self._killed = False
        self._background = None

    def reset(self) -> None:
        self._main.reset()

    def close(self) -> None:
        for driver in self._drivers:
            driver.close()

    def _pending(self) -> list[str]:
        pending = self._main.pending() if self.running else []
        if processes := self._launcher.descendants():
            pending += (self._background or Background()).pending(processes)
        return pending

    def _pace(self, outcome: Outcome, seconds: float) -> None:
        """After one timeout the run cannot be green, so later hangs need not each cost as long."""
        if outcome.status != "failed":
            self._slowest = max(self._slowest, seconds)
        elif TIMED_OUT in outcome.text and self._slowest:
            for driver in self._drivers:
                shorter = min(driver.settings.timeout, 10 * math.ceil(self._slowest))
                driver.settings = replace(driver.settings, timeout=shorter)

    def _start(self, crash_after: int | None) -> Outcome:
        with self._tripwire(self._main, crash_after):
            outcome = self._main.start(crash_after)
        self.running = outcome.status == "answered"
        if self._main is not self._commands and (processes := self._launcher.descendants()):
            self._background = Background(processes)
        return outcome

    @contextmanager
    def _tripwire(self, driver: Driver, writes: int | None) -> Iterator[None]:
        """Watch the home from outside, for a system that cannot count its own writes."""
        if writes is None or driver.counts_writes:
            yield
            return
        count, done = write_counter(str(self._launcher.home)), threading.Event()

        def watch() -> None:
            while not done.wait(0.0001):
                if count() >= writes:
                    return self.kill()
            return None

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _main_driver(launcher: Launcher) -> Driver | None:
    kind = launcher.config.system.driver
    if kind == "service":
        from invariants.drivers.service import ServiceDriver  # http.client is slow to import

        return ServiceDriver(launcher)
    return PythonDriver(launcher) if kind == "python" else ProcessDriver(launcher) if kind == "process" else None
