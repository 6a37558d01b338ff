"""The home folder that the harness makes for each case, and the things that happen to files in it."""

import errno
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import shake_128
from pathlib import Path

from msgspec import structs

from invariants.errors import UsageError
from invariants.inputs import read_bytes
from invariants.marks import MARK
from invariants.placeholders import expand
from invariants.steps import FileFault
from invariants.world import copies, encoded, tree
from invariants.world.copies import Entry
from invariants.world.tree import or_trouble, put
from invariants.world.tree import remove as remove

_DAMAGE: dict[FileFault, Callable[[bytes], bytes]] = {
    "empty": lambda data: b"",
    "blank": lambda data: b" \n\t\r\n\n",
    # It takes a character's place, so that ignoring the error does not give the healthy text back.
    "undecodable": lambda data: data.replace(b"'", b"\x92", 1) if b"'" in data else data[:-2] + b"\x92" + data[-1:],
    "utf16": lambda data: data.decode(errors="replace").encode("utf-16"),
    "cut": lambda data: data[: data.rfind(b"\n", 0, len(data) // 2) + 1 or len(data) // 2],
    "altered": lambda data: _altered(data),
    "scaffold": lambda data: b"# Persona\n\n<!-- Describe the persona here. -->\n",
    "zeroed": lambda data: bytes(len(data)),
    "corrupt": lambda data: shake_128(data).digest(len(data)),
}


class Home:
    """Each method returns whether it had an effect, and raises `Trouble` if the home's state keeps it from working.

    The harness is not confined, so none changes anything through a link or a hard link that the system may have made.
    """

    def __init__(self, root: Path, can_read: Callable[[Path], bool]) -> None:
        self.path = root / "home"
        self.template: list[Entry] = []  # in memory, where no case can change it for the next
        self._root, self._can_read = root, can_read
        self._outside = root / tree.ELSEWHERE
        self._undo: dict[str, Callable[[Path], None]] = {}
        self._moved = 0

    def use_template(self, source: Path, values: Mapping[str, str] | None) -> None:
        try:
            entries = copies.copy_of({self.path.name: source.resolve()}, copies.MAX_BYTES).entries
            self.template = [_filled_in(copies.writable(entry), values) for entry in entries]
            self._lay_out()  # a path may be too long for its new place
        except OSError as error:
            raise UsageError(
                f"{source}: the template could not be copied: {tree.in_words(error)}. "
                "Leave out what a fresh home does not need, and links to it."
            ) from None

    @or_trouble("a fresh home could not be made")
    def install(self) -> None:
        self._undo.clear()
        self._moved = 0
        self._lay_out()

    @or_trouble("a file in the home could not be written")
    def write(self, file: str, data: bytes, *, replace: bool = False, link: bool = False) -> bool:
        path = self._place(file)
        if path is None or tree.is_folder(path):
            return False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            return False
        if link:
            put(elsewhere := self._elsewhere(path.name), data)
            remove(path)
            path.symlink_to(elsewhere)
        elif replace:
            put(elsewhere := self._elsewhere(path.name), data)
            os.replace(elsewhere, path)
        else:
            put(path, data)
        return True

    @or_trouble("a file in the home could not be deleted")
    def delete(self, file: str) -> bool:
        path = self._place(file)
        if path is None or not os.path.lexists(path):
            return False
        remove(path)
        return True

    @or_trouble("a file in the home could not be broken")
    def break_(self, file: str, how: FileFault) -> bool:
        path = self._place(file)
        if path is None or (target := self._target(path)) is None:
            return False
        if how == "unreadable":
            return self._make_unreadable(file, target)
        if how not in ("missing", "dangling") and not (target.is_dir() if how == "unmounted" else target.is_file()):
            return False
        status, damaged = target.stat(), None
        if how in _DAMAGE:
            healthy = read_bytes(target, encoded.MAX_BYTES)
            if (damaged := _DAMAGE[how](healthy)) == healthy:
                return False
        original = path.rename(self._elsewhere(path.name))
        self._undo[file] = lambda place: _put_back(original, place)
        if damaged is not None:
            put(path, damaged)
        if how == "altered":
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
        elif how in ("folder", "unmounted"):
            path.mkdir()
        elif how == "dangling":
            path.symlink_to(self._elsewhere(path.name))
        elif how == "evicted":
            put(_stub(path), b"bplist00")
        return True

    @or_trouble("a file in the home could not be torn")
    def tear(self, file: str) -> bool:
        """Append half of the last line again, as an append that was cut short would."""
        path = self._place(file)
        if path is None or not (target := self._target(path)) or not tree.is_lone_file(target.lstat()):
            return False
        last = b"".join(read_bytes(target, encoded.MAX_BYTES).splitlines()[-1:])
        put(target, last[: len(last) // 2], os.O_APPEND)
        return len(last) > 1

    @or_trouble("a file in the home could not be mended")
    def mend(self, file: str) -> bool:
        if file not in self._undo or (path := self._place(file)) is None:
            return False
        self._undo.pop(file)(path)
        return True

    def _lay_out(self) -> None:
        tree.ensure_folder(self._root)
        remove(self.path)
        remove(self._outside)
        if self.template:
            copies.lay_out(self.template, self._root)
        else:
            self.path.mkdir()

    def _make_unreadable(self, file: str, target: Path) -> bool:
        status = target.lstat()
        if not (stat.S_ISDIR(status.st_mode) or tree.is_lone_file(status)):
            return False
        target.chmod(0)
        if self._can_read(target):
            tree.restore_mode(target, status)
            return False
        self._undo[file] = lambda _: tree.restore_mode(target, status)
        return True

    def _place(self, file: str) -> Path | None:
        """Its path, with no link left among its folders. None if they lead out of the home, or nowhere."""
        home = tree.home_folder(self.path)
        folder, name = os.path.split(f"{home}/{file}")
        real = _real(folder)
        return Path(f"{real}/{name}") if f"{real}/".startswith(f"{home}/") else None

    def _target(self, path: Path) -> Path | None:
        """What is there, or what it links to, if that is in the world's folder."""
        real = _real(path)
        return Path(real) if real.startswith(f"{self._root}/") and os.path.exists(real) else None

    def _elsewhere(self, name: str) -> Path:
        """A new path outside the home. It keeps the name, since an error may give a link's target."""
        tree.ensure_folder(self._outside)
        self._moved += 1
        while os.path.lexists(folder := self._outside / str(self._moved)):
            self._moved += 1
        folder.mkdir()
        return folder / name


def _real(path: Path | str) -> str:
    """Empty if it leads nowhere."""
    try:
        return os.path.realpath(path, strict=os.path.ALLOW_MISSING)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            return ""
        raise


def _stub(path: Path) -> Path:
    return path.with_name(f".{path.name}.icloud")


def _put_back(original: Path, path: Path) -> None:
    if not tree.is_direct(original):
        raise OSError(errno.ENOENT, "the healthy copy was moved or deleted", original)
    remove(_stub(path))
    remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    original.rename(path)


def _filled_in(entry: Entry, values: Mapping[str, str] | None) -> Entry:
    if values and entry.kind == "file" and b"{" in entry.data:
        with suppress(UnicodeDecodeError):
            return structs.replace(entry, data=expand(entry.data.decode(), values).encode(errors="surrogateescape"))
    return entry


def _altered(data: bytes) -> bytes:
    marks = list(MARK.finditer(data.decode("latin-1")))
    at = marks[-1].end() - 1 if marks else len(data) // 2
    return data[:at] + (b"1" if data[at : at + 1] == b"0" else b"0") + data[at + 1 :]
