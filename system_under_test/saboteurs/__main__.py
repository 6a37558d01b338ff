"""Prints the catalogue, in the form that `invariants falsify` reads."""

import json
from typing import Any

from system_under_test.saboteurs import Variant, catalogue


def entry(variant: Variant) -> dict[str, Any]:
    if variant.migrates:
        command = f"{{python}} -m {variant.patch.__module__} {variant.name} {{home}}"
        move = {"before": "before-vault.toml", "migrate": command}
        return {"name": variant.name, "story": variant.story, "clause": variant.clause, "tables": {}, "move": move}
    system = {
        "python": "system_under_test.saboteurs.adapter:Adapter",
        "env": {"VARIANT": f"{variant.patch.__module__}:{variant.patch.__name__}"},
    }
    return {
        "name": variant.name,
        "story": variant.story,
        "clause": variant.clause,
        "deep": variant.deep,
        "touches": variant.touches,
        "tables": {**variant.tables, "system": system | variant.tables.get("system", {})},
    }


print(json.dumps([entry(variant) for variant in catalogue().values()]))
