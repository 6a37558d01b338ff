"""The system calls that Python has no function for."""

import ctypes
import os
from contextlib import suppress

_libc = ctypes.CDLL(None, use_errno=True)

_CAPBSET_DROP, _SET_CHILD_SUBREAPER = 24, 36
_CAPABILITY_VERSION_3 = 0x20080522
# CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH. With them, `chmod 000` does nothing to root, and CI runs as root.
_OVERRIDES = (1, 2)
# Modules, raw devices, other processes' insides, mounts and namespaces, rebooting, the clock, and new devices.
_WAYS_OUT = (16, 17, 19, 21, 22, 25, 27)


def call(name: str, *arguments: object) -> int:
    result: int = getattr(_libc, name)(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def adopt_orphans() -> None:
    """A program that detaches itself then stays a descendant of this process."""
    with suppress(OSError):
        call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def give_up_privileges(needed: list[str], confined: bool) -> None:
    """If root can reach `needed` only by overriding permissions it keeps that right, and such faults are listed."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    call("capget", header, sets)
    effective = sets[0]
    sets[0] &= ~_mask(_OVERRIDES)
    call("capset", header, sets)
    dropped = (_OVERRIDES if all(map(can_read, needed)) else ()) + (_WAYS_OUT if confined else ())
    sets[0] = effective
    with suppress(PermissionError):  # an ordinary user has none to give up
        for capability in dropped:
            call("prctl", _CAPBSET_DROP, capability, 0, 0, 0)  # or a program that root starts would get it back
        for index in range(3):  # effective, permitted, inheritable
            sets[index] &= ~_mask(dropped)
    call("capset", header, sets)


def can_read(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except PermissionError:
        return False
    return True


def _mask(capabilities: tuple[int, ...]) -> int:
    return sum(1 << capability for capability in capabilities)
