"""The one way to walk a folder that someone else has filled. It is here because the worker needs it too."""

from __future__ import annotations

import errno
import os
from collections.abc import Container, Iterator
from itertools import islice
from operator import attrgetter

MAX_ENTRIES = 100_000


def walk(
    top: str, passing_over: type[OSError] | tuple[type[OSError], ...] = (), unopened: Container[str] = ()
) -> Iterator[os.DirEntry[str]]:
    """All that is under `top`, each folder before its contents. It follows no link, and does not recurse.

    A folder that cannot be listed raises its error, unless that is one that we are `passing_over`.
    """
    folders, left = [top], MAX_ENTRIES
    while folders:
        try:
            with os.scandir(folders.pop()) as listing:
                entries = sorted(islice(listing, left + 1), key=attrgetter("name"))
        except passing_over:
            continue
        if (left := left - len(entries)) < 0:
            raise too_many(top)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and entry.path not in unopened:
                folders.append(entry.path)
            yield entry


def too_many(top: str) -> OSError:
    return OSError(errno.EFBIG, f"more than the limit of {MAX_ENTRIES:,} files and folders", top)
