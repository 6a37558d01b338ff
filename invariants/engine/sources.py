"""Finds the system's own files, as far as a config shows them: those that it names, and what they import."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from invariants.config import Config

_NAMED = re.compile(r"\{here\}/([^:{}]+)")
_JS_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*["'](\.[^"'\n]*)["']""")
_JS = (".js", ".mjs", ".cjs", ".ts", ".mts")


def system_files(config: Config) -> set[Path]:
    here, words = config.here, list(_strings(config.tables["system"]))
    named = [here / name for word in words for name in _NAMED.findall(word) or [word] if "\0" not in name]
    roots = [here, here / "src", *(path for path in named if os.path.isdir(path))]
    roots += [here.parent] * (here / "__init__.py").is_file()
    modules = [module for option, module in pairwise(words) if option == "-m"]
    modules += [config.system.python.partition(":")[0]] if config.system.python else []
    state = {here / path.removeprefix("{here}/") for path in config.system.allow_paths}  # it writes to these
    files = [path for path in named if path not in state and _is_text(path) and not _is_installed(path, here)]
    files += (file for module in modules for file in _python_files(module, roots))
    return with_imports(files, roots)


def with_imports(files: Iterable[Path], roots: list[Path]) -> set[Path]:
    found: set[Path] = set()
    waiting = list(files)
    while waiting:
        if (file := Path(os.path.realpath(waiting.pop()))) not in found:
            found.add(file)
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                waiting += _imported(file, roots)
    return found


def files_under(folder: Path) -> Iterator[Path]:
    """Through links, and each folder once. Without what Python and macOS leave lying about."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        again = (real := os.path.realpath(parent)) in seen
        seen.add(real)
        folders[:] = [] if again else sorted(set(folders) - {"__pycache__", ".git"})
        files = () if again else (Path(parent, name) for name in names if name != ".DS_Store")
        yield from filter(os.path.isfile, files)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _is_text(path: Path) -> bool:
    """A compiled program differs with the machine that built it."""
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                return b"\0" not in file.read(4096)
    return False


def _is_installed(path: Path, here: Path) -> bool:
    outside = not path.is_relative_to(here)
    return outside or any(one.name == "node_modules" or (one / "pyvenv.cfg").exists() for one in path.parents)


def _imported(file: Path, roots: list[Path]) -> Iterator[Path]:
    if file.suffix in _JS:
        for name in _JS_IMPORT.findall(file.read_text(errors="replace")):
            endings = ("", *_JS, *(f"/index{suffix}" for suffix in _JS))
            yield from filter(os.path.isfile, (file.parent / f"{name}{ending}" for ending in endings))
    for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _python_files(alias.name, [file.parent, *roots])
        elif isinstance(node, ast.ImportFrom):
            places = list(file.parents[node.level - 1 : node.level]) if node.level else [file.parent, *roots]
            for alias in node.names:
                yield from _python_files(f"{node.module or ''}.{alias.name}", places)


def _python_files(module: str, roots: list[Path]) -> Iterator[Path]:
    """The module, and the packages that lead to it."""
    for path in roots:
        for part in filter(None, module.split(".")):
            path /= part
            yield from filter(os.path.isfile, (path.with_name(f"{part}.py"), path / "__init__.py"))
        yield from filter(os.path.isfile, [path / "__main__.py"])
