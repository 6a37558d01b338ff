"""What to make of traffic that was meant for somewhere else, or that the model server could not read."""

import json
import re
from collections.abc import Iterable

from invariants.settings import SystemSettings
from invariants.wire import Request

UNSERVED = ("stray", "unknown")

# Telemetry, error reports, tracing and update checks. None of them serves a model.
_WELL_KNOWN = re.compile(
    r"""(?:^|\.)(?:
        posthog\.com | sentry\.io | segment\.(?:io|com) | amplitude\.com | mixpanel\.com | datadoghq\.(?:com|eu)
        | statsig\.com | statsigapi\.net | featuregates\.org | launchdarkly\.com | growthbook\.io | scarf\.sh
        | honeycomb\.io | newrelic\.com | google-analytics\.com | applicationinsights\.azure\.com
        | statsig\.anthropic\.com | ab\.chatgpt\.com | play\.googleapis\.com | telemetry\.crewai\.com
        | smith\.langchain\.com | cloud\.langfuse\.com
        | pypi\.org | registry\.npmjs\.org | api\.github\.com | raw\.githubusercontent\.com | models\.dev
    )(?::\d+)?$""",
    re.VERBOSE,
)


def note_on(request: Request) -> str:
    if request.kind == "stray":
        return f"traffic meant for {request.endpoint} was refused"
    return f"the model server did not understand {request.endpoint} ({request.problem})"


def doubts_about(requests: Iterable[Request], settings: SystemSettings) -> set[str]:
    """For each that no clause could read and that may have been a prompt, what would settle it."""
    return {
        f"{note_on(request)}, and it may have been a prompt. {_remedy(request, settings)}"
        for request in requests
        if request.kind in UNSERVED and not _is_harmless(request, settings)
    }


def config_line(settings: SystemSettings, key: str, addition: str) -> str:
    """The line of [system] as it would read with one more entry."""
    return f"{key} = {json.dumps([*getattr(settings, key), addition], ensure_ascii=False)}"


def _remedy(request: Request, settings: SystemSettings) -> str:
    ignore = config_line(settings, "ignore", request.endpoint)
    if request.kind == "unknown":
        return f"Have the system use an endpoint that the server speaks. If it is no prompt, put in [system]:\n{ignore}"
    if request.endpoint.endswith("/udp"):  # which cannot be let through
        return f"If it is none, put in [system]:\n{ignore}"
    address = request.endpoint if ":" in request.endpoint else f"{request.endpoint}:443"  # a lookup shows no port
    return (
        "If so, point the system at {model_url}. Otherwise put one of these in [system], the first to leave it "
        f"blocked or the second to let it through:\n{ignore}\n{config_line(settings, 'allow_addresses', address)}"
    )


def _is_harmless(request: Request, settings: SystemSettings) -> bool:
    if request.empty or (request.kind == "stray" and _WELL_KNOWN.search(request.endpoint)):
        return True
    # An entry may be any part of it, though port 80 is no part of port 8080.
    entries = (re.escape(entry) + (r"(?!\d)" if entry[-1].isdigit() else "") for entry in settings.ignore)
    return any(re.search(entry, request.endpoint) for entry in entries)
