"""Which models there are, and the one mark that keeps Cradle out of every automatic choice."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from system_under_test.errors import ModelError, Refusal

if TYPE_CHECKING:
    from system_under_test.home import Home

CRADLE = "cradle"
CRADLE_HOST = "studio"


def is_explicit_only(model: str) -> bool:
    """Servers also list it under tags and prefixes, such as `lab/Cradle:latest`."""
    return CRADLE in model.casefold()


def automatic(models: Iterable[str]) -> list[str]:
    return [model for model in models if not is_explicit_only(model)]


def configured(home: Home) -> list[str]:
    if models := automatic(home.settings.models):
        return models
    raise Refusal("no ordinary model is configured. Name one in COMPANION_MODELS.")


def default(home: Home) -> str:
    return home.store.get("assigned") or configured(home)[0]


def fallbacks(home: Home, kind: str) -> list[str]:
    return automatic(home.settings.fallbacks.get(kind, home.settings.models))


def listed(home: Home) -> list[str]:
    """What the server offers for automatic use, or failing that the configured models."""
    try:
        return automatic(home.client.models(home.settings.base_url)) or configured(home)
    except ModelError:
        return configured(home)
