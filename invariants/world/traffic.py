"""What to make of requests that the model server could not serve."""

import re
from collections.abc import Sequence

from invariants.marks import MARK
from invariants.trace import Trace
from invariants.wire import Request

_PROVIDERS = re.compile(
    r"api\.(openai|anthropic|groq|deepseek|cohere)\.com|openai\.azure\.com|generativelanguage\.|aiplatform\."
    r"|bedrock-runtime|openrouter\.ai|api\.(mistral|x|together|fireworks)\.|:11434"
)


def report_unserved(requests: Sequence[Request], trace: Trace) -> None:
    """Each is noted. One that may have been a prompt makes the case inconclusive, since no clause could read it."""
    ignored = trace.system.config.system.ignore
    for request in requests:
        if request.kind not in ("stray", "unknown"):
            continue
        if request.kind == "stray":
            note = f"traffic meant for {request.endpoint} was refused"
            remedy = "Point the system's base URL at {model_url}"
            prompt = bool(_PROVIDERS.search(request.endpoint))
        else:
            note = f"the model server did not understand {request.endpoint} ({request.problem})"
            remedy = "Have the system use an endpoint that the server speaks"
            prompt = bool(MARK.search(request.rest)) or "limit" in request.problem
        trace.notes.add(note)
        if prompt and not any(text in request.endpoint for text in ignored):
            trace.trouble = (
                trace.trouble or f"{note}, and may have been a prompt. {remedy}, or list it in system.ignore"
            )
