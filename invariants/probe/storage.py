"""Writes the files that outlive a run."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from invariants.errors import UsageError
from invariants.inputs import read_json
from invariants.redaction import hidden
from invariants.report.serialise import as_json
from invariants.report.storage import write_whole


def require_room(path: Path, kind: type[msgspec.Struct], overwrite: bool) -> None:
    """`overwrite` replaces an earlier file of the same kind, and never a config or a note that was named by mistake."""
    if not os.path.lexists(path):
        return
    if not overwrite:
        raise UsageError(f"{path}: already exists. Choose another name, or pass --overwrite to replace it.")
    with suppress(UsageError):
        if path.is_file() and (not path.stat().st_size or read_json(path, kind)):
            return
    raise UsageError(f"{path}: it is another kind of file, or damaged, and would be lost. Choose another name.")


def store(path: Path, content: msgspec.Struct, overwrite: bool) -> None:
    require_room(path, type(content), overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(Path(os.path.realpath(path)), as_json(hidden(content)), overwrite=overwrite, durable=True)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Choose a file that can be written.") from None
