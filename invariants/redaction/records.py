"""Changes the free text in a result, and nothing that a program goes by."""

from collections.abc import Callable, Container
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

# The fields whose text names something, or is one of a fixed set of words.
_NAMES = frozenset(
    {
        *("id", "clause", "promise", "counterexample", "command", "part", "name", "path", "place"),
        *("verdict", "change", "outcome", "before", "after", "status", "kind", "role", "style", "fault"),
        *("target", "host", "directory", "rule", "at", "sha256", "content"),
    }
)


def reworded[T](data: T, text: Callable[[str], str], raw: Callable[[bytes], bytes] = bytes) -> T:
    """`data` is made of structs, or is decoded JSON. The original is not changed."""

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return text(value)
        if isinstance(value, bytes):
            return raw(value)
        if type(value) in (list, tuple, set, frozenset):
            return type(value)(map(visit, value))
        if isinstance(value, dict):
            if isinstance(data, Struct):  # the keys are then anyone's words, and no fields of ours
                return {name: visit(item) for name, item in value.items()}
            return value if _is_whole(value) else fields(value)
        if isinstance(value, Struct):
            found = asdict(value)
            whole = _is_whole(found) or value.__struct_config__.tag_field == "do"
            return value if whole else replace(value, **fields(found))
        return value

    def fields(record: dict[Any, Any]) -> dict[Any, Any]:
        return {
            name: value if name in _NAMES and isinstance(value, str | bytes) else visit(value)
            for name, value in record.items()
        }

    result: T = visit(data)
    return result


def _is_whole(fields: Container[str]) -> bool:
    """A step has to replay, and a violation's key has to match that of another run."""
    return "do" in fields or ("clause" in fields and "subject" in fields and "message" not in fields)
