"""The `--out` folder: holds one run's files, and never loses a file that no run wrote."""

import os
from collections.abc import Callable
from pathlib import Path

from invariants.errors import UsageError

LEDGER = ".invariants-written"


class OutFolder:
    """Opening one removes the earlier run's files, so a run that dies leaves no verdicts that look like its own."""

    def __init__(self, path: Path, keep: Callable[[str], bool] = lambda name: False) -> None:
        """`keep` tells by their names which files are inputs, such as histories to replay."""
        self.path = path
        self._ledger = path / LEDGER
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._ledger.touch()
            kept = []
            for name in self._ledger.read_text(encoding="utf-8").splitlines():
                file = path / name
                if keep(name):
                    kept.append(name + "\n")
                elif name == file.name and file.is_file():
                    file.unlink()
            self._ledger.write_text("".join(kept), encoding="utf-8")
        except OSError as error:
            raise UsageError(f"--out {path}: {error.strerror}. Choose a folder that can be written.") from None

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file directly in the folder, whole or not at all. Write the JSON result last."""
        target, partial = self.path / name, self.path / f".{name}.partial"
        with self._ledger.open("a", encoding="utf-8") as ledger:
            ledger.write(f"{partial.name}\n{name}\n")
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        os.replace(partial, target)
        return target
