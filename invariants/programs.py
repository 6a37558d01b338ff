"""Finds the programs that a config names, and refuses those that cannot be run."""

import difflib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from invariants.errors import UsageError
from invariants.placeholders import PLACEHOLDER, expand

if TYPE_CHECKING:
    from invariants.config import Config

PLACEHOLDERS = (
    "here", "python", "home", "model_url", "explicit_url", "now", "zone", "seed", "host", "account", "port",
    "service_url", "message", "conversation", "model", "agent",
)  # fmt: skip


def find_program(name: str, config: Config) -> str | None:
    """A name is looked up on the system's PATH; a relative path starts at the config's folder."""
    here = {"here": str(config.here), "python": sys.executable}
    name = expand(name, here)
    search = expand(config.system.env.get("PATH", os.environ.get("PATH", os.defpath)), here)
    found = shutil.which(config.here / name if os.sep in name else name, path=search)
    return os.path.abspath(found) if found else None


def check_programs(config: Config, path: Path) -> None:
    system = config.system
    if system.python and not re.fullmatch(r"[\w.]+:[\w.]+", system.python):
        raise UsageError(f'{path}: system.python: `{system.python}` is not of the form "module:Adapter". Correct it.')
    for name, job in config.jobs.items():
        if job.run is None and system.driver in ("command", "service"):
            raise UsageError(f"{path}: system.jobs.{name}: `run` is missing. Give the command that runs the job.")
    for place, argv in _commands(config):
        if "{home}" not in argv[0] and not find_program(argv[0], config):
            raise UsageError(
                f"{path}: {place}: the program `{argv[0]}` was not found, or is not executable. "
                "Install it, or give its path."
            )
        for script in argv[1:2]:
            file = expand(script, {"here": str(config.here)})
            if script.startswith("{here}/") and not PLACEHOLDER.search(script[6:]) and not os.path.exists(file):
                raise UsageError(f"{path}: {place}: {file} was not found. Correct its path.")
            beside = not os.path.isabs(script) and "." in script and os.path.isfile(config.here / script)
            if beside and not (system.template or script in config.documents):
                raise UsageError(f'{path}: {place}: the system runs in its own home. Write "{{here}}/{script}".')
        _check_placeholders(argv, f"{path}: {place}")
    _check_placeholders(tuple(system.env.values()), f"{path}: system.env")


def _commands(config: Config) -> Iterator[tuple[str, tuple[str, ...]]]:
    for key in ("command", "process", "service", "boot", "seal"):
        if argv := getattr(config.system, key):
            yield f"system.{key}", argv
    if config.system.interpreter:
        yield "system.interpreter", (config.system.interpreter,)
    yield from ((f"system.jobs.{name}", job.run) for name, job in config.jobs.items() if job.run)


def _check_placeholders(texts: tuple[str, ...], place: str) -> None:
    """Braces around other words are the program's own business, unless they look like a slip for one of ours."""
    for word in PLACEHOLDER.findall("\n".join(texts)):
        if word not in PLACEHOLDERS and (close := difflib.get_close_matches(word, PLACEHOLDERS, n=1, cutoff=0.75)):
            raise UsageError(f"{place}: unknown placeholder `{{{word}}}`. Did you mean `{{{close[0]}}}`?")
