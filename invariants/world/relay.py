"""Carries connections from a system's own network to the real addresses that its config allows."""

import socket
import threading
from contextlib import ExitStack, suppress
from functools import partial

from invariants.confinement.allowances import Address
from invariants.confinement.confinement import Confinement
from invariants.world.models.listener import Listener, hang_up

_CONNECT_SECONDS = 10


def relay_allowed(confinement: Confinement, stack: ExitStack) -> None:
    places = {(number, address.port): address for address in confinement.addresses for number in address.numbers}
    for place, address in places.items():
        entrance = stack.enter_context(confinement.new_socket(socket.AF_INET6 if ":" in place[0] else socket.AF_INET))
        entrance.setsockopt(socket.IPPROTO_IP, socket.IP_FREEBIND, 1)
        entrance.bind(place)
        opened: set[socket.socket] = set()
        listener = Listener(partial(_carry, address, opened), entrance)
        listener.start()
        stack.callback(listener.close)
        stack.callback(_hang_up_all, opened)


def _carry(address: Address, opened: set[socket.socket], inside: socket.socket, port: int) -> None:
    with socket.create_connection((address.host, port), _CONNECT_SECONDS) as outside:
        outside.settimeout(None)
        opened.add(outside)
        answers = threading.Thread(target=_copy, args=(outside, inside), daemon=True)
        answers.start()
        _copy(inside, outside)
        answers.join()
        opened.remove(outside)


def _copy(source: socket.socket, sink: socket.socket) -> None:
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
        return
    hang_up(sink)


def _hang_up_all(opened: set[socket.socket]) -> None:
    for outside in list(opened):
        hang_up(outside)
