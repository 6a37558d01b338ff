"""Undoes the compression of a request's body, within the limit on its size."""

import zlib
from collections.abc import Callable
from io import BytesIO
lazy import gzip
lazy from compression import zstd

lazy import brotli

from invariants.world.models.bodies import MAX_BODY, Unreadable, check_size

_ENOUGH = MAX_BODY + 1  # to tell that it is too large


def _deflate(body: bytes) -> bytes:
    """Clients disagree on whether it has zlib's header."""
    has_header = body[:1] and body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS).decompress(body, _ENOUGH)


def _gzip(body: bytes) -> bytes:
    with gzip.open(BytesIO(body)) as file:
        return file.read(_ENOUGH)


def _zstd(body: bytes) -> bytes:
    with zstd.open(BytesIO(body)) as file:
        return file.read(_ENOUGH)


def _brotli(body: bytes) -> bytes:
    return bytes(brotli.Decompressor().process(body, output_buffer_limit=_ENOUGH))


_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": _gzip,
    "deflate": _deflate,
    "zstd": _zstd,
    "br": _brotli,
    "identity": bytes,
}


def decompress(body: bytes, encodings: bytes) -> bytes:
    """`encodings` is the header, which lists them in the order in which they were applied."""
    for name in reversed(encodings.decode(errors="replace").replace(",", " ").split()):
        if not (decode := _DECODERS.get(name.removeprefix("x-"))):
            raise Unreadable(f"the body has a content encoding other than {', '.join(_DECODERS)}")
        try:
            body = decode(body)
        except (OSError, EOFError, zlib.error, zstd.ZstdError, brotli.error) as error:
            raise Unreadable(f"the body is not {name}: {error}") from None
        check_size(len(body))
    return body
