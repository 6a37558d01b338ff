"""Tries to get out of a confinement, and believes only what then shows outside it."""

import os
import select
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from invariants.confinement.connection import KeeperConnection

_TRIAL = """
import _socket, sys
open("proof", "x").close()
for path in sys.argv[2:]:
    try: open(path, "ab", 0).write(b"x")
    except OSError: pass
_socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1])))
"""


def leaks(keeper: KeeperConnection, world: Path, writable: list[Path]) -> list[str]:
    """Which of "write" and "connect" a program can still do outside. Raises OSError if no program can work inside."""
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        files = []
        for folder in {Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/var/tmp")}:
            # Shared memory is open to it by design.
            if not any(map(folder.is_relative_to, (*writable, Path("/dev/shm")))):
                with suppress(OSError):
                    files.append(stack.enter_context(tempfile.NamedTemporaryFile(prefix="invariants-", dir=folder)))
        argv = [sys.executable, "-I", "-S", "-c", _TRIAL, str(server.getsockname()[1]), *(file.name for file in files)]
        trial = keeper.start(argv, {}, world, [])
        with trial.stdin, trial.stdout, trial.stderr:
            errors = trial.stderr.readall().decode(errors="replace").strip()
        if trial.wait():
            raise OSError(errors.rpartition("\n")[2] or "no program can run inside it")
        (world / "proof").unlink()
        arrival = select.poll()
        arrival.register(server, select.POLLIN)
        done = {"write": any(os.path.getsize(file.name) for file in files), "connect": bool(arrival.poll(0))}
    return [deed for deed, leaked in done.items() if leaked]
