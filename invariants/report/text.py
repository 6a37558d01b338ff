"""Keeps text from a system under test harmless in a terminal or a report."""

import re

# Control characters but the line feed, the marks that reorder or break a line, and what UTF-8 or XML cannot hold.
UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out, as Python does, each character that could steer a terminal. Line feeds stay."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, ending in an ellipsis when something was cut."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: max(limit - 1, 0)].rstrip() + "…"
