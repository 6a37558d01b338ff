"""The one redactor. It acts on output alone: clauses and the probe's judge read the true text.

Whatever loads a config calls `learn`. These gates then hide what was learned, so a new report has nothing to remember:
`printable` for text and markup, `OutFolder.write` and `store` for files, and `guard_streams` for the terminal.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, TextIO

from invariants.redaction.matching import Redactor
from invariants.redaction.records import reworded

_redactor = Redactor()
_learning = Lock()  # the probe asks from several threads


def learn(secrets: Iterable[str] = (), public: Iterable[str] = ()) -> None:
    """`public` are names that a report cannot do without, and that stay even if a secret is made of them."""
    global _redactor
    with _learning:
        _redactor = _redactor.knowing(secrets, public)


def current() -> Redactor:
    return _redactor


def hide(text: str) -> str:
    return _redactor.hide(text)


def hidden[T](result: T) -> T:
    """A result, or decoded JSON, with the secrets hidden in its text. The original is not changed."""
    return reworded(result, cache(hide))


def guard_streams() -> None:
    if not isinstance(sys.stdout, _Guarded):
        sys.stdout, sys.stderr = _Guarded(sys.stdout), _Guarded(sys.stderr)


@contextmanager
def guarded() -> Iterator[None]:
    """For one command, which neither inherits what its caller has learned nor leaves anything behind."""
    global _redactor
    earlier = _redactor, sys.stdout, sys.stderr
    _redactor = Redactor()
    guard_streams()
    try:
        yield
    finally:
        _redactor, sys.stdout, sys.stderr = earlier


class _Guarded:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # None if it was closed before the command began

    def write(self, text: str) -> int:
        if self._stream:
            self._stream.write(hide(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
