"""The ground truth: one event a line, on disk before anything is acknowledged. A line is known by its offset."""

import os
from collections.abc import Callable, Iterator

import msgspec

from system_under_test import files
from system_under_test.errors import Refusal
from system_under_test.events import Born, Event

FILE = "state/journal.jsonl"
FORMAT = 1

_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def encode(event: Event) -> bytes:
    return msgspec.json.encode(event) + b"\n"


def decode(line: bytes, offset: int) -> Event:
    try:
        event = _decoder.decode(line)
    except ValueError as error:
        raise Refusal(f"{FILE}: the line at byte {offset} is damaged ({error}). Restore it from a backup.") from None
    if isinstance(event, Born) and event.format > FORMAT:
        raise Refusal(f"{FILE}: format {event.format} comes from a newer release. Upgrade.")
    return event


def create(path: str) -> None:
    files.write(path, encode(Born(FORMAT)))


def append(path: str, lines: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        while lines:
            lines = lines[os.write(descriptor, lines) :]
    finally:
        os.close(descriptor)


def lines(path: str, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """The whole lines from this offset on. An unfinished last line was never acknowledged."""
    with open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if line.endswith(b"\n"):
                yield offset, line
                offset += len(line)


def is_struck(line: bytes) -> bool:
    return line.startswith(b" ")


def read(path: str) -> Iterator[Event]:
    return (decode(line, offset) for offset, line in lines(path) if not is_struck(line))


def strike(path: str, offsets: list[int]) -> None:
    """Overwrite lines with spaces, in place. The first space is enough to make readers skip a line."""
    with files.opened(path, os.O_WRONLY) as descriptor:
        for offset in offsets:
            _, line = next(lines(path, offset))
            os.pwrite(descriptor, b" " * (len(line) - 1), offset)
        os.fsync(descriptor)


def redact(path: str, shorten: Callable[[Event], Event]) -> None:
    """Rewrite every event. Each line is padded to its old length, so that offsets stay true."""
    redacted = (
        line if is_struck(line) else encode(shorten(decode(line, offset)))[:-1].ljust(len(line) - 1) + b"\n"
        for offset, line in lines(path)
    )
    files.write(path, b"".join(redacted))
