"""Builds HTML in which every string is text, unless it was built here.

A template engine would take longer to start than the rest of a short run's reports take to write.
"""

from collections.abc import Iterable
from html import escape

from invariants.report.text import clip, printable

_LONGEST_TEXT = 4000
_VOID = frozenset({"meta", "link"})


class Markup(str):
    """HTML that is safe as it stands. Anything derived from it by a string operation is plain text again."""


type Content = str | Iterable[Content] | None


def join(*content: Content) -> Markup:
    return Markup("".join(map(_html, content)))


def tag(name: str, /, *content: Content, **attributes: str | bool | None) -> Markup:
    """`name` is an element with its classes, as in CSS: "p.note". Attributes that are false or None are left out."""
    element, *classes = name.split(".")
    opening = element + "".join(
        f" {key.replace('_', '-')}" + ("" if value is True else f'="{escape(_text(value))}"')
        for key, value in {"class": " ".join(classes), **attributes}.items()
        if value
    )
    return Markup(f"<{opening}>" if element in _VOID else f"<{opening}>{join(*content)}</{element}>")


def _html(content: Content) -> str:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return escape(_text(content), quote=False)
    return join(*content or ())


def _text(text: str) -> str:
    return printable(clip(text, _LONGEST_TEXT).replace("\r\n", "\n"))
