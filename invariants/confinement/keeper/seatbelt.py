"""Confines one program on macOS, by sandbox-exec."""

PROGRAM = "/usr/bin/sandbox-exec"
_DEVICES = '(regex #"^/dev/(null|zero|u?random|dtracehelper|ptmx|tty.*|fd/.*)$")'


def prefix(writable: list[str], ports: list[int]) -> list[str]:
    """The paths go in as parameters, so that no name is read as a part of the profile."""
    places = " ".join(f'(subpath (param "P{number}"))' for number in range(len(writable)))
    # A profile can name no host but this one, so another host is known by its port alone.
    servers = " ".join(f'(remote ip "*:{port}")' for port in ports)
    profile = (
        "(version 1) (allow default) (deny file-write*) (deny network-outbound) "
        f"(allow file-write* {places} {_DEVICES}) (allow network-outbound {places} {servers})"
    )
    return [PROGRAM, "-p", profile, *(f"-DP{number}={path}" for number, path in enumerate(writable)), "--"]
