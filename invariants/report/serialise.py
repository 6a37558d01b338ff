"""A result as JSON."""

import json

import msgspec


def as_json(content: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(content)) + b"\n"
    except UnicodeEncodeError:  # half a surrogate pair, as in a file name that is not UTF-8, must not cost the report
        return json.dumps(msgspec.to_builtins(content), indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"
