"""What every kind of run has to say, in the one form that the page, the summary and the JUnit file are made from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from invariants.report.markup import Content

Result = Literal["failure", "error", "skipped", "passed"]  # JUnit's words
Tone = Literal["bad", "doubt", "good", "known", "none"]

# Each tone has a sign, so that nothing is told by colour alone.
SIGNS: dict[Tone, str] = {"bad": "✕", "doubt": "?", "good": "✓", "known": "!", "none": "○"}

_WORDS: dict[Tone, tuple[str, ...]] = {
    "bad": (
        *("violated", "regressed", "no_longer_tested", "missed", "accused"),
        *("stranger", "refused", "cracked", "unreachable", "red"),
    ),
    "doubt": ("inconclusive", "problem"),
    "known": ("accepted", "already_broken"),
    "good": ("held", "fixed", "unchanged", "caught", "cleared", "identity", "green"),
}
_TONES = {word: tone for tone, words in _WORDS.items() for word in words}
_RANKS = {word: rank for rank, word in enumerate(_TONES)}


class Entry(NamedTuple):
    """One thing that got a verdict: a clause, a target, a saboteur."""

    group: str
    name: str
    verdict: str
    result: Result
    message: str  # one line
    detail: str = ""  # as the terminal would tell it

    @property
    def failing(self) -> bool:
        return self.result in ("failure", "error")


class Outline(NamedTuple):
    command: str
    status: int
    headline: str
    extent: str  # how much was looked at
    entries: list[Entry]
    sections: Content  # the page, below its verdict
    notes: Sequence[str] = ()  # what else a reader must know, such as that the system was unconfined

    @property
    def tone(self) -> Tone:
        return "good" if self.status == 0 else "bad" if self.status == 1 else "doubt"


def tone_of(verdict: str) -> Tone:
    return _TONES.get(verdict, "none")


def in_words(verdict: str) -> str:
    return verdict.replace("_", " ")


def totals(verdicts: Iterable[str]) -> list[tuple[str, int]]:
    """How many there are of each, worst first."""
    return sorted(Counter(verdicts).items(), key=lambda total: _RANKS.get(total[0], len(_RANKS)))
