"""Finds the invariants: each module in `invariants.specs`, and those that a config names."""

import importlib
import importlib.util
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from invariants import specs
from invariants.errors import UsageError
from invariants.spec import Invariant


def built_in() -> dict[str, Invariant[Any]]:
    names = [module.name for module in pkgutil.iter_modules(specs.__path__) if not module.name.startswith("_")]
    names.sort(key=lambda name: specs.RANK.index(name) if name in specs.RANK else len(specs.RANK))
    return {name: importlib.import_module(f"{specs.__name__}.{name}").invariant for name in names}


def load_invariants(modules: Sequence[str], here: Path, source: Path) -> dict[str, Invariant[Any]]:
    invariants = built_in()
    for file in modules:
        place = f"{source}: check.modules: {file}"
        invariant = _load(here / file, place)
        if invariant.name in (*invariants, "system", "check", "probe"):
            raise UsageError(f"{place}: the name `{invariant.name}` is taken. Choose another.")
        invariants[invariant.name] = invariant
    return invariants


def _load(file: Path, place: str) -> Invariant[Any]:
    name = f"invariants_user_{file.stem}"
    found = importlib.util.spec_from_file_location(name, file)
    if not file.is_file() or found is None or found.loader is None:
        raise UsageError(f"{place}: no such Python file. Give its path from the config's folder.")
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except Exception as error:
        raise UsageError(f"{place}: {type(error).__name__}: {error}") from None
    invariant = getattr(module, "invariant", None)
    if not isinstance(invariant, Invariant) or not invariant.clauses:
        raise UsageError(f"{place}: set `invariant = Invariant(...)` in it, and declare at least one clause.")
    return invariant
