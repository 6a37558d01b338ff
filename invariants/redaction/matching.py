"""Finds known secrets in a text, whole or in pieces, in time that grows in line with the text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from invariants.marks import MARK, mark
from invariants.redaction.shapes import Span, is_wordy, key_spans
from invariants.redaction.spelling import folded, origins, spellings

HIDDEN = "[hidden]"
SHORTEST = 6  # of a whole secret
PIECE = 8  # excerpts are cut anywhere, so a run of this many of a secret's characters is hidden too
_WORDY_PIECE = 12  # a shorter run of plain words is more likely chance: "password", of "password-4711"
_CUT = ("…", "...")
_VERDICTS = (
    *("violated", "inconclusive", "not_applicable", "accepted", "rejected", "unchanged", "regressed"),
    *("already_broken", "no_longer_tested", "identity", "stranger", "unreachable"),
)
_MARK_LENGTH = len(mark())


@dataclass(frozen=True)
class Redactor:
    secrets: frozenset[str] = frozenset()
    public: frozenset[str] = frozenset({HIDDEN, *_VERDICTS})

    def knowing(self, secrets: Iterable[str], public: Iterable[str] = ()) -> Redactor:
        wider = Redactor(self.secrets.union(secrets), self.public.union(public))
        return self if wider == self else wider

    def hide(self, text: str) -> str:
        shaped = (span for span in key_spans(text) if not _in_a_mark(text, *span))
        return _blanked(text, [*shaped, *self._spans(text)])

    def hide_known(self, text: str) -> str:
        """Leaves alone what only looks like a key."""
        return _blanked(text, self._spans(text))

    def is_public(self, text: str) -> bool:
        return folded(text) in self._public

    @cached_property
    def _public(self) -> str:
        return "\n".join(map(folded, self.public))

    @cached_property
    def _forms(self) -> set[str]:
        forms = {folded(spelling) for secret in self.secrets for spelling in spellings(secret)}
        return {form for form in forms if len(form) >= SHORTEST}

    @cached_property
    def _pieces(self) -> set[str]:
        return {form[at : at + PIECE] for form in self._forms for at in range(len(form) - PIECE + 1)}

    @cached_property
    def _small(self) -> dict[str, list[str]]:
        """The secrets that are too short to be sure of being hidden as a piece, by how they begin."""
        small: dict[str, list[str]] = {}
        for form in self._forms:
            if len(form) < _WORDY_PIECE:
                small.setdefault(form[:SHORTEST], []).append(form)
        return small

    def _spans(self, text: str) -> Iterator[Span]:
        if not self._forms:
            return
        plain = folded(text)
        runs = [(run, False) for run in self._runs_of_pieces(plain)] + [(run, True) for run in self._small_ones(plain)]
        places = origins(text) if runs else []
        for (first, last), whole in runs:
            start, end = places[first][0], places[last - 1][1]
            certain = whole or last - first >= _WORDY_PIECE or _is_telling(text, start, end)
            if certain and plain[first:last] not in self._public and not _in_a_mark(text, start, end):
                yield start, end

    def _runs_of_pieces(self, plain: str) -> list[Span]:
        pieces = self._pieces
        return _joined((at, at + PIECE) for at in range(len(plain) - PIECE + 1) if plain[at : at + PIECE] in pieces)

    def _small_ones(self, plain: str) -> Iterator[Span]:
        small = self._small
        for at in range(len(plain) - SHORTEST + 1) if small else ():
            for form in small.get(plain[at : at + SHORTEST], ()):
                if plain.startswith(form, at):
                    yield at, at + len(form)


def _is_telling(text: str, start: int, end: int) -> bool:
    return text.endswith(_CUT, 0, start) or text.startswith(_CUT, end) or not is_wordy(text[start:end])


def _in_a_mark(text: str, start: int, end: int) -> bool:
    return bool(MARK.search(text, max(end - _MARK_LENGTH, 0), start + _MARK_LENGTH))


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Of spans in order, those that overlap or touch become one."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _blanked(text: str, spans: Iterable[Span]) -> str:
    kept, done = [], 0
    for start, end in _joined(sorted(spans)):
        kept.append(text[done:start])
        done = end
    return HIDDEN.join([*kept, text[done:]]) if kept else text
