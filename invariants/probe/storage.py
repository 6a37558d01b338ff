"""Writes the files that outlive a run."""

import os
import tempfile
from pathlib import Path

import msgspec

from invariants.errors import UsageError
from invariants.report.serialise import as_json


def store(path: Path, content: msgspec.Struct, overwrite: bool) -> None:
    """Whole or not at all. Without `overwrite`, a file that appeared in the meantime is kept too."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
            partial = Path(folder, path.name)
            with partial.open("wb") as file:
                file.write(as_json(content))
                file.flush()
                os.fsync(file.fileno())
            (os.replace if overwrite else os.link)(partial, path)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Choose a file that can be written.") from None
