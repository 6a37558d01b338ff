"""Runs the user's migration command on a world's home."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

from invariants.config import Config
from invariants.drivers.bugs import last_error
from invariants.drivers.child import Child, ending
from invariants.errors import Trouble, UsageError
from invariants.gate.settings import gate_settings
from invariants.placeholders import PLACEHOLDER, expand
from invariants.programs import find_program
from invariants.world.world import World

_SHELL_WORDS = ("&&", "||", "|", ";", ">", ">>", "<", "2>&1")
_INTERPRETER = re.compile(r"\{python\}|(python|pypy|node|ruby|perl|php|bash|dash|zsh|sh)[\d.]*")
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar")


@dataclass(frozen=True)
class Migration:
    words: tuple[str, ...]
    timeout: float
    modules: str = ""  # a folder that holds the module of `python -m`

    @classmethod
    def from_text(cls, text: str, config: Config) -> Self:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise UsageError(f"--migrate: {str(error).lower()}. Quote it as for a shell.") from None
        if not words:
            raise UsageError("--migrate: the command is empty. Give one, or leave the option out.")
        if operator := next((word for word in words if word in _SHELL_WORDS), None):
            raise UsageError(f"--migrate: `{operator}` needs a shell. Write: sh -c '...' or put it in a script.")
        if os.sep in words[0] and shutil.which(words[0]):
            words[0] = os.path.abspath(words[0])
        if set(PLACEHOLDER.findall(words[0])) <= {"here", "python"} and not find_program(words[0], config):
            raise UsageError(f"--migrate: the program `{words[0]}` was not found, or is not executable. Give its path.")
        _anchor_script(words, config)
        module = next((word.partition(".")[0] for option, word in pairwise(words) if option == "-m"), "")
        nearby = module and (os.path.isdir(module) or os.path.isfile(f"{module}.py"))
        return cls(tuple(words), gate_settings(config).timeout or config.system.timeout, os.getcwd() if nearby else "")

    def start(self, world: World, prefix: Sequence[str] = ()) -> Child:
        launcher = world.launcher
        values = launcher.values()
        program, *arguments = (expand(word, values) for word in self.words)
        environment = launcher.environment(values)
        if self.modules:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), self.modules]))
        child = launcher.spawn([*prefix, find_program(program, world.config) or program, *arguments], environment)
        child.begin(self.timeout)
        child.close_input()
        return child

    def run(self, world: World) -> str:
        """Why it failed, with its last words; empty if it succeeded. Raises `Trouble` if neither can be said."""
        settle, pending = world.config.system.settle, []
        try:
            child = self.start(world)
            try:
                status = child.wait()
                pending = [] if status else world.instance.await_background(settle)
            finally:
                child.close()
            failure = child.with_last_words(ending(status)) if status else ""
        except Trouble as trouble:
            failure = str(trouble).replace("no answer within", "it did not end within", 1)
            failure = failure.replace("(system.timeout)", "(gate.timeout)", 1)
        world.launcher.end_descendants()
        world.server.drain()
        if pending and settle is None:
            raise Trouble(f"the migration left work under way ({pending[0]}). Have it wait for that, or set `settle`")
        if blocked := min(world.blocked.writes(last_error(failure), healthy=False), default=""):
            raise Trouble(f"the migration failed: {last_error(failure)}\n{blocked}")
        return world.with_placeholders(failure and world.explained(failure))


def _anchor_script(words: list[str], config: Config) -> None:
    """It runs in the home, so its script gets a whole path. No other word does: `mv SOUL.md old/` means the home's."""
    interpreted = bool(_INTERPRETER.fullmatch(os.path.basename(words[0])))
    for number, word in enumerate(words[1:], 1):
        if word in ("-c", "-m", "-e") and interpreted and os.path.basename(words[0]) not in ("sh", "bash"):
            return
        if word.startswith("-"):
            continue
        if interpreted or (word.endswith(_SCRIPTS) and "run" in words[:number]):
            script = next((path for path in (Path(word), config.here / word) if os.path.isfile(path)), None)
            words[number] = os.path.abspath(script) if script else word
            return
