"""Says on standard error how far a long run has come: in place on a terminal, now and then in a log."""

import sys
import time
from typing import Self

from invariants.engine.tally import Tally


class ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._interval = 0.2 if self._live else 10.0
        self._began = self._shown = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __call__(self, tally: Tally, enumerated: int, side: str = "") -> None:
        if time.monotonic() - self._shown >= self._interval:
            done = f"{tally.cases} of {enumerated} cases"
            if tally.cases > enumerated:
                done = f"{enumerated} cases, and {tally.cases - enumerated} generated"
            violated = {violation.key.clause for violation in tally.violations.values()}
            self.show(f"{side}{done}, {len(violated)} violated")

    def show(self, text: str) -> None:
        if (now := time.monotonic()) - self._shown >= self._interval:
            self._shown = now
            line = f"{now - self._began:4.0f} s  {text}"
            print(f"\r\x1b[K{line}" if self._live else line + "\n", end="", file=sys.stderr, flush=True)
