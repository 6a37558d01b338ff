"""Carries a launch through the user's own ssh."""

import shlex
from collections.abc import Sequence

from invariants.probe.process import Launch

# The script travels on standard input: no login shell parses it, and no process list shows a key. When that input
# closes, because the command ended, timed out or lost its connection, the watcher ends the whole process group.
SCRIPT = """{{
neutral=$(mktemp -d) || exit
exec 3<&0
{{ cat <&3; rm -rf "$neutral"; kill -s KILL -- -$$; }} >/dev/null 2>&1 &
cd -- {directory} >/dev/null && printf %s {stdin} | ({exports}exec {command}) 3<&-
status=$?
rm -rf "$neutral"
exit $status
}}
"""
# Never ask for a password, and never leave a shared connection running.
OPTIONS = ("-T", "-o", "BatchMode=yes", "-o", "ControlMaster=no")


def over_ssh(launch: Launch, ssh: Sequence[str], host: str) -> Launch:
    """Without a `cwd`, the command runs in an empty directory made for it. A relative one starts at the remote home."""
    script = SCRIPT.format(
        directory=_quote_path(launch.cwd) if launch.cwd else '"$neutral"',
        stdin=shlex.quote(launch.stdin),
        exports="".join(f"export {key}={shlex.quote(value)}; " for key, value in launch.env.items()),
        command=" ".join([_quote_path(launch.argv[0]), *map(shlex.quote, launch.argv[1:])]),
    )
    return Launch([*ssh, *OPTIONS, "--", host, "exec sh"], script, hold_stdin=True)


def _quote_path(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        return '"$HOME"' + shlex.quote(path[1:])
    return shlex.quote(path)
