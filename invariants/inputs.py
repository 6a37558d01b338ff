"""Reads the files that users write, and words what is wrong with them."""

import difflib
import errno
import os
import re
import stat
import tomllib
from collections.abc import Iterable, Iterator
from io import FileIO
from pathlib import Path
from typing import Any

import msgspec

from invariants.errors import UsageError

MAX_FILE_BYTES = 256 * 1024 * 1024
_CHUNK = 1 << 16


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of everything that a user types: a mistyped key is an error, never a silent default."""


def chunks_of(path: Path | str, limit: int) -> Iterator[bytes]:
    """The one way to read someone else's file. A pipe, a device or more than `limit` bytes is an `OSError`."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "a pipe, socket or device, not a file", path)
    if status.st_size > limit:
        raise too_large(path, limit)
    # It may have become a pipe since, or be growing, or hold more than its size says.
    with FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK)) as file:
        left = limit
        while chunk := file.read(_CHUNK):
            if (left := left - len(chunk)) < 0:
                raise too_large(path, limit)
            yield chunk


def read_bytes(path: Path | str, limit: int = MAX_FILE_BYTES) -> bytes:
    return b"".join(chunks_of(path, limit))


def too_large(path: Path | str, limit: int) -> OSError:
    return OSError(errno.EFBIG, f"larger than the limit of {limit >> 20:,} MiB", path)


def read_text(path: Path) -> str:
    try:
        return read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig")
    except OSError as error:
        remedy = "Split it" if error.errno == errno.EFBIG else "Check the path"
        raise UsageError(f"{path}: {error.strerror}. {remedy}.") from None
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path}: line {_line(error.object, error.start)} is not UTF-8. Save the file as UTF-8."
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}. Mend that line.") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply. Flatten it.") from None


def read_json[T](path: Path, shape: type[T], newest_format: int = 1) -> T:
    """Read a stored file whose top level holds a `format` number."""
    encoded = read_text(path).encode()
    try:
        data = msgspec.json.decode(encoded)
    except msgspec.DecodeError as error:
        problem = re.sub(r"byte (\d+)", lambda at: f"line {_line(encoded, int(at[1]))}", str(error))
        raise UsageError(f"{path}: not valid JSON: {problem}. Mend or restore the file.") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply. Flatten it.") from None
    found = data.get("format") if isinstance(data, dict) else None
    if found is not None and type(found) is not int:
        raise UsageError(f"{path}: format: {found!r:.40} is not a whole number. Write it as {newest_format}.")
    if found is None or found < 1:
        raise UsageError(f'{path}: expected an object with "format": {newest_format}. Is this the right file?')
    if found > newest_format:
        raise UsageError(f"{path}: format {found} comes from a newer release. Upgrade companion-invariants.")
    return convert(data, shape, path)


def convert[T](data: object, shape: type[T], source: Path | str, place: str = "") -> T:
    """Validate `data`, which stands at the dotted `place` in `source`."""
    try:
        return msgspec.convert(data, shape)
    except RecursionError:
        raise UsageError(f"{source}: nested too deeply. Flatten it.") from None
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).replace(" - at `key` in `$", " - at `$").partition(" - at `$")
        where = (place + inner.rstrip("`")).lstrip(".") or "top level"
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            problem = f"unknown key `{unknown[1]}`. {suggest(unknown[1], _keys(shape, deep=bool(inner)))}"
        elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
            problem = f"`{missing[1]}` is missing. Add it."
        elif invalid := re.fullmatch(r"Invalid (?:enum )?value '(.*)'", problem, re.DOTALL):
            choices = _choices(shape, where.rpartition(".")[2].partition("[")[0])
            problem = f"invalid value '{invalid[1]:.80}'. {suggest(invalid[1].strip().lower(), choices)}"
        elif re.fullmatch(r"Expected `array[^`]*`, got `str`", problem):
            problem = 'expected a list, got a string. Write it as ["one", "two"], with one item for each word or name.'
        elif "RFC3339" in problem:
            problem = "not a date or time. Write it as 2031-03-03T09:00:00."
        else:
            problem = f"{problem[0].lower()}{problem[1:].rstrip('.').replace(' | null', '')}. Correct that value."
        raise UsageError(f"{source}: {where}: {problem}") from None


def suggest(word: str, known: Iterable[str]) -> str:
    choices = sorted(set(known))
    if close := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"Use one of: {', '.join(choices)}." if 0 < len(choices) <= 24 else "Remove or correct it."


def _keys(shape: type, deep: bool) -> set[str]:
    if not deep and isinstance(shape, msgspec.StructMeta) and issubclass(shape, msgspec.Struct):
        return set(shape.__struct_encode_fields__)
    return {key for key, _ in _properties(shape)}


def _choices(shape: type, key: str) -> set[str]:
    schemas = (
        schema.get("items") or schema.get("propertyNames") or schema
        for name, schema in _properties(shape)
        if name == key
    )
    return {choice for schema in schemas for choice in schema.get("enum", ())}


def _properties(shape: type) -> list[tuple[str, dict[str, Any]]]:
    definitions = msgspec.json.schema(shape).get("$defs", {})
    return [named for definition in definitions.values() for named in definition.get("properties", {}).items()]


def _line(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
