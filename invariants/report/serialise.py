"""A result as JSON."""

import json

import msgspec

from invariants.redaction import hidden, hide


def as_json(content: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(content)) + b"\n"
    except UnicodeEncodeError:  # half a surrogate pair, as in a file name that is not UTF-8, must not cost the report
        return json.dumps(msgspec.to_builtins(content), indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def without_secrets(name: str, data: bytes) -> bytes:
    """A file's content. JSON stays valid, and markup was made of `printable` text."""
    if name.endswith((".html", ".xml")):
        return data
    try:
        found = msgspec.json.decode(data)
    except msgspec.DecodeError, UnicodeDecodeError:
        return hide(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    safe = hidden(found)
    return data if safe == found else as_json(safe)
