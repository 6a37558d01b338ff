"""Tells whether an act failed because the confinement stopped it. Only a system's own errors show a blocked write."""

import os
import re
from pathlib import Path

from invariants.config import Config
from invariants.drivers.bugs import last_error
from invariants.trace import Outcome
from invariants.world.traffic import config_line

_READ_ONLY = re.compile(r"read-only file system|readonly database", re.IGNORECASE)
# These also come of a file or a model that a case has broken.
_DENIED = re.compile(r"permission denied|not permitted|unable to open database file", re.IGNORECASE)
_NOT_CONNECTED = re.compile(r"connection refused|ECONNREFUSED", re.IGNORECASE)
_PATH = re.compile(r"""['"‘](/[^'"’]+)['"’]|(?<![\w/:}])(/[^\s'":,()]+)""")


class BlockedAttempts:
    """An attempt is harmless once the system has been seen to answer in spite of it."""

    def __init__(self, config: Config, root: Path, way: str) -> None:
        self._config, self._root, self._way = config, root, way
        self._harmless: set[str] = set()

    def answered_despite(self, log: str, strays: set[str]) -> set[str]:
        """Returns the blocked writes that the log shows."""
        writes = self.writes(log, healthy=False)
        self._harmless |= writes | strays
        return writes

    def cause_of(self, outcome: Outcome, log: str, strays: set[str], healthy: bool) -> str:
        """The blocked attempt that brought on this refusal or failure, with its remedy; or nothing."""
        # Where a refusal is in order, only an error that ended the act tells against it.
        told = f"{log}\n{outcome.text}" if healthy or outcome.status == "failed" else last_error(outcome.text)
        return min((self.writes(told, healthy) | (strays if healthy else set())) - self._harmless, default="")

    def writes(self, text: str, healthy: bool) -> set[str]:
        found = set()
        for line in text.splitlines() if self._way else ():
            if _READ_ONLY.search(line) or (healthy and (_DENIED.search(line) or _NOT_CONNECTED.search(line))):
                found.add(self._remedy(line))
        return found - {""}

    def _remedy(self, line: str) -> str:
        paths = [Path(quoted or bare) for quoted, bare in _PATH.findall(line)]
        if paths and paths[-1].is_relative_to(self._root):
            return ""
        if _NOT_CONNECTED.search(line) and not (paths and paths[-1].is_socket()):
            return ""
        place = _to_allow(paths[-1], self._config.here) if paths else "PATH"
        lines = [config_line(self._config.system, "allow_paths", place)]
        if not paths and self._way != "namespaces":  # a connection is then denied in the same words
            lines.append(config_line(self._config.system, "allow_addresses", "HOST:PORT"))
        blank = "" if paths else ", with what its error does not name filled in"
        return (
            f"the system was kept from using {place if paths else 'something'} outside its home. Have it keep its "
            f"state under {{home}}, or put in [system]{blank}:\n" + "\n".join(lines)
        )


def _to_allow(path: Path, here: Path) -> str:
    """A file that is still to be made takes its folder."""
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))
    nearest = path if nearest == nearest.parent else nearest
    return str("{here}" / nearest.relative_to(here) if nearest.is_relative_to(here) else nearest)
