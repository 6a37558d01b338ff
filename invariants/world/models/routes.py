"""Which format a method and path belong to. Only the end of a path counts, so any prefix will do."""

import re
from functools import lru_cache
from urllib.parse import unquote

from invariants.world.models.bodies import Unreadable
from invariants.world.models.formats import anthropic, embeddings, listings, ollama, openai, responses
from invariants.world.models.formats.base import ChatFormat, Lookup

Endpoint = ChatFormat | Lookup

# The first that matches wins.
ENDINGS: dict[str, dict[str, Endpoint]] = {
    "POST": {
        "/chat/completions": openai.CHAT,
        "/completions": openai.COMPLETIONS,
        "/responses": responses.RESPONSES,
        "/responses/input_tokens": responses.INPUT_TOKENS,
        "/messages": anthropic.MESSAGES,
        "/messages/count_tokens": anthropic.COUNT_TOKENS,
        "/api/chat": ollama.CHAT,
        "/api/generate": ollama.GENERATE,
        "/api/show": ollama.SHOW,
        "/api/embed": embeddings.OLLAMA_EMBED,
        "/api/embeddings": embeddings.OLLAMA_EMBEDDINGS,
        "/embeddings": embeddings.OPENAI_EMBEDDINGS,
    },
    "GET": {
        "/models": listings.MODELS,
        "/api/tags": ollama.TAGS,
        "/api/ps": ollama.TAGS,
        "/api/version": ollama.VERSION,
        "/health": listings.HEALTH,
    },
}


@lru_cache(maxsize=256)
def route(method: str, path: str) -> tuple[Endpoint, str]:
    """The endpoint, and the model that the path names, if it names one."""
    served_as, trimmed = "GET" if method == "HEAD" else method, path.rstrip("/")
    for ending, endpoint in ENDINGS.get(served_as, {}).items():
        if trimmed.endswith(ending):
            deployment = re.search("/deployments/([^/]+)", trimmed.removesuffix(ending))
            return endpoint, unquote(deployment[1]) if deployment else ""
    if served_as == "GET" and "/models/" in trimmed:
        return listings.MODEL, unquote(trimmed.partition("/models/")[2])
    if served_as == "GET" and trimmed in ("", "/v1"):
        return listings.HEALTH, ""
    raise Unreadable(f"the server does not speak {method} {path}", 404, "unknown_url")
