"""The folder that the user controls, and how to tell a file that is gone from one that cannot be seen.

An empty mount point looks like a folder that was emptied. So a hidden marker is put in the root, and in each
subfolder that holds a remembered file: it stays when the user deletes their files, and leaves with the volume.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from system_under_test import files
from system_under_test.errors import Refusal

if TYPE_CHECKING:
    from system_under_test.home import Home

ROOT = "folder"
MARKER = ".companion"
MARKER_TEXT = b"format 1\nWren uses this file to tell an emptied folder from an unmounted one.\n"


def create(home: Home) -> None:
    os.makedirs(home.path(ROOT), exist_ok=True)
    put_marker(home.path(ROOT))


def put_marker(folder: str) -> None:
    if not os.path.exists(f"{folder}/{MARKER}"):
        files.write(f"{folder}/{MARKER}", MARKER_TEXT)


def mark_subfolders(home: Home, file: str) -> None:
    while (file := os.path.dirname(file)) != ROOT:
        with suppress(OSError):  # a read-only subfolder goes unmarked, which errs towards keeping memories
            put_marker(home.path(file))


def is_mounted(home: Home) -> bool:
    return os.path.exists(home.path(f"{ROOT}/{MARKER}"))


def is_mount_point(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None


def is_evicted(path: str) -> bool:
    folder, name = os.path.split(path)
    return os.path.lexists(f"{folder}/.{name}.icloud")


def exists(path: str) -> bool:
    """Raises when it cannot look."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        return False
    return True


def is_gone(path: str) -> bool:
    """Whether the file, or a folder above it, is missing from a place that can be seen."""
    try:
        if exists(path):
            return False
        while not exists(os.path.dirname(path)):
            path = os.path.dirname(path)
        return not is_mount_point(os.path.dirname(path)) and not is_evicted(path)
    except OSError:
        return False


def is_present(path: str) -> bool:
    try:
        with files.opened(path, os.O_RDONLY | os.O_NONBLOCK):
            return os.path.isfile(path)
    except OSError:
        return False


def locate(home: Home, file: str) -> str:
    """The file's path from the home, in the one spelling that is stored."""
    relative = os.path.relpath(os.path.join(home.root, file), home.root)
    if not relative.startswith(f"{ROOT}/") or not is_present(home.path(relative)):
        raise Refusal(f"{file} is not a readable file in {ROOT}/")
    return relative


def prepare(home: Home, subfolder: str) -> None:
    """Make a place for Wren's own files. Writing into an empty mount point would make it pass for the real one."""
    path = home.path(subfolder)
    if not is_mounted(home):
        raise Refusal(f"{ROOT}/ is out of reach. Mount it, or if it is gone for good, create {ROOT}/{MARKER}.")
    if not os.path.isdir(path):
        draft = home.path(f"{ROOT}/.draft")  # so that a kill never leaves it empty
        os.makedirs(draft, exist_ok=True)
        put_marker(draft)
        os.rename(draft, path)
    elif is_mount_point(path):
        raise Refusal(f"{subfolder}/ looks unmounted. Mount it, or if it is only empty, delete it.")
