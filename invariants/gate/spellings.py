"""Finds a path or an address in a file, however a program has escaped it, and writes another in the same way."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from urllib.parse import quote

_BACKSLASH = r"\\{1,4}"  # more than one where JSON is held in JSON
_SLASH = rf"/|{_BACKSLASH}(?:/|u002[fF])|%2[fF]"
_ENDS = r"(?![\w-]|\.\w)"
# Not in the midst of a longer path. After an escape, or an option such as -I, a letter does not make it so.
_BEGINS = re.compile(r"(?<![\w.\\-])|(?<=%[0-9a-fA-F]{2})|(?<=\\[nrt])|(?<=\\u00[0-9a-fA-F]{2})|(?<=\s-\w)")


def respelled(changes: Mapping[str, str]) -> Callable[[bytes], bytes]:
    """Makes the changes in a text, in one pass, the longest first."""
    olds = {old: re.compile(_spelled(old)) for old in sorted(changes, key=len, reverse=True)}
    anywhere = re.compile(f"(?:{'|'.join(pattern.pattern for pattern in olds.values())}){_ENDS}")

    def swap(found: re.Match[str]) -> str:
        if not _BEGINS.match(found.string, found.start()):
            return found[0]
        old = next(old for old, pattern in olds.items() if pattern.fullmatch(found[0]))
        return changes[old] if found[0] == old else _like(found[0], changes[old])

    def change(data: bytes) -> bytes:
        text, count = anywhere.subn(swap, _text(data))
        return text.encode(errors="surrogateescape") if count else data

    return change


def naming_a_file_in(folders: Iterable[str]) -> Callable[[bytes], bool]:
    """For binary files, where any byte may stand before a path."""
    pattern = re.compile(f"(?:{'|'.join(map(_spelled, folders))})(?:{_SLASH})")
    return lambda data: bool(pattern.search(_text(data)))


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _spelled(text: str) -> str:
    """Programs differ in which characters they escape, so each may be in any form. None escapes a letter or digit."""
    return "".join(char if char.isascii() and char.isalnum() else f"(?:{_forms(char)})" for char in text)


def _forms(char: str) -> str:
    if char == "/":
        return _SLASH
    units = char.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    escapes = [
        "".join(f"{_BACKSLASH}u{unit}" for unit in units),
        "".join(f"%{byte:02x}" for byte in os.fsencode(char)),
        f"{_BACKSLASH}(?:x{ord(char):02x}|u{ord(char):08x})",  # as YAML, TOML and Python write it
    ]
    others = [re.escape(char), *[r"\+"] * (char == " "), *[_BACKSLASH + re.escape(char)] * (char in "\\\"' ")]
    return f"{'|'.join(others)}|(?i:{'|'.join(escapes)})"


def _like(example: str, text: str) -> str:
    slash = re.search(_SLASH, example)
    escaped = json.dumps(text)[1:-1] if "\\" in example else quote(os.fsencode(text), safe="/:")
    return escaped.replace("/", slash[0]) if slash else escaped
