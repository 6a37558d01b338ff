"""Writes files whole or not at all, and never at the cost of a file that someone else wrote."""

import os
import sys
from itertools import count
from pathlib import Path

from invariants.report.text import printable


def write_whole(path: Path, data: bytes, *, overwrite: bool = True, durable: bool = False) -> None:
    """Without `overwrite`, a file that has appeared in the meantime is kept too."""
    partial = path.with_name(f".partial-{os.urandom(8).hex()}")
    file = partial.open("xb")
    try:
        with file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        (os.replace if overwrite else os.link)(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def set_aside(file: Path, why: str = "no run wrote {} as it stood") -> None:
    names = (file.with_name(f"{file.name}.kept-{number}") for number in count(1))
    aside = file.rename(next(name for name in names if not os.path.lexists(name)))
    print(printable(f"note  {why.format(file)}, so it is kept as {aside.name}"), file=sys.stderr)


def is_plain_file(path: Path) -> bool:
    """Not a link, which leads to someone else's file, and not a pipe, which would never end."""
    return path.is_file() and not path.is_symlink()
