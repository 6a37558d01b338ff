"""Request bodies: their limits, and the way from bytes to checked JSON."""

import gc
from typing import Any

import msgspec

MAX_BODY = 64 * 2**20
MAX_NESTING = 128

Json = dict[str, Any]


class Unreadable(Exception):
    """A request that the server cannot understand. Its text goes to the client and into the record."""

    def __init__(self, problem: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(problem)
        self.status = status
        self.code = code


def check_size(size: int) -> None:
    if size > MAX_BODY:
        raise Unreadable(f"the body is larger than the limit of {MAX_BODY // 2**20} MiB", 413)


def parse(body: bytes) -> Json:
    try:
        value = msgspec.json.decode(body)
        too_deep = _nests_too_deeply(value)
    except RecursionError:
        too_deep = True
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Unreadable(f"the body is not JSON: {error}") from None
    if too_deep:
        raise Unreadable(f"the body nests deeper than the limit of {MAX_NESTING} levels")
    return checked(value, dict, "the body")


def _nests_too_deeply(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        # The members of every list and object on this level, without a Python loop over a long conversation.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True


_JSON_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}


def checked[T](value: object, kind: type[T], place: str) -> T:
    if not isinstance(value, kind):
        raise Unreadable(f"{place} must be {_JSON_NAMES[kind]}")
    return value


def as_text(value: object) -> str:
    """A string as it is, nothing for null, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else msgspec.json.encode(value).decode()
