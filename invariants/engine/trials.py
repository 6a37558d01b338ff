"""What shrinking has learnt from its runs so far, which spares it many of the next."""

from collections.abc import Callable

import msgspec

from invariants.history import History, unrolled

# Runs a history. 0 if the fault does not show; otherwise a number of steps, with repeats written out, that is enough.
Test = Callable[[History], int]


class Trials:
    def __init__(self, run: Test, found: History) -> None:
        """`found` has shown the fault, at its last step."""
        self._run = run
        self._letters: dict[bytes, str] = {}  # one for each distinct step, so that a history is a word
        self._results: dict[str, int] = {}
        self._sound: list[str] = []
        self._learn(word := self._word(found), len(word))

    def fails(self, steps: History) -> int:
        """No history is run twice, nor one that another has shown to end in the fault."""
        flat = tuple(unrolled(steps))
        if (word := self._word(flat)) not in self._results:
            self._learn(word, self._run(flat))
        return self._results[word]

    def seems_to_fail(self, steps: History) -> int:
        """Leaving steps out of a sound history seldom brings a fault on, so such a one is not run."""
        word = self._word(steps)
        if word not in self._results and any(_is_within(word, other) for other in self._sound):
            return 0
        return self.fails(steps)

    def _learn(self, word: str, enough: int) -> None:
        self._results[word] = enough
        if enough:
            self._results[word[:enough]] = enough
            # Leaving steps out of these did bring the fault on.
            self._sound = [other for other in self._sound if not _is_within(word[:enough], other)]
        self._sound.append(word[: enough - 1] if enough else word)

    def _word(self, steps: History) -> str:
        letters = self._letters
        return "".join(letters.setdefault(msgspec.json.encode(step), chr(len(letters))) for step in unrolled(steps))


def _is_within(word: str, other: str) -> bool:
    rest = iter(other)
    return len(word) <= len(other) and all(letter in rest for letter in word)
