"""The harness's own looks at the home: believed before anything that the system says of itself.

A pipe, a device or a link to nothing holds no text. Whatever else cannot be read raises `Trouble`.
"""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain
from pathlib import Path

from invariants.drivers.adapter_worker.walking import walk
from invariants.inputs import chunks_of, too_large
from invariants.world import encoded
from invariants.world.tree import ELSEWHERE, home_folder, is_folder, legible, opened_up, or_trouble

MAX_DIGESTED = 1 << 30  # bytes in one look

_NO_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EISDIR, errno.EINVAL)
_GONE = (FileNotFoundError, NotADirectoryError)  # a running system may delete a folder while we look


def read_documents(home: Path, documents: Iterable[str]) -> dict[str, bytes | None]:
    wanted = list(documents)
    return _look(home, lambda top: {document: _read(f"{top}/{document}") for document in wanted})


def digests(home: Path, folder: str | None, files: Iterable[str] = ()) -> dict[str, str]:
    """Of every file under `folder`, and of `files`."""
    named = list(files)
    return _look(home, lambda top: _digests(top, folder, named))


def marks_on_disk(home: Path) -> dict[str, set[str]]:
    return _look(home, lambda top: _marks(top, _files(top)))


def marks_beside(root: Path, places: Iterable[Path]) -> dict[str, set[str]]:
    """In these files and folders of a world's folder."""
    with or_trouble("what lies beside the home could not be read"):
        paths = (path for place in map(str, places) for path in (_files(place) if is_folder(place) else [place]))
        return _marks(str(root), paths)


def _look[T](home: Path, look: Callable[[str], T]) -> T:
    """Root reads a file of any mode. So that an ordinary user gets the same verdicts, they do too."""
    top = home_folder(home)
    with or_trouble("the home could not be read"):
        try:
            return look(top)
        except PermissionError:
            with opened_up(top, str(home.with_name(ELSEWHERE))):
                return look(top)


def _digests(top: str, folder: str | None, files: list[str]) -> dict[str, str]:
    under = _files(f"{top}/{folder}") if folder else ()
    found, size = {}, 0
    for path in sorted({*under, *(str(Path(top, file)) for file in files if "\0" not in file)}):
        if path.startswith(f"{top}/") and (chunks := _chunks(path, MAX_DIGESTED)):
            digest = sha256()
            for chunk in chunks:
                digest.update(chunk)
                if (size := size + len(chunk)) > MAX_DIGESTED:
                    raise too_large(top, MAX_DIGESTED)
            found[legible(path.removeprefix(f"{top}/"))] = digest.hexdigest()
    return found


def _marks(top: str, paths: Iterable[str]) -> dict[str, set[str]]:
    search, found = encoded.MarkSearch(), dict[str, set[str]]()
    for path in paths:
        name = path.removeprefix(f"{top}/")
        marks = search.marks(path, os.fsencode(name) + b" " + (_read(path) or b""))
        found.setdefault(legible(name), set()).update(marks)
    return found


def _files(top: str) -> Iterator[str]:
    return (entry.path for entry in walk(top, _GONE) if not entry.is_dir(follow_symlinks=False))


def _read(path: str) -> bytes | None:
    return b"".join(chunks) if (chunks := _chunks(path, encoded.MAX_BYTES)) else None


def _chunks(path: str, limit: int) -> Iterator[bytes] | None:
    """None if it is not a file, or has just been deleted."""
    try:
        chunks = chunks_of(path, limit)
        return chain([next(chunks, b"")], chunks)
    except OSError as error:
        if error.errno in _NO_FILE:
            return None
        raise
