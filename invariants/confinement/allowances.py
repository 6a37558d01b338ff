"""The real paths and addresses that a config lets its system use."""

import os
import socket
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from invariants.config import Config
from invariants.errors import UsageError
from invariants.placeholders import expand


class Address(NamedTuple):
    host: str
    port: int
    numbers: tuple[str, ...]  # what the host's name stands for


def allowed_paths(config: Config) -> list[Path]:
    paths = []
    for written in config.system.allow_paths:
        variable = written.removeprefix("$").partition("/")[0] if written.startswith("$") else ""
        if variable and not os.environ.get(variable):
            continue
        text = written.replace(f"${variable}", os.environ[variable], 1) if variable else os.path.expanduser(written)
        path = config.here / expand(text, {"here": str(config.here)})
        if not os.path.exists(path):
            raise UsageError(
                f"{config.path}: system.allow_paths: {written} does not exist. Make it, or name its folder."
            )
        if (path := path.resolve()) == path.parent:
            raise UsageError(f"{config.path}: system.allow_paths: {written} is every path. Set `confine = false`.")
        paths.append(path)
    return sorted(paths)


def allowed_addresses(config: Config) -> list[Address]:
    return [_address(text, f"{config.path}: system.allow_addresses: {text}") for text in config.system.allow_addresses]


def _address(written: str, place: str) -> Address:
    try:
        parts = urlsplit(f"//{written.strip()}")
        if not (parts.hostname and parts.port) or parts.path or parts.username:
            raise ValueError
        found = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_STREAM)
    except ValueError:
        raise UsageError(f'{place}: write it as "HOST:PORT", such as "localhost:5432".') from None
    except OSError as error:
        raise UsageError(f"{place}: {error.strerror}. Correct the host's name.") from None
    return Address(parts.hostname, parts.port, tuple(dict.fromkeys(str(entry[4][0]) for entry in found)))
