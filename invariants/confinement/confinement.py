"""One world's confinement: the best way that this machine allows, and that proves to bind."""

import socket
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from invariants.config import Config
from invariants.confinement.allowances import allowed_addresses, allowed_paths
from invariants.confinement.connection import KeeperConnection, Program
from invariants.confinement.proof import leaks
from invariants.errors import Trouble

WAYS = {"linux": ("namespaces", "landlock"), "darwin": ("sandbox-exec",)}.get(sys.platform, ())


class Confinement:
    def __init__(self, config: Config, root: Path) -> None:
        self._config, self._root = config, root
        self.paths, self.addresses = allowed_paths(config), allowed_addresses(config)
        self.ports: set[int] = set()  # of the world's own servers
        self.way = ""  # empty if it is unconfined
        self._leaks: list[str] = []
        self._failures = [] if config.system.confine else ["the config sets `confine = false`"]
        for way in WAYS if config.system.confine else ():
            try:
                self._enter(way)
            except OSError as error:
                self._failures.append(f"{way}: {error}")
            else:
                return
        self._enter("")

    @property
    def binds(self) -> bool:
        return bool(self.way) and not self._leaks

    @property
    def open_paths(self) -> list[Path]:
        """Outside the world. Landlock cannot give the system shared memory of its own."""
        return [*self.paths, Path("/dev/shm")] if self.way == "landlock" else self.paths

    @property
    def has_own_network(self) -> bool:
        return self.way == "namespaces"

    @property
    def notes(self) -> set[str]:
        """What a report must say of it."""
        unseen = "Connections that ignore the proxy variables were not seen"
        why = f" ({'; '.join(self._failures)})" if self._failures else ""
        notes = set()
        if not self.way:
            notes.add(f"the system ran unconfined{why}, so it could write and connect anywhere. {unseen}")
        elif self._leaks:
            notes.add(f"the system's writes were confined by {self.way}, but its network was unconfined{why}. {unseen}")
        elif not self.has_own_network:
            notes.add(f"the system was confined by {self.way}{why}. {unseen}, though they were blocked")
        settings = self._config.system
        if self.way and (allowed := [*(settings.allow_paths if self.paths else ()), *settings.allow_addresses]):
            notes.add(f"the config lets the system use {', '.join(allowed)}, where nothing is watched or put back")
        return notes

    @property
    def keeper_pid(self) -> int:
        return self._keeper.pid

    def start(self, argv: Sequence[str], environment: Mapping[str, str], folder: Path) -> Program:
        ports = sorted({*self.ports, *(address.port for address in self.addresses)})
        return self._keeper.start(argv, environment, folder, ports)

    def new_socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM, protocol: int = 0
    ) -> socket.socket:
        """One on the system's side of the confinement."""
        _, (file,) = self._keeper.ask("new_socket", int(family), int(kind), protocol)
        made = socket.socket(family, kind, protocol, file)
        made.set_inheritable(False)
        return made

    def own_socket(self) -> socket.socket:
        """One that is bound to a free port, which the system may connect to."""
        bound = self.new_socket()
        bound.bind(("127.0.0.1", 0))
        self.ports.add(bound.getsockname()[1])
        return bound

    def can_read(self, path: Path) -> bool:
        """As the system would find it."""
        try:
            return bool(self._keeper.ask("can_read", str(path))[0])
        except OSError as error:
            raise Trouble(str(error)) from None

    def may_hold_programs(self) -> bool:
        """Only on Linux does a program that detaches itself stay the keeper's."""
        try:
            return sys.platform != "linux" or bool(self._keeper.ask("has_children")[0])
        except OSError:
            return False

    def close(self) -> None:
        self._keeper.close()

    def _enter(self, way: str) -> None:
        writable = [*self.paths, self._root]
        hosts = "".join(f"{number} {one.host}\n" for one in self.addresses for number in one.numbers)
        needed = [str(self._config.path), sys.executable, __file__]
        self._keeper = KeeperConnection()
        try:
            self._keeper.ask("enter", way, [str(path) for path in writable], hosts, needed)
            self._leaks = leaks(self._keeper, self._root, writable) if way else []
            if "write" in self._leaks:
                raise OSError("it did not stop a write")
        except BaseException:
            self.close()
            raise
        self.way = way
