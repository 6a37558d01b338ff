"""Builds Markdown in which other people's text stays text."""

import re
from collections.abc import Iterable, Sequence

from invariants.report.text import code_spans, printable, shorten

# Markup anywhere in a line, then what a code host turns into a link, a mention or an emoji, then the start of a list.
_ACTIVE = re.compile(
    r"[\\`*\[\]<>&|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]", re.IGNORECASE
)
_LONGEST_LINE = 2000


def escaped(text: str, limit: int = _LONGEST_LINE) -> str:
    """One line, fit for a paragraph, a heading or a table's cell."""
    return _inert(printable(shorten(text, limit)))


def prose(text: str) -> str:
    """The same for a specification's own sentences, whose `code` is kept."""
    pieces = code_spans(printable(shorten(text, _LONGEST_LINE)))
    return "".join(f"`{piece}`" if is_code and "|" not in piece else _inert(piece) for piece, is_code in pieces)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(map(row, [headings, ["---"] * len(headings), *rows]))


def _inert(line: str) -> str:
    return _ACTIVE.sub(lambda found: _spelled(found[0]), line)


def _spelled(character: str) -> str:
    if character in "\\`*[]_.)-+":
        return "\\" + character
    # Mentions and issue numbers are found after entities are decoded, so only a joiner behind the sign stops them.
    return f"&#{ord(character)};" + "&#8288;" * (character in "@#")
