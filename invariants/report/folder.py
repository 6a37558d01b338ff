"""The `--out` folder: holds one run's files, and never loses a file that no run wrote."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2s
from itertools import count
from pathlib import Path

from invariants.errors import UsageError
from invariants.report.text import printable

LEDGER = ".invariants-written"  # a line for each file: the digest of what a run wrote, and its name
_NAME = re.compile(r"\w[^/\\\0]{0,200}")  # a damaged line must not lead out of the folder


class OutFolder:
    """Opening one removes the earlier run's files, so a run that dies leaves no verdicts that look like its own."""

    def __init__(self, path: Path, keep: Callable[[str], bool] = lambda name: False) -> None:
        """`keep` tells by their names which files are inputs, such as histories to replay."""
        self.path = path
        self._ledger = path / LEDGER
        self._written: dict[str, set[str]] = {}
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)
            if self._ledger.is_symlink():
                _set_aside(self._ledger)
            self._ledger.touch()
            for line in self._ledger.read_text(encoding="utf-8", errors="replace").splitlines():
                digest, _, name = line.partition(" ")
                if _NAME.fullmatch(name):
                    self._written.setdefault(name, set()).add(digest)
            # The JSON result was written last and goes first, so that it never stands beside half a report.
            for name in reversed([name for name in self._written if not keep(name)]):
                self._clear(name)
            kept = (f"{digest} {name}\n" for name, digests in self._written.items() for digest in digests)
            self._ledger.write_text("".join(kept), encoding="utf-8")

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file directly in the folder, whole or not at all. Write the JSON result last."""
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        target, partial = self.path / name, self.path / _partial(name)
        with self._writing():
            self._clear(name)
            self._written[name] = {digest := _digest(data)}
            with self._ledger.open("a", encoding="utf-8") as ledger:
                ledger.write(f"{digest} {name}\n")
            partial.write_bytes(data)
            os.replace(partial, target)
        return target

    def _clear(self, name: str) -> None:
        """A file is ours only while it holds what a run wrote. One that someone has made or changed is set aside."""
        file, digests = self.path / name, self._written.pop(name, set())
        (self.path / _partial(name)).unlink(missing_ok=True)
        if digests and file.is_file() and not file.is_symlink() and _digest(file.read_bytes()) in digests:
            file.unlink()
        elif os.path.lexists(file):
            _set_aside(file)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"--out {self.path}: {error.strerror}. Choose a folder that can be written.") from None


def _partial(name: str) -> str:
    return f".{name}.invariants-partial"


def _digest(data: bytes) -> str:
    return blake2s(data, digest_size=8).hexdigest()


def _set_aside(file: Path) -> None:
    names = (file.with_name(f"{file.name}.kept-{number}") for number in count(1))
    aside = file.rename(next(name for name in names if not os.path.lexists(name)))
    print(printable(f"note  no run wrote {file} as it stood, so it is kept as {aside.name}"), file=sys.stderr)
