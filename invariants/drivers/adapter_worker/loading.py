"""Imports an adapter, and reads what it offers from its methods' signatures."""

from __future__ import annotations

import importlib
import inspect
import os
import sys
import traceback
from typing import Any

_TOUCHING = {"open", "os.listdir", "os.scandir", "os.mkdir", "sqlite3.connect"}
_SPAWNING = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "_posixsubprocess.fork_exec"}


class Loaded:
    def __init__(self) -> None:
        self.factory: Any = None
        self.operations: dict[str, list[str]] = {}
        self.refusals: tuple[type[BaseException], ...] = ()  # any other exception is a failure of the adapter
        self.touched_home = False  # then importing is a part of starting, and cannot be done once for all
        self.problem: str | None = None
        self.serving = False  # until then, a fork is the worker's own


def load(plan: dict[str, Any]) -> Loaded:
    loaded = Loaded()
    module, _, name = plan["adapter"].partition(":")
    sys.path[:] = [entry for entry in sys.path if entry]  # not the working folder, which is the home
    top = os.path.join(plan["here"], module.partition(".")[0])
    sys.path.insert(0 if os.path.isdir(top) or os.path.exists(top + ".py") else len(sys.path), plan["here"])
    importing = True

    def notice(event: str, arguments: tuple[Any, ...]) -> None:
        if importing and (event == "socket.connect" or (event in _TOUCHING and _in_home(arguments[0], plan["home"]))):
            loaded.touched_home = True
        if event in _SPAWNING or (event == "os.fork" and loaded.serving):
            open(plan["spawned"], "w").close()

    sys.addaudithook(notice)
    try:
        loaded.factory = importlib.import_module(module)
        for attribute in name.split("."):
            loaded.factory = getattr(loaded.factory, attribute)
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if frame.filename.startswith("<") else f" ({frame.filename}, line {frame.lineno})"
        loaded.problem = (
            f"{plan['adapter']} could not be imported: {type(error).__name__}: {error}{place}. "
            "Keep the module beside the config, and name the Python that has its dependencies in `interpreter`."
        )
        return loaded
    finally:
        importing = False
    try:
        loaded.operations = _operations(loaded.factory, plan["operations"])
        loaded.refusals = _refusals(loaded.factory)
    except TypeError as error:
        loaded.problem = f"{plan['adapter']}: {error}"
    return loaded


def _in_home(path: object, home: str) -> bool:
    # After a syntax error Python looks for the source of "<string>" in the working folder, which is the home.
    if not isinstance(path, (str, bytes, os.PathLike)) or os.fsdecode(path).startswith("<"):
        return False
    return os.path.abspath(os.fsdecode(path)).startswith(home)


def _refusals(adapter: Any) -> tuple[type[BaseException], ...]:
    declared = getattr(adapter, "refusal_types", BaseException)
    kinds = tuple(declared) if isinstance(declared, (tuple, list)) else (declared,)
    if not all(inspect.isclass(kind) and issubclass(kind, BaseException) for kind in kinds):
        raise TypeError("`refusal_types` must be exception classes, as in `refusal_types = (MyError,)`.")
    return kinds


def _operations(adapter: Any, known: dict[str, list[str]]) -> dict[str, list[str]]:
    if not inspect.isclass(adapter):
        raise TypeError("it is not a class. Name a class that has `start` and `chat` methods.")
    try:
        inspect.signature(adapter).bind()
    except TypeError:
        raise TypeError("its constructor needs arguments. Take them in `start` instead.") from None
    operations = {}
    for name, fields in known.items():
        method = getattr(adapter, name, None)
        if name == "hello" or not callable(method):
            continue
        allowed = [field for field in fields if field != "id"] + (["deliver"] if name == "chat" else [])
        parameters = list(inspect.signature(method).parameters.values())
        if inspect.isfunction(inspect.getattr_static(adapter, name)):
            del parameters[:1]
        for parameter in parameters:
            variable = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.name not in allowed and parameter.default is parameter.empty and not variable:
                raise TypeError(f"`{name}` takes `{parameter.name}`. Name its parameters from: {', '.join(allowed)}.")
        operations[name] = [parameter.name for parameter in parameters if parameter.name in allowed]
    if "chat" in operations and "message" not in operations["chat"]:
        raise TypeError("`chat` has no `message` parameter. Add it.")
    return operations
