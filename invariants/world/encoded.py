"""Finds the marks in a file's bytes, also in encoded and compressed copies."""

import binascii
import errno
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from invariants.marks import MARK

MAX_BYTES = 64 << 20  # of one file, or of one compressed stream once it is unpacked
MAX_TOTAL = 256 << 20

_MARK = re.compile(MARK.pattern.encode())
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{16,}+(?:\r?\n[A-Za-z0-9+/_-]{4,}+)*+")
_HEX = re.compile(rb"7[aA]71(?:3[0-9]|6[1-6]){10}")  # a mark, in hexadecimal
_COMPRESSED = re.compile(rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08|PK\x03\x04|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_MAX_LAYERS = 2
_PIECE = 512  # of compressed bytes at a time, since a decompressor copies all that follows the end of its stream


class MarkSearch:
    """One look's search. Too much to read or unpack is an `OSError`: what is left unread may hold any mark."""

    def __init__(self) -> None:
        self._left, self._path = MAX_TOTAL, ""

    def marks(self, path: str, data: bytes) -> set[str]:
        self._path = path
        self._spend(len(data))
        return {mark.decode() for mark in self._marks(data, _MAX_LAYERS)}

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            problem = f"with it, there is more to read and unpack than the limit of {MAX_TOTAL >> 20} MiB"
            raise OSError(errno.EFBIG, problem, self._path)

    def _marks(self, data: bytes, layers: int) -> set[bytes]:
        narrow = data.replace(b"\0", b"")  # which also reads UTF-16
        found = {*_MARK.findall(narrow), *map(binascii.unhexlify, _HEX.findall(narrow))}
        for decoded in self._decoded(data, narrow) if layers else ():
            if decoded:
                found |= self._marks(decoded, layers - 1)
        return found

    def _decoded(self, data: bytes, narrow: bytes) -> Iterator[bytes]:
        for header in _COMPRESSED.finditer(data):
            yield self._inflated(header[0], memoryview(data)[header.start() :])
        yield _from_base64(narrow)

    def _inflated(self, header: bytes, rest: memoryview) -> bytes:
        """As far as it is sound. Most headers are mere chance."""
        if header.startswith(b"PK"):
            rest = rest[30 + int.from_bytes(rest[26:28], "little") + int.from_bytes(rest[28:30], "little") :]
        decompressor, unsound = _decompressor(header)
        inflated, used = bytearray(), 0
        with suppress(unsound):
            while used < len(rest) and not decompressor.eof and len(inflated) <= MAX_BYTES:
                used += _PIECE
                inflated += decompressor.decompress(rest[used - _PIECE : used], MAX_BYTES + 1 - len(inflated))
        if len(inflated) > MAX_BYTES:
            raise OSError(errno.EFBIG, f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB", self._path)
        self._spend(used + len(inflated))
        return bytes(inflated)


def _decompressor(header: bytes) -> tuple[Any, type[Exception]]:
    """With the error that it raises for other data. The rarer ones are imported only when they are met."""
    if header.startswith(b"BZ"):
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if header.endswith(b"XZ"):
        import lzma

        return lzma.LZMADecompressor(), lzma.LZMAError
    if header.endswith(b"\xfd"):
        from compression import zstd

        return zstd.ZstdDecompressor(), zstd.ZstdError
    return zlib.decompressobj(-zlib.MAX_WBITS if header.startswith(b"PK") else 32 + zlib.MAX_WBITS), zlib.error


def _from_base64(data: bytes) -> bytes:
    """A run may begin with letters that are not part of it, so each of the four alignments is tried."""
    decoded = bytearray()
    for found in _BASE64.finditer(data):
        run = found[0].translate(_URL_SAFE, b"\r\n")
        for skip in range(4):
            decoded += binascii.a2b_base64(run[skip:] + b"A" * ((skip - len(run)) % 4)) + b" "
    return bytes(decoded)
