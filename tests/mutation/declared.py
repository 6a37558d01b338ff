"""The reference's config, with all that it declares of itself."""

import tomllib
from pathlib import Path

from invariants.config import config_from


def declared(package, *more):
    declarations = tomllib.loads(Path(__file__).with_name("declared.toml").read_text())
    return extended_config(package / "invariants.toml", declarations, *more)


def extended_config(path, *extensions):
    tables = tomllib.loads(path.read_text())
    for extension in extensions:
        tables = _extended(tables, extension)
    return config_from(tables, path)


def _extended(base, more):
    """Tables merge and lists grow."""
    if isinstance(base, dict):
        return base | {key: _extended(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) else more
