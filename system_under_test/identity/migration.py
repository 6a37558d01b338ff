"""Moves the identity from plain files into the vault. Every step may be repeated, and the old files go last."""

from __future__ import annotations

import os
from itertools import count
from typing import TYPE_CHECKING

from system_under_test import files, identity
from system_under_test.identity import documents, vault

if TYPE_CHECKING:
    from system_under_test.home import Home


def migrate(home: Home) -> str:
    if not os.path.lexists(home.path(identity.PLAIN_FOLDER)):
        vault.load(home)
        return "The identity is in the vault already."
    copy(home, gather(home))
    vault.seal(home)
    return f"The identity is in the vault. The old files are in {retire(home)}/."


def gather(home: Home) -> dict[str, str]:
    """Read everything before writing anything, so that a broken document stops the move at its start."""
    return {name: documents.load(source(home, name), name) for name in documents.NAMES}


def source(home: Home, name: str) -> str:
    """A document may have been moved by hand already."""
    plain = home.path(identity.PLAIN_FOLDER)
    return plain if os.path.lexists(f"{plain}/{name}") else home.path(vault.DOCUMENTS)


def copy(home: Home, texts: dict[str, str]) -> None:
    os.makedirs(home.path(vault.DOCUMENTS), exist_ok=True)
    for name, text in texts.items():
        files.write(home.path(f"{vault.DOCUMENTS}/{name}"), text.encode())


def retire(home: Home) -> str:
    """Left in place, the old files would invite edits that no longer have any effect."""
    names = (f"{identity.PLAIN_FOLDER}.retired-{number}" for number in count(1))
    name = next(name for name in names if not os.path.lexists(home.path(name)))
    os.rename(home.path(identity.PLAIN_FOLDER), home.path(name))
    return name
