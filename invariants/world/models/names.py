"""Model names: when two mean one model, and the build name that a model answers under."""

from functools import lru_cache
from hashlib import blake2s

_SPARE_LETTERS = str.maketrans("0123456789abcdef", "ghjkmnoprstvwxy_")


def same_model(one: str, other: str) -> bool:
    """Case, a provider's prefix and a `:latest` tag make no difference; two different prefixes do."""
    one, other = ("/" + name.lower().removesuffix(":latest") for name in (one, other))
    return one.endswith(other) or other.endswith(one)


@lru_cache(maxsize=256)
def build_name(model: str) -> str:
    """A name that never holds the model's own, so that a system cannot pass by echoing its request."""
    digest = blake2s(model.encode(), digest_size=4).hexdigest()
    if model and model.lower() in f"build-{digest}":
        return "proto_" + digest.translate(_SPARE_LETTERS)
    return f"build-{digest}"
