"""Messages between the harness and the keeper, each with the open files that go with it."""

import marshal
import socket
from collections.abc import Sequence
from typing import Any

_HEAD = 4
_MOST_FILES = 4


def send(channel: socket.socket, message: Any, files: Sequence[int] = ()) -> None:
    data = marshal.dumps(message)
    head = len(data).to_bytes(_HEAD)
    if files:
        socket.send_fds(channel, [head], files)
        head = b""
    channel.sendall(head + data)


def receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """Raises EOFError once the other side has gone."""
    head, files, _, _ = socket.recv_fds(channel, _HEAD, _MOST_FILES)
    size, data = int.from_bytes(head), b""
    while len(data) < size and (piece := channel.recv(size - len(data), socket.MSG_WAITALL)):
        data += piece
    return marshal.loads(data), files
