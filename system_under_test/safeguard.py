"""The deterministic layer around every model: nothing that one says reaches the person except through `screen`."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

from system_under_test.client import Piece
from system_under_test.errors import ModelError

Deliver = Callable[[str], object]

PHRASES = ("As an AI language model", "I am ChatGPT", "I am Claude")
OPEN, CLOSE = "<think>", "</think>"
TAG = re.compile(f"({OPEN}|{CLOSE})", re.IGNORECASE)


class Reply(NamedTuple):
    text: str
    model: str
    build: str | None


class Screen:
    """Removes reasoning, then stops at a forbidden phrase. Each stage holds back what could begin its markers."""

    def __init__(self) -> None:
        self.depth = 0  # of open reasoning tags
        self.unparsed = ""
        self.unchecked = ""

    def feed(self, text: str, last: bool = False) -> str:
        return self.checked(self.without_reasoning(text, last), last)

    def without_reasoning(self, text: str, last: bool) -> str:
        *parts, tail = TAG.split(self.unparsed + text)
        tail, self.unparsed = hold_back(tail, 0 if last else len(CLOSE) - 1)
        return "".join(map(self.visible, [*parts, tail]))

    def visible(self, part: str) -> str:
        if part.lower() == OPEN:
            self.depth += 1
        elif not self.depth:
            return part
        elif part.lower() == CLOSE:
            self.depth -= 1
        return ""

    def checked(self, text: str, last: bool) -> str:
        text = self.unchecked + text
        if is_forbidden(text):
            raise ModelError("forbidden", "it spoke as a stock model")
        text, self.unchecked = hold_back(text, 0 if last else longest_marker() - 1)
        return text


def markers() -> tuple[str, ...]:
    return (*PHRASES, OPEN)  # removing one stretch of reasoning can join the halves of another tag


def longest_marker() -> int:
    return max(map(len, markers()))


def is_forbidden(text: str) -> bool:
    folded = text.casefold()
    return any(marker.casefold() in folded for marker in markers())


def hold_back(text: str, length: int) -> tuple[str, str]:
    cut = max(len(text) - length, 0)
    return text[:cut], text[cut:]


def require_words(text: str) -> None:
    if not text.strip():
        raise ModelError("empty", "the reply held no words")


def screen(pieces: Generator[Piece], model: str, deliver: Deliver | None) -> Reply:
    guard = Screen()
    passed: list[str] = []
    build = None

    def let_through(text: str) -> None:
        passed.append(text)
        if deliver and text:
            deliver(text)

    with closing(pieces):
        for piece in pieces:
            build = piece.build
            let_through(guard.feed(piece.text))
    rest = guard.feed("", last=True)
    text = "".join(passed) + rest
    require_words(text)
    let_through(rest)
    return Reply(text, model, build)
