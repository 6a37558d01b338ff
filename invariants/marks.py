"""Marks: words that occur nowhere else, so that text can be followed from its source to wherever it ends up."""

import re
from hashlib import blake2s

MARK = re.compile(r"zq[0-9a-f]{10}")


def mark(*source: object) -> str:
    """The same source always gives the same mark, so a history replays exactly."""
    return "zq" + blake2s(repr(source).encode(), digest_size=5).hexdigest()


def marks_in(text: str) -> set[str]:
    return set(MARK.findall(text))
