"""Starts the system's programs in the surroundings that the world gives them, and sees that none outlives it."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from invariants.config import Config
from invariants.drivers.child import Child
from invariants.drivers.confinement import Confinement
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
    confinement: Confinement = field(init=False)

    def __post_init__(self) -> None:
        self.confinement = Confinement([self.config.path, Path(sys.executable), Path(__file__)])

    @property
    def spawned(self) -> Path:
        """This file exists once a program has been started, by us or by a Python adapter."""
        return self.home.with_name("spawned")

    def end_descendants(self) -> bool:
        """So that no daemon lives on into another case. Looking at every process is slow, and mostly needless."""
        with suppress(FileNotFoundError):
            self.spawned.unlink()
            return sweep(self.scratch)
        return False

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
            **{name: os.environ[name] for name in settings.pass_env if name in os.environ},
            **{name: expand(value, values) for name, value in settings.env.items()},
            WORLD_VARIABLE: f"{self.scratch}/",
        }

    def launch(self, argv: Sequence[str], fields: Mapping[str, str] | None = None) -> Child:
        """Start a configured command, with its placeholders filled in."""
        values = {**self.values(), **(fields or {})}
        program = expand(argv[0], values)
        self.spawned.touch()
        arguments = [expand(argument, values) for argument in argv[1:]]
        return self.spawn([find_program(program, self.config) or program, *arguments], self.environment(values))

    def spawn(self, argv: Sequence[str], environment: Mapping[str, str]) -> Child:
        def start() -> Child:
            # Bytes, so that a turn arrives as UTF-8 whatever the harness's own locale.
            return Child(
                subprocess.Popen(
                    [_utf8(argument) for argument in argv],
                    env={_utf8(name): _utf8(value) for name, value in environment.items()},
                    cwd=self.home,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    bufsize=0,
                    start_new_session=True,
                )
            )

        try:
            return self.confinement.run(start)
        except (OSError, ValueError) as error:
            raise Trouble(f"{argv[0]} could not be started: {error}") from None


def sweep(folder: Path) -> bool:
    """End the descendants that left their process group. True if there were any.

    They still carry the variable of a world in this folder.
    """
    import psutil

    found = False
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(WORLD_VARIABLE, "").startswith(f"{folder}/"):
                process.kill()
                found = True
    return found


def expand_all(data: Any, values: Mapping[str, str]) -> Any:
    if isinstance(data, dict):
        return {key: expand_all(value, values) for key, value in data.items()}
    if isinstance(data, list):
        return [expand_all(item, values) for item in data]
    return expand(data, values) if isinstance(data, str) else data


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
