"""Which format a method and path belong to. Only the end of a path counts, so any prefix will do."""

import re
from functools import lru_cache
from urllib.parse import unquote

from invariants.world.models.bodies import Unreadable
from invariants.world.models.formats import lookups, openai
from invariants.world.models.formats.base import ChatFormat
from invariants.world.models.formats.lookups import Lookup

Endpoint = ChatFormat | Lookup

# The first that matches wins.
_ENDINGS: dict[str, dict[str, Endpoint]] = {
    "POST": {
        "/chat/completions": openai.CHAT,
        "/completions": openai.COMPLETIONS,
    },
    "GET": {
        "/models": lookups.MODELS,
        "/health": lookups.HEALTH,
    },
}


@lru_cache(maxsize=256)
def route(method: str, path: str) -> tuple[Endpoint, str]:
    """The endpoint, and the model that the path names, if it names one."""
    served_as, trimmed = "GET" if method == "HEAD" else method, path.rstrip("/")
    for ending, endpoint in _ENDINGS.get(served_as, {}).items():
        if trimmed.endswith(ending):
            deployment = re.search("/deployments/([^/]+)", trimmed.removesuffix(ending))
            return endpoint, unquote(deployment[1]) if deployment else ""
    if served_as == "GET" and "/models/" in trimmed:
        return lookups.MODEL, unquote(trimmed.partition("/models/")[2])
    if served_as == "GET" and trimmed in ("", "/v1"):
        return lookups.HEALTH, ""
    raise Unreadable(f"the server does not speak {method} {path}", 404, "unknown_url")
