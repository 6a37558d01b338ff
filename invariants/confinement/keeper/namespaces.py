"""Confines this process, and all that it starts, to read-only mounts and a network of its own."""

import fcntl
import os
import socket
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress

from .linux import call

DEVICES = tuple(f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty"))
SHARED_MEMORY = "/dev/shm"

_OPEN_TREE, _MOVE_MOUNT, _MOUNT_SETATTR = 428, 429, 442  # the same on every architecture
_AT_FDCWD, _AT_RECURSIVE, _CLONE, _FROM_DESCRIPTOR, _FOLLOW_LINKS = -100, 0x8000, 1, 4, 0x10
_READ_ONLY, _NO_DEVICES, _PRIVATE = 1, 4, 1 << 18
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def enter(writable: list[str], hosts: str) -> None:
    """`hosts` are lines for /etc/hosts, since no name server can be reached from inside."""
    sockets = _unix_sockets()
    _unshare()
    _set_attributes("/", 0, _PRIVATE)
    # A copy keeps the attributes that it was made with.
    kept = _copies([*filter(os.path.exists, DEVICES), "/proc"])
    granted = _copies(writable)
    _set_attributes("/", _READ_ONLY | _NO_DEVICES)
    _attach(kept | _copies(filter(os.path.exists, ["/proc/sys", "/proc/sysrq-trigger"])))
    _own_terminals()
    _own_shared_memory()
    for path in sockets:
        with suppress(OSError):  # a read-only mount does not keep a socket from being dialled
            _attach({path: _copy("/dev/null")})
    if hosts:
        _add_hosts(hosts)
    _attach(granted)
    _route_everything_to_loopback()


def _unshare() -> None:
    user, group, kinds = os.geteuid(), os.getegid(), os.CLONE_NEWNS | os.CLONE_NEWNET | os.CLONE_NEWIPC
    try:
        os.unshare(kinds)
    except PermissionError:
        os.unshare(kinds | os.CLONE_NEWUSER)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)


def _unix_sockets() -> set[str]:
    """Those of this machine's programs, and those that were mounted into a container."""
    with open("/proc/net/unix", errors="surrogateescape") as bound:
        paths = {line.rstrip("\n").split(maxsplit=7)[-1] for line in bound}
    with open("/proc/self/mountinfo", errors="surrogateescape") as mounts:
        paths |= {path for line in mounts if "sock" in (path := line.split()[4])}
    return {path for path in paths if path.startswith("/") and _is_socket(path)}


def _is_socket(path: str) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return False


def _own_terminals() -> None:
    with suppress(OSError):
        call("mount", b"devpts", b"/dev/pts", b"devpts", 0, b"newinstance,ptmxmode=0666")
        _attach({"/dev/ptmx": _copy("/dev/pts/ptmx")})


def _own_shared_memory() -> None:
    """Locks and queues need to write there. What it held stays readable, since it may be the system's own code."""
    if not os.path.isdir(SHARED_MEMORY):
        return
    held = {}
    for entry in os.scandir(SHARED_MEMORY):
        with suppress(OSError):  # it may go at any moment
            held[entry.path] = entry.is_dir(), _copy(entry.path)
    call("mount", b"tmpfs", SHARED_MEMORY.encode(), b"tmpfs", 0, None)
    for path, (is_folder, copy) in held.items():
        with suppress(OSError):
            os.mkdir(path) if is_folder else os.mknod(path)
            _attach({path: copy})


def _add_hosts(hosts: str) -> None:
    path = f"{SHARED_MEMORY}/hosts-{os.getpid()}"
    with open("/etc/hosts") as usual, open(path, "x") as file:
        file.write(f"{usual.read()}\n{hosts}")
    _attach({"/etc/hosts": _copy(path)})


def _route_everything_to_loopback() -> None:
    """A connection to anywhere is then refused at once, by a packet that says where it was meant to go."""
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        for family in (socket.AF_INET, socket.AF_INET6):
            # RTM_NEWROUTE, as `ip route add local default dev lo` sends it.
            route = struct.pack("8BIHHI", family, 0, 0, 0, 255, 3, 254, 2, 0, 8, 4, socket.if_nametoindex("lo"))
            kernel.send(struct.pack("IHHII", 16 + len(route), 24, 0x401, 0, 0) + route)


def _set_attributes(path: str, attributes: int, propagation: int = 0) -> None:
    wanted = struct.pack("4Q", attributes, 0, propagation, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, os.fsencode(path), _AT_RECURSIVE, wanted, len(wanted))


def _copy(path: str) -> int:
    return call("syscall", _OPEN_TREE, _AT_FDCWD, os.fsencode(path), _CLONE | _AT_RECURSIVE | os.O_CLOEXEC)


def _copies(paths: Iterable[str]) -> dict[str, int]:
    return {path: _copy(path) for path in paths}


def _attach(copies: dict[str, int]) -> None:
    for path, copy in copies.items():
        try:
            call("syscall", _MOVE_MOUNT, copy, b"", _AT_FDCWD, os.fsencode(path), _FROM_DESCRIPTOR | _FOLLOW_LINKS)
        finally:
            os.close(copy)
