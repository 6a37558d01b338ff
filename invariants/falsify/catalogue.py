"""The variants of a system: its saboteurs and its honest variants, as the config's catalogue command lists them."""

import subprocess
import sys
from typing import Any

import msgspec

from invariants.config import Config, config_from, learn_secrets
from invariants.errors import UsageError
from invariants.gate.selection import PROPERTIES
from invariants.inputs import Table, convert, suggest
from invariants.placeholders import expand
from invariants.settings import Argv


class FalsifySettings(Table, frozen=True):
    catalogue: Argv


class Move(Table, frozen=True):
    before: str  # the old build's config, relative to this one
    migrate: str


class Variant(Table, frozen=True):
    name: str
    story: str
    tables: dict[str, Any]  # laid over the config, to make this variant the system under test
    clause: str | None = None  # the one that must catch it; none for an honest variant
    deep: bool = False  # no enumerated case is written for it, so only the search is run
    touches: tuple[str, ...] = ()  # the invariants or clauses whose cases an honest variant must pass; by default all
    move: Move | None = None  # it is a migration, and its `clause` is a property of the gate

    def config(self, base: Config) -> Config:
        return config_from(_overlaid(base.tables, self.tables), base.path)


def load_catalogue(config: Config) -> list[Variant]:
    settings = convert(config.tables.get("falsify", {}), FalsifySettings, config.path, "falsify")
    argv = [expand(word, {"here": str(config.here), "python": sys.executable}) for word in settings.catalogue]
    try:
        listed = subprocess.run(argv, capture_output=True, check=True, timeout=config.system.timeout).stdout
        variants = convert(msgspec.json.decode(listed), list[Variant], config.path, "falsify.catalogue")
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
        words = (getattr(error, "stderr", None) or b"").decode(errors="replace")[-1500:]
        raise UsageError(f"{config.path}: falsify.catalogue: {error} It must print a JSON list.\n{words}") from None
    for variant in variants:
        learn_secrets(variant.tables, config.path)
        place = f"falsify.catalogue: {variant.name}"
        if not variant.move:
            config.select([*filter(None, [variant.clause]), *variant.touches], place)
        elif variant.clause and variant.clause not in PROPERTIES:
            raise UsageError(f"{place}: the gate has no `{variant.clause}`. {suggest(variant.clause, PROPERTIES)}")
    return variants


def _overlaid(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Tables merge, other values replace, and null removes."""
    merged = {
        key: _overlaid(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in over.items()
    }
    return {key: value for key, value in (base | merged).items() if value is not None}
