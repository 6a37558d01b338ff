"""Finds the secrets in the files of a template."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from invariants.redaction.sources import in_data, in_text, named
from invariants.redaction.values import Suspicion, secrets_of, shaped, suspicion_of

_MOST_BYTES = 16 * 1024 * 1024  # read of each file
_LONGEST_KEY_FILE = 16 * 1024
_PROSE = (".md", ".txt", ".rst", ".html", ".jsonl", ".log", ".csv", ".py", ".js", ".ts")
_NETRC = re.compile(r'\b(?:password|account)\s+(?:"([^"\n]*)"|(\S+))')
_LINE = re.compile(r"""([ \t]*+)(?:- +|export +)?(?:["']?([\w.-]{1,100}+)["']?[ \t]*+(?:=|:(?!\S)))?(.*)""")


def in_template(folder: Path) -> Iterator[str]:
    for file in _files(folder):
        # What cannot be read is not copied into a home either.
        with suppress(OSError, RecursionError), file.open("rb") as opened:
            yield from _in_file(file.relative_to(folder), opened.read(_MOST_BYTES))


def _files(top: Path) -> Iterator[Path]:
    """Links are followed, as they are when a home is made, but never in a circle. A pipe would never end."""
    seen = {str(folder) for folder in Path(os.path.realpath(top)).parents}
    for folder, folders, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (Path(folder, name) for name in names if os.path.isfile(os.path.join(folder, name)))


def _in_file(file: Path, data: bytes) -> Iterator[str]:
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")
    yield from shaped(text)
    if "\0" in text:
        yield from in_text(text, Suspicion.FAINT)
    elif (parsed := _parsed(file, text)) is not None:
        yield from in_data(parsed, file.stem, strict=False)
    elif file.name.endswith("netrc"):
        for quoted, bare in _NETRC.findall(text):
            yield from secrets_of(quoted or bare, Suspicion.SURE)
    else:
        yield from in_text(text, Suspicion.FAINT if file.suffix in _PROSE else Suspicion.SURE)
        yield from () if file.suffix in _PROSE else _in_lines(text)
        yield from _in_key_file(file, text) if len(text) <= _LONGEST_KEY_FILE else ()


def _parsed(file: Path, text: str) -> object:
    with suppress(ValueError, RecursionError):
        if file.suffix == ".toml":
            return tomllib.loads(text)
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
    return None


def _in_lines(text: str) -> Iterator[str]:
    """As in .env, INI and YAML, a value runs to the end of its line, or stands indented below its name."""
    block, indent = Suspicion.NONE, 0
    for line in _LINE.finditer(text):
        name, value = line[2], line[3].partition(" #")[0].strip().strip("\"'")
        if not line[0].strip():
            continue
        if len(line[1]) < indent + bool(name):
            block = Suspicion.NONE
        yield from secrets_of(value, min(block, Suspicion.FAINT) if name else block)
        if name and not value.strip("|>+-") and suspicion_of(name):
            block, indent = suspicion_of(name), len(line[1])
        elif name:
            yield from named(name, value, strict=False)


def _in_key_file(file: Path, text: str) -> Iterator[str]:
    """A file such as `token`, `openai.key` or `secrets/openai` holds nothing else."""
    suspicion = max(map(suspicion_of, (file.stem, *file.parts)))
    if len(words := text.split()) == 1 and "=" not in words[0].rstrip("="):
        yield from secrets_of(words[0], suspicion)
    elif suspicion:
        for word in re.findall(r"""[^\s:="',]+""", text):
            yield from secrets_of(word, Suspicion.FAINT)
