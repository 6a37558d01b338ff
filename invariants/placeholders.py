"""Fills `{name}` in configured commands, variables and templates."""

import re
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def expand(text: str, values: Mapping[str, str]) -> str:
    """One pass, so a value is never expanded twice. Braces around any other word stay as they are."""
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
