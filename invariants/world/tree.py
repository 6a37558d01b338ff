"""Changes to folders that the system has had its hands on, and the words for what goes wrong in them."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from invariants.drivers.adapter_worker.walking import walk
from invariants.errors import Trouble

ELSEWHERE = "elsewhere"  # beside the home: broken files' originals, and the targets of links

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_MOST_OPEN = 32  # folders, while they are removed
_ROUNDS = 3


def legible(name: str) -> str:
    """A name that is not UTF-8 could be put in no report."""
    return os.fsencode(name).decode(errors="backslashreplace")


def in_words(error: OSError) -> str:
    path = legible(os.fsdecode(error.filename)) if isinstance(error.filename, str | bytes | Path) else ""
    place = path if len(path) <= 240 else f"{path[:160]}…{path[-60:]}"
    return f"{place}: {error.strerror}".removeprefix(": ")


@contextmanager
def or_trouble(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Trouble(f"{failure}: {in_words(error)}. Keep the system from leaving that in its home") from None


def home_folder(home: Path) -> str:
    """Where the home really is. A migration may have left a link to a folder beside it."""
    if is_folder(home):
        return str(home)
    if os.path.isdir(home) and (real := os.path.realpath(home)).startswith(f"{home.parent}/"):
        return real
    fate = "replaced by a link or a file" if os.path.lexists(home) else "deleted"
    raise Trouble(f"the system's home was {fate}. Keep the system's changes inside of it")


def is_folder(path: Path | str) -> bool:
    """Not a link to one."""
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def is_direct(path: Path) -> bool:
    """No link is among the folders that lead to it."""
    try:
        return os.path.realpath(path.parent, strict=True) == str(path.parent)
    except OSError:
        return False


def is_lone_file(status: os.stat_result) -> bool:
    """A file with a second name, a hard link, may be anyone's."""
    return stat.S_ISREG(status.st_mode) and status.st_nlink == 1


def ensure_folder(path: Path) -> None:
    """One that we may write in, whatever has been put in its place."""
    if not is_folder(path):
        remove(path)
        path.mkdir(mode=0o700)
    elif not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        path.chmod(0o700)


def put(path: Path, data: bytes, how: int = os.O_TRUNC) -> None:
    """Write in place to a lone file. Anything else of that name gives way to a new file."""
    with suppress(FileNotFoundError):
        if not is_lone_file(os.lstat(path)):
            remove(path)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK | how, 0o666), "wb") as file:
        file.write(data)


@contextmanager
def opened_up(*tops: str) -> Iterator[None]:
    """Lends the owner, for a moment, the right to read that root always has."""

    def lend(path: str) -> None:
        status = os.lstat(path)
        needed = 0o500 if stat.S_ISDIR(status.st_mode) else 0o400 if is_lone_file(status) else 0
        if needed & ~status.st_mode:
            os.chmod(path, status.st_mode | needed)
            stack.callback(restore_mode, Path(path), status)

    with ExitStack() as stack:
        for top in filter(is_folder, tops):
            lend(top)
            for entry in walk(top, FileNotFoundError):
                with suppress(FileNotFoundError):
                    lend(entry.path)
        yield


def restore_mode(path: Path, status: os.stat_result) -> None:
    """Only if the path still names that very file. A new link may be given the number of one that was deleted."""
    with suppress(FileNotFoundError, NotADirectoryError):
        now = os.lstat(path)
        if os.path.samestat(now, status) and stat.S_IFMT(now.st_mode) == stat.S_IFMT(status.st_mode):
            path.chmod(status.st_mode)


def remove(path: Path) -> None:
    """However deep it is, and whatever its modes. A link is removed, and never followed."""
    if not is_folder(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    for _ in range(_ROUNDS - 1):
        with suppress(OSError):  # a dying process may still be writing to it
            _remove_folder(path)
            return
    with suppress(FileNotFoundError):
        _remove_folder(path)


def _remove_folder(path: Path) -> None:
    with _opened(str(path), None) as top:
        while _empty(top, top, 0):
            pass
    path.rmdir()


def _empty(folder: int, top: int, depth: int) -> bool:
    """What lies too deep is moved to the top, for another pass. True if anything was."""
    with os.scandir(folder) as listing:
        entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
    moved = False
    for name, is_dir in entries:
        if not is_dir:
            os.unlink(name, dir_fd=folder)
            continue
        with _opened(name, folder) as inner:
            if depth == _MOST_OPEN:
                os.rename(name, secrets.token_hex(8), src_dir_fd=folder, dst_dir_fd=top)
                moved = True
            else:
                moved |= _empty(inner, top, depth + 1)
                os.rmdir(name, dir_fd=folder)
    return moved


@contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    try:
        folder = os.open(name, _FOLDER, dir_fd=parent)
    except PermissionError:  # a link would have given another error
        os.chmod(name, 0o700, dir_fd=parent)
        folder = os.open(name, _FOLDER, dir_fd=parent)
    try:
        if 0o700 & ~os.fstat(folder).st_mode:
            os.fchmod(folder, 0o700)
        yield folder
    finally:
        os.close(folder)
