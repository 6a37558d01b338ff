"""Files that survive a kill, and files that show their own damage."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import FileIO

from system_under_test.errors import Refusal


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def write(path: str, content: bytes) -> None:
    """Replace the file, whole or not at all."""
    folder, name = os.path.split(path)
    draft = f"{folder}/.{name}.draft"
    with open(draft, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file)
    os.replace(draft, path)
    sync(folder)


def sync(path: str) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def opened(path: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Wait for other processes to leave the folder. A kill unlocks it too."""
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def with_checksum(value: str) -> bytes:
    return f"format 1\n{value}\nsha256 {sha256(value.encode()).hexdigest()}\n".encode()


def read_checked(path: str) -> str:
    """The value in a file made by `with_checksum`."""
    name = os.path.basename(path)
    try:
        content = read(path)
    except OSError as error:
        raise Refusal(f"{name} not loaded: state/{name}: {error.strerror}. Restore it from a backup.") from None
    value = content.decode(errors="replace").partition("\n")[2].partition("\n")[0]
    if content != with_checksum(value):
        raise Refusal(f"{name} not loaded: state/{name} is damaged. Restore it from a backup.")
    return value
