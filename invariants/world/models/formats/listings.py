"""The model listings of OpenAI and Anthropic, and the health check of local servers."""

from invariants.world.models.bodies import Json
from invariants.world.models.formats.base import CREATED, CREATED_AT, Lookup, Question
from invariants.world.models.formats.openai import OPENAI


def _model(name: str) -> Json:
    # The two providers share these paths, and each one's clients ignore the other's fields.
    openai = {"object": "model", "created": CREATED, "owned_by": "invariants"}
    anthropic = {"type": "model", "display_name": name, "created_at": CREATED_AT}
    return {"id": name, **openai, **anthropic}


def _models(question: Question) -> Json:
    names = question.listing
    first, last = (names[0], names[-1]) if names else (None, None)
    return {"object": "list", "data": list(map(_model, names)), "has_more": False, "first_id": first, "last_id": last}


MODELS = Lookup(OPENAI, _models)
MODEL = Lookup(OPENAI, lambda question: _model(question.request.model), describes_model=True)
HEALTH = Lookup(OPENAI, lambda question: {"status": "ok"})
