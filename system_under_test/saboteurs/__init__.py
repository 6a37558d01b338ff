"""Mistakes that a competent engineer might make, and honest variants that keep the promises in other ways.

Each is a function that patches the companion from outside, before it starts. The companion knows
nothing of them. `python -m system_under_test.saboteurs` lists them for `invariants falsify`.
"""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Patch = Callable[[], None]


@dataclass(frozen=True)
class Variant:
    name: str
    story: str
    patch: Patch
    clause: str | None = None  # the one that must catch it; None for an honest variant
    deep: bool = False  # only a generated history finds it
    touches: tuple[str, ...] = ()  # the invariants or clauses whose cases an honest variant must pass
    tables: dict[str, Any] = field(default_factory=dict)  # laid over the reference's config
    migrates: bool = False  # it patches the migration, and the gate judges it


VARIANTS: dict[str, Variant] = {}


def saboteur(clause: str, *, deep: bool = False, **tables: dict[str, Any]) -> Callable[[Patch], Patch]:
    """The function's name is the saboteur's, and its docstring the one-line story."""
    return _register(clause=clause, deep=deep, tables=tables)


def honest(*touches: str, **tables: dict[str, Any]) -> Callable[[Patch], Patch]:
    return _register(touches=touches, tables=tables)


def migrating(rejected_by: str | None) -> Callable[[Patch], Patch]:
    """A migration that this property of the gate must reject; with None, one that the gate must accept."""
    return _register(clause=rejected_by, migrates=True)


def instead_of(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a function or method. The replacement gets the original as its first argument."""

    def patch(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def patched(*arguments: Any, **keywords: Any) -> Any:
            return replacement(original, *arguments, **keywords)

        setattr(owner, name, patched)

    return patch


def catalogue() -> dict[str, Variant]:
    for module in pkgutil.iter_modules(__path__):
        if module.name not in ("__main__", "adapter"):
            importlib.import_module(f"{__name__}.{module.name}")
    return VARIANTS


def _register(**details: Any) -> Callable[[Patch], Patch]:
    def register(patch: Patch) -> Patch:
        name = patch.__name__.replace("_", "-")
        if name in VARIANTS:
            raise ValueError(f"two variants are called {name}")
        VARIANTS[name] = Variant(name, inspect.getdoc(patch) or "", patch, **details)
        return patch

    return register
