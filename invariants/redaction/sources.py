"""Finds the secrets in a config, a command line, an environment or any other text that gives values names."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from invariants.redaction.values import Suspicion, destination, passed_on, password_of, secrets_of, shaped, suspicion_of

ALERTS_VARIABLE = "INVARIANTS_ALERTS"

# The start of NAME=VALUE, NAME: VALUE, "NAME": VALUE or --NAME VALUE.
_NAME = re.compile(r"""(?<![\w.-])(?:([\w.-]{1,100}+)\\?["']?[ \t]{0,40}[:=]|(--[\w-]{1,100}+)(?= ))[ \t]{0,40}""")
_VALUE = re.compile(
    r'''"""(.{0,8000}?)"""|\'\'\'(.{0,8000}?)\'\'\'|"((?:[^"\\]|\\.){0,8000}+)"|'([^']{0,8000}+)\''''
    r"""|(?P<bare>(?:(?i:bearer|basic|token) )?[^\s&;,"']{1,8000})""",
    re.DOTALL,
)
_ELEMENT = re.compile(r"<([\w.:-]{1,100})>([^<]{1,8000})</")
_WHOLE_WORD = re.compile(r"([\w.-]{1,100})(?:=|: ?)(.+)", re.DOTALL)


def in_config(tables: Mapping[str, Any]) -> Iterator[str]:
    """As it was written, so that an error about it gives nothing away either."""
    for name, value in _entries(tables):
        if name == "pass_env":
            yield from _in_variable(value, passed_on(value))
        elif name == "api_key_env":
            yield from _in_variable(value, Suspicion.SURE)
        elif name in ("alerts", "heartbeat") and "://" in value:
            yield from destination(value)
    yield from in_data(tables)
    if isinstance(system := tables.get("system"), dict):  # a variable may hold a key under any name
        yield from in_data(system.get("env"), above=Suspicion.FAINT)


def in_environment() -> Iterator[str]:
    for name in os.environ:
        yield from _in_variable(name, suspicion_of(name))
    for url in os.environ.get(ALERTS_VARIABLE, "").split():
        yield from destination(url)


def in_data(data: Any, name: str = "", above: Suspicion = Suspicion.NONE, strict: bool = True) -> Iterator[str]:
    """Parsed JSON or TOML. Without `strict` it may be a persona's own data, and is read as `named` says."""
    if isinstance(data, dict):
        inherited = min(max(above, suspicion_of(name)), Suspicion.FAINT)
        # As in a list of headers or variables: {"name": "API_KEY", "value": ...}.
        names = {"value": str(data.get("name", data.get("key", "")))}
        for key, value in data.items():
            # The name of a job or a clause says nothing of what is listed for it.
            yield from in_data(value, "" if name in ("jobs", "reach") else names.get(key) or key, inherited, strict)
    elif isinstance(data, list):
        yield from in_command([word for word in data if isinstance(word, str)])
        for item in data:
            yield from in_data(item, name, above, strict)
    elif type(data) in (str, int):
        yield from named(name, str(data), strict)
        yield from secrets_of(str(data), above)
        yield from in_text(str(data), Suspicion.SURE if strict else Suspicion.FAINT)


def in_command(words: Sequence[str], depth: int = 3) -> Iterator[str]:
    """A word may be a command itself, as after `sh -c` or `--migrate`."""
    for option, value in pairwise(words):
        if option in ("-u", "--user", "--proxy-user"):
            yield from password_of(value)
        elif re.fullmatch(r"--?\w[\w-]*", option) and not value.startswith("--"):
            yield from named(option, value)
    for word in words:
        yield from in_text(word)
        if whole := _WHOLE_WORD.fullmatch(word):
            yield from named(whole[1], whole[2], strict=False)
        if depth and " " in word:
            yield from in_command(_split(word), depth - 1)


def in_text(text: str, most: Suspicion = Suspicion.SURE) -> Iterator[str]:
    yield from shaped(text)
    for element, content in _ELEMENT.findall(text):
        yield from named(element, content, strict=False, most=most)
    done = 0
    for name in _NAME.finditer(text):
        if name.start() >= done and suspicion_of(name[1] or name[2]) and (value := _VALUE.match(text, name.end())):
            done = value.end("bare")  # a quoted value may hold more names
            yield from named(name[1] or name[2], value[value.lastindex or 0], strict=False, most=most)


def named(name: str, value: str, strict: bool = True, most: Suspicion = Suspicion.SURE) -> Iterator[str]:
    """Without `strict`, a bare `key` may be a label, and a `secret` of several words may be part of a story."""
    is_prose = " " in value.strip() and "\n" not in value and not re.search("(?i)pass|pw|auth|cookie", name)
    if not strict and (is_prose or name.lower() in ("key", "keys")):
        most = Suspicion.FAINT
    return secrets_of(value, min(suspicion_of(name), most))


def _in_variable(name: str, suspicion: Suspicion) -> Iterator[str]:
    value = os.environ.get(name, "")
    yield from secrets_of(value, suspicion)
    yield from in_text(value)


def _entries(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every string, with the key that it stands under."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _entries(value, key)
    elif isinstance(data, list):
        for item in data:
            yield from _entries(item, name)
    elif isinstance(data, str):
        yield name, data


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command[:20_000])
    except ValueError:
        return command.split()
