"""Embeddings, for OpenAI and Ollama. Equal texts get equal unit vectors; the vectors carry no meaning."""

import base64
import math
import struct
from array import array
from hashlib import shake_128

from invariants.wire import Message
from invariants.world.models.bodies import Json, Unreadable, checked
from invariants.world.models.formats.base import Lookup, Question, count_tokens
from invariants.world.models.formats.ollama import OLLAMA
from invariants.world.models.formats.openai import OPENAI
from invariants.world.models.memory import Memory
from invariants.world.models.neutral import read_inputs

_OPENAI_DIMENSIONS = 1536
_OLLAMA_DIMENSIONS = 768
MAX_NUMBERS = 2048 * 3072  # OpenAI's largest batch, for its widest model


def _vector(text: str, dimensions: int) -> array[float]:
    # The half keeps every number, and so the length, from being zero.
    numbers = [byte - 127.5 for byte in shake_128(text.encode()).digest(dimensions)]
    length = math.hypot(*numbers)
    return array("f", [number / length for number in numbers])


def _vectors(question: Question, usual_dimensions: int) -> list[list[float]]:
    asked, inputs = question.body.get("dimensions"), question.request.messages
    dimensions = usual_dimensions if asked is None else checked(asked, int, "`dimensions`")
    if dimensions < 1 or dimensions * len(inputs) > MAX_NUMBERS:
        raise Unreadable(f"`dimensions` must be positive, and the vectors within the limit of {MAX_NUMBERS} numbers")
    return [_vector(message.text, dimensions).tolist() for message in inputs]


def _base64(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def _take_input(body: Json, memory: Memory) -> list[Message]:
    return read_inputs(body.pop("input", None), "`input`", memory)


def _openai(question: Question) -> Json:
    packed, tokens = question.body.get("encoding_format") == "base64", count_tokens(question.request)
    return {
        "object": "list",
        "data": [
            {"object": "embedding", "index": index, "embedding": _base64(vector) if packed else vector}
            for index, vector in enumerate(_vectors(question, _OPENAI_DIMENSIONS))
        ],
        "model": question.request.build,
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def _ollama(question: Question) -> Json:
    request, vectors = question.request, _vectors(question, _OLLAMA_DIMENSIONS)
    return {"model": request.build, "embeddings": vectors, "prompt_eval_count": count_tokens(request)}


def _ollama_single(question: Question) -> Json:
    return {"embedding": _vectors(question, _OLLAMA_DIMENSIONS)[0]}


def _take_prompt(body: Json, memory: Memory) -> list[Message]:
    return read_inputs(checked(body.pop("prompt", None), str, "`prompt`"), "`prompt`", memory)


OPENAI_EMBEDDINGS = Lookup(OPENAI, _openai, _take_input, "embedding")
OLLAMA_EMBED = Lookup(OLLAMA, _ollama, _take_input, "embedding")
OLLAMA_EMBEDDINGS = Lookup(OLLAMA, _ollama_single, _take_prompt, "embedding")
