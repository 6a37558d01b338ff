"""The harness's own looks at the home: believed before anything that the system says of itself."""

import binascii
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from io import FileIO
from pathlib import Path

from invariants.marks import MARK

_MARK = re.compile(MARK.pattern.encode())
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{16,}(?:\r?\n[A-Za-z0-9+/_-]{4,})*")
_HEX = re.compile(rb"7[aA]71(?:3[0-9]|6[1-6]){10}")  # a mark, in hexadecimal
_COMPRESSED = re.compile(rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08|PK\x03\x04|BZh[1-9]1AY|\xfd7zXZ")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_MAX_INFLATED = 64 * 1024 * 1024
_MAX_LAYERS = 2


def read_documents(home: Path, documents: Iterable[str]) -> dict[str, bytes | None]:
    return {document: _read(home / document) for document in documents}


def digests(home: Path, folder: str | None, files: Iterable[str] = ()) -> dict[str, str]:
    """Of every file that can be read under `folder`, and of `files`."""
    top = f"{home}/"
    paths = {*(_walk(top + folder) if folder else ()), *(str(home / file) for file in files)}
    contents = ((path, _read(path)) for path in sorted(paths) if path.startswith(top))
    return {path.removeprefix(top): sha256(data).hexdigest() for path, data in contents if data is not None}


def marks_on_disk(home: Path) -> dict[str, set[str]]:
    found = {}
    for path in _walk(str(home)):
        name = path.removeprefix(f"{home}/")
        found[name] = {mark.decode() for mark in _marks(os.fsencode(name) + b" " + (_read(path) or b""), _MAX_LAYERS)}
    return found


def _walk(top: str) -> Iterator[str]:
    return (f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names)


def _read(path: Path | str) -> bytes | None:
    if os.path.isfile(path):
        with suppress(OSError), FileIO(path) as file:
            return file.readall()
    return None


def _marks(data: bytes, layers: int) -> set[bytes]:
    narrow = data.replace(b"\0", b"")  # which also reads UTF-16
    found = {*_MARK.findall(narrow), *map(binascii.unhexlify, _HEX.findall(narrow))}
    if layers:
        for decoded in (*_inflated(data), _from_base64(narrow)):
            if decoded:
                found |= _marks(decoded, layers - 1)
    return found


def _from_base64(data: bytes) -> bytes:
    """A run may begin with letters that are not part of it, so each of the four alignments is tried."""
    runs = [run.translate(_URL_SAFE, b"\r\n") for run in _BASE64.findall(data)]
    aligned = (run[skip:] for run in runs for skip in range(4))
    return b" ".join(binascii.a2b_base64(run + b"A" * (-len(run) % 4)) for run in aligned)


def _inflated(data: bytes) -> Iterator[bytes]:
    for header in _COMPRESSED.finditer(data):
        import bz2
        import lzma

        rest = memoryview(data)[header.start() :]
        with suppress(zlib.error, lzma.LZMAError, OSError):
            if header[0].startswith(b"PK"):
                skip = 30 + int.from_bytes(rest[26:28], "little") + int.from_bytes(rest[28:30], "little")
                yield zlib.decompressobj(-zlib.MAX_WBITS).decompress(rest[skip:], _MAX_INFLATED)
            elif header[0].startswith(b"BZ"):
                yield bz2.BZ2Decompressor().decompress(rest, _MAX_INFLATED)
            elif header[0].endswith(b"XZ"):
                yield lzma.LZMADecompressor().decompress(rest, _MAX_INFLATED)
            else:
                yield zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(rest, _MAX_INFLATED)
