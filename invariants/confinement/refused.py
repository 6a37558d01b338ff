"""Sees where a system tried to connect. In its own network every packet crosses loopback, and so does each refusal."""

import ctypes
import selectors
import socket
import struct
import threading
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

from invariants.confinement.confinement import Confinement


class _Version(NamedTuple):
    """Where one version of IP keeps what is read here."""

    ethernet_type: int
    protocol_at: int
    header: int
    source: slice
    destination: slice
    icmp: int
    unreachable: int  # the type of ICMP message that refuses a datagram


_VERSIONS = (
    _Version(0x0800, 9, 20, slice(12, 16), slice(16, 20), socket.IPPROTO_ICMP, 3),
    _Version(0x86DD, 6, 40, slice(8, 24), slice(24, 40), socket.IPPROTO_ICMPV6, 1),
)
_ACCEPTED, _REFUSED = 0x12, 0x14  # the two answers to a new TCP connection
_ATTACH_FILTER = 26
_DNS_PORT, _ADDRESS_QUESTIONS = 53, (b"\0\x01", b"\0\x1c")


class RefusedConnections:
    """Without such a network it sees none."""

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._lock = threading.Lock()  # guards the reading of packets, and the next two
        self._refused: set[tuple[str, int, str]] = set()  # a name that was looked up has no port
        self._accepted: set[int] = set()
        self._taps: dict[socket.socket, _Version] = {}
        for version in _VERSIONS if confinement.has_own_network else ():
            tap = confinement.new_socket(socket.AF_PACKET, socket.SOCK_DGRAM)
            _attach_filter(tap, version, confinement.ports)
            tap.bind(("lo", version.ethernet_type))
            tap.setblocking(False)
            self._taps[tap] = version
        self._closed, self._closer = socket.socketpair()
        self._reader = threading.Thread(target=self._read_until_closed, daemon=True)
        self._reader.start()

    def so_far(self) -> list[str]:
        """A refusal on loopback is only a poll, or a try at the other version of IP, if that port is also served."""
        with self._lock:
            self._read()
            served = self._accepted | self._confinement.ports
            return sorted(
                host if not port else f"[{host}]:{port}{kind}" if ":" in host else f"{host}:{port}{kind}"
                for host, port, kind in self._refused
                if not (port in served and ip_address(host).is_loopback)
            )

    def forget(self) -> None:
        with self._lock:
            self._read()
            self._refused.clear()

    def close(self) -> None:
        self._closer.close()
        self._reader.join()
        for opened in (self._closed, *self._taps):
            opened.close()

    def _read_until_closed(self) -> None:
        """The kernel keeps only a few hundred packets."""
        with selectors.PollSelector() as selector:
            for opened in (self._closed, *self._taps):
                selector.register(opened, selectors.EVENT_READ)
            while all(key.fileobj is not self._closed for key, _ in selector.select()):
                with self._lock:
                    self._read()

    def _read(self) -> None:
        for tap, version in self._taps.items():
            with suppress(BlockingIOError):
                while packet := tap.recv(1024):
                    self._note(packet, version)

    def _note(self, packet: bytes, version: _Version) -> None:
        body = packet[version.header :]
        if packet[version.protocol_at] == socket.IPPROTO_TCP:
            port = int.from_bytes(body[:2])
            if body[13] == _ACCEPTED:
                self._accepted.add(port)
            elif not any(body[4:8]):  # a reset with a sequence number ends a connection that was made
                self._refused.add((str(ip_address(packet[version.source])), port, ""))
        elif body[0] == version.unreachable:
            sent = body[8:]
            port, data = int.from_bytes(sent[version.header + 2 :][:2]), sent[version.header + 8 :]
            if port != _DNS_PORT:
                self._refused.add((str(ip_address(sent[version.destination])), port, "/udp"))
            elif name := _name_asked(data):
                self._refused.add((name, 0, ""))


def _name_asked(query: bytes) -> str:
    """Empty unless it asks for the address of another machine."""
    labels, rest = [], query[12:]
    while rest and (size := rest[0]):
        labels.append(rest[1 : size + 1].decode(errors="replace").lower())
        rest = rest[size + 1 :]
    own = socket.gethostname().lower().partition(".")[0]
    return ".".join(labels) if rest[1:3] in _ADDRESS_QUESTIONS and labels[:1] != [own] else ""


def _attach_filter(tap: socket.socket, version: _Version, busy_ports: Collection[int]) -> None:
    """Have the kernel pass on only ICMP and the answers to new connections, and none of the model server's."""
    load_byte, load_two_bytes, if_equal, keep_bytes = 0x30, 0x28, 0x15, 0x06
    program: list[tuple[int, str, str, int]] = [
        (load_byte, "", "", version.protocol_at),
        (if_equal, "keep", "", version.icmp),
        (if_equal, "", "drop", socket.IPPROTO_TCP),
        (load_byte, "", "", version.header + 13),
        (if_equal, "keep", "", _REFUSED),
        (if_equal, "", "drop", _ACCEPTED),
        (load_two_bytes, "", "", version.header),
        *((if_equal, "drop", "", port) for port in busy_ports),
        (keep_bytes, "", "", 1024),
        (keep_bytes, "", "", 0),
    ]
    code = b""
    for at, (operation, then, otherwise, value) in enumerate(program):
        jumps = {"": 0, "keep": len(program) - at - 3, "drop": len(program) - at - 2}
        code += struct.pack("HBBI", operation, jumps[then], jumps[otherwise], value)
    buffer = ctypes.create_string_buffer(code)
    tap.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(program), ctypes.addressof(buffer)))
