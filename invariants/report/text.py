"""Keeps text from a system under test harmless in a terminal or a report."""

import re

from invariants.redaction import hide

# Control characters but the line feed, the marks that reorder or break a line, and what UTF-8 or XML cannot hold.
UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Hide secrets, and spell out, as Python does, each character that could steer a terminal. Line feeds stay."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], hide(text))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, ending in an ellipsis when something was cut."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: max(limit - 1, 0)].rstrip() + "…"


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, with the line breaks kept."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def spaced_out(text: str) -> re.Pattern[str]:
    """Finds this text whatever its white space has become. A blank text is found nowhere."""
    return re.compile(r"\s+".join(map(re.escape, text.split())) or "(?!)")


def code_spans(prose: str) -> list[tuple[str, bool]]:
    """The pieces of a sentence, each with whether it stood `in backticks`."""
    return [(piece, number % 2 == 1) for number, piece in enumerate(re.split(r"`([^`\n]+)`", prose)) if piece]
