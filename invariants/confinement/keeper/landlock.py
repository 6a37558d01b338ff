"""Confines one program by Landlock, which needs no privilege, for machines that allow no namespaces."""

import os
import struct

from .linux import call
from .namespaces import DEVICES, SHARED_MEMORY

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE, _CONNECT_TCP, _NO_NEW_PRIVILEGES = 1, 2, 2, 38
_WRITE, _MAKE_AND_REMOVE, _MOVE, _TRUNCATE, _DIAL_SOCKET = 1 << 1, 0x1FF0, 1 << 13, 1 << 14, 1 << 16
_OLDEST = 3  # the first version that keeps a file from being truncated
_WITH_PORTS, _WITH_SOCKETS = 4, 9


def version() -> int:
    if (found := call("syscall", _CREATE_RULESET, None, 0, 1)) < _OLDEST:
        raise OSError(0, "this kernel's Landlock is too old")
    return found


def restrict(writable: list[str], ports: list[int]) -> None:
    knows_ports = version() >= _WITH_PORTS
    on_files = _WRITE | _TRUNCATE | (_DIAL_SOCKET if version() >= _WITH_SOCKETS else 0)
    on_folders = on_files | _MAKE_AND_REMOVE | _MOVE
    handled = struct.pack("QQ", on_folders, _CONNECT_TCP if knows_ports else 0)
    rules = call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    # Landlock cannot give it terminals or shared memory of its own.
    for path in filter(os.path.exists, [*writable, *DEVICES, "/dev/ptmx", "/dev/pts", SHARED_MEMORY]):
        rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, os.open(path, os.O_PATH))
        call("syscall", _ADD_RULE, rules, _PATH_RULE, rule, 0)
    for port in ports if knows_ports else ():
        call("syscall", _ADD_RULE, rules, _PORT_RULE, struct.pack("QQ", _CONNECT_TCP, port), 0)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, rules, 0)
