"""The `--out` folder: holds one run's files, and never loses a file that no run wrote."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2s
from pathlib import Path

from invariants.errors import UsageError
from invariants.report.serialise import without_secrets
from invariants.report.storage import is_plain_file, set_aside, write_whole

LEDGER = ".invariants-written"  # a line for each file: the digest of what a run wrote, and its name
_LINE = re.compile(r"([0-9a-f]{16}) (\w[^/\\\0]{0,200})")  # a damaged line must not lead out of the folder


class OutFolder:
    """Opening one removes the earlier run's files, so a run that dies leaves no verdicts that look like its own."""

    def __init__(self, path: Path, keep: Callable[[str], bool] = lambda name: False) -> None:
        """`keep` tells by their names which files are inputs, such as histories to replay."""
        self.path = path
        self._ledger = path / LEDGER
        self._written: dict[str, set[str]] = {}
        with self._writing():
            path.mkdir(parents=True, exist_ok=True)
            self._read_ledger()
            # The JSON result was written last and goes first, so that it never stands beside half a report.
            for name in reversed([name for name in self._written if not keep(name)]):
                self._clear(name)
            kept = (f"{digest} {name}\n" for name, digests in self._written.items() for digest in digests)
            write_whole(self._ledger, "".join(kept).encode())

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file directly in the folder, whole or not at all. Write the JSON result last."""
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        data, target = without_secrets(name, data), self.path / name
        with self._writing():
            self._clear(name)
            self._written[name] = {digest := _digest(data)}
            with self._ledger.open("a", encoding="utf-8") as ledger:
                ledger.write(f"{digest} {name}\n")
            write_whole(target, data)
        return target

    def _read_ledger(self) -> None:
        plain = is_plain_file(self._ledger)
        text = self._ledger.read_text(encoding="utf-8", errors="replace") if plain else ""
        lines = [_LINE.fullmatch(line) for line in text.splitlines()]
        for line in filter(None, lines):
            self._written.setdefault(line[2], set()).add(line[1])
        if os.path.lexists(self._ledger) and not (plain and all(lines)):
            set_aside(self._ledger)

    def _clear(self, name: str) -> None:
        """A file is ours only while it holds what a run wrote. One that someone has made or changed is set aside."""
        file, digests = self.path / name, self._written.pop(name, set())
        if digests and is_plain_file(file) and _digest(file.read_bytes()) in digests:
            file.unlink()
        elif os.path.lexists(file):
            set_aside(file)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"--out {self.path}: {error.strerror}. Choose a folder that can be written.") from None


def _digest(data: bytes) -> str:
    return blake2s(data, digest_size=8).hexdigest()
