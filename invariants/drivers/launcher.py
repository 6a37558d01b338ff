"""Starts the system's programs in the surroundings that the world gives them, and sees that none outlives it."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

lazy import psutil

from invariants.config import Config
from invariants.confinement.confinement import Confinement
from invariants.drivers.child import Child
from invariants.errors import Trouble
from invariants.placeholders import expand
from invariants.programs import find_program

DUMMY_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")
DUMMY_KEY = "sk-dummy-key-of-the-harness"
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
WORLD_VARIABLE = "INVARIANTS_WORLD"


@dataclass
class Launcher:
    config: Config
    confinement: Confinement
    home: Path
    scratch: Path
    model_url: str
    explicit_url: str
    now: datetime
    seed: int = 1
    hash_seed: int = 0
    host: str = ""
    account: str = ""
    port: int = 0
    faulted: bool = False  # a file is broken, so exiting at start-up is a way to refuse
    offered: frozenset[str] = frozenset()  # the capabilities, once they are known
    workers: dict[int, bool] = field(default_factory=dict)  # those of a Python adapter, and whether each forks
    _launched: bool = False

    @property
    def spawned(self) -> Path:
        """This file exists once a program has been started by a Python adapter."""
        return self.home.with_name("spawned")

    def descendants(self) -> list[psutil.Process]:
        """What runs for this start of the system. Looking at every process is slow, and mostly needless."""
        if not ((self._launched or self.spawned.exists()) and self.confinement.may_hold_programs()):
            return []
        found = [] if sys.platform == "linux" else _marked(self.scratch)
        with suppress(psutil.Error):
            found += psutil.Process(self.confinement.keeper_pid).children(recursive=True)
        return [process for process in dict.fromkeys(found) if not self._outlives_a_start(process)]

    def end_descendants(self) -> None:
        """So that no daemon lives on into another case."""
        _kill(self.descendants())
        self.spawned.unlink(missing_ok=True)
        self._launched = False

    def _outlives_a_start(self, process: psutil.Process) -> bool:
        """An adapter's worker, the fork that is ready for the next start, and programs that its import began."""
        with suppress(psutil.Error, OSError):
            if process.pid in self.workers or self.workers.get(process.ppid()):
                return True
            of_a_worker = process.environ().get(WORLD_VARIABLE) == str(self.scratch)
            return of_a_worker and "adapter_worker" not in " ".join(process.cmdline())
        return False

    def _direct_hosts(self) -> list[str]:
        """In a network of its own, a system may speak to its own servers, and a refused connection still shows."""
        own = ["localhost", "127.0.0.1", "::1"] if self.confinement.has_own_network else []
        return list(dict.fromkeys([*own, *(address.host for address in self.confinement.addresses)]))

    def values(self) -> dict[str, str]:
        return {
            "here": str(self.config.here),
            "python": sys.executable,
            "home": str(self.home),
            "model_url": self.model_url,
            "explicit_url": self.explicit_url,
            "now": self.now.isoformat(),
            "zone": str(self.now.tzinfo),
            "seed": str(self.seed),
            "host": self.host,
            "account": self.account,
            "port": str(self.port),
            "service_url": f"http://127.0.0.1:{self.port}",
        } | dict.fromkeys(("message", "conversation", "model", "agent"), "")

    def environment(self, values: Mapping[str, str]) -> dict[str, str]:
        settings = self.config.system
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.home),
            "TMPDIR": str(self.scratch),
            "TZ": values["zone"],
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": str(self.hash_seed),
            "OPENAI_BASE_URL": f"{self.model_url}/v1",
            "ANTHROPIC_BASE_URL": self.model_url,
            "OLLAMA_HOST": self.model_url,
            **dict.fromkeys(DUMMY_KEYS, DUMMY_KEY),
            **dict.fromkeys(PROXY_VARIABLES, self.model_url),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(self._direct_hosts())),
            **{name: os.environ[name] for name in settings.pass_env if name in os.environ},
            **{name: expand(value, values) for name, value in settings.env.items()},
            WORLD_VARIABLE: f"{self.scratch}/",
        }

    def launch(self, argv: Sequence[str], fields: Mapping[str, str] | None = None) -> Child:
        """Start a configured command, with its placeholders filled in."""
        values = {**self.values(), **(fields or {})}
        program = expand(argv[0], values)
        arguments = [expand(argument, values) for argument in argv[1:]]
        return self.spawn([find_program(program, self.config) or program, *arguments], self.environment(values))

    def spawn(self, argv: Sequence[str], environment: Mapping[str, str]) -> Child:
        self._launched = True
        # A migration that swaps the whole home may have been killed between two renames.
        folder = self.home if self.home.is_dir() else self.home.parent
        try:
            return Child(self.confinement.start(argv, environment, folder))
        except OSError as error:
            raise Trouble(f"{argv[0]} could not be started: {error}") from None


def sweep(folder: Path) -> None:
    """End what a world in this folder has left running, where no keeper could."""
    _kill(_marked(folder))


def _marked(folder: Path) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(WORLD_VARIABLE, "").startswith(f"{folder}/"):
                found.append(process)
    return found


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def expand_all(data: Any, values: Mapping[str, str]) -> Any:
    if isinstance(data, dict):
        return {key: expand_all(value, values) for key, value in data.items()}
    if isinstance(data, list):
        return [expand_all(item, values) for item in data]
    return expand(data, values) if isinstance(data, str) else data
