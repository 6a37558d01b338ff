"""The home folder that the harness makes for each case, and the things that happen to files in it."""

import os
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import shake_128
from pathlib import Path

from invariants.errors import UsageError
from invariants.marks import MARK
from invariants.placeholders import expand
from invariants.steps import FileFault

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
    """Each method returns whether it had an effect. None follows a link out of the world's own folder."""

    def __init__(self, root: Path, can_read: Callable[[Path], bool]) -> None:
        self.path = root / "home"
        self._root, self._can_read = root, can_read
        self._outside = root / "elsewhere"  # broken files' originals, and the targets of links
        self._template = root / "template"
        self._undo: dict[str, Callable[[], object]] = {}
        self._moved = 0

    def use_template(self, source: Path, values: Mapping[str, str] | None) -> None:
        """Copy what links point at, not the links, so that nothing can ever write through them."""
        try:
            shutil.copytree(source, self._template, ignore=_dangling)
        except (OSError, RecursionError) as error:
            raise UsageError(f"{source}: could not be copied: {str(error)[:300]}. Remove what is named.") from None
        for file in (self._template, *self._template.rglob("*")):
            file.chmod(file.stat().st_mode | stat.S_IWUSR)
            if values and file.is_file():
                with suppress(UnicodeDecodeError):
                    file.write_bytes(expand(file.read_bytes().decode(), values).encode())

    def install(self) -> None:
        self._undo.clear()
        self._moved = 0
        remove(self.path)
        remove(self._outside)
        if self._template.exists():
            shutil.copytree(self._template, self.path)
        else:
            self.path.mkdir()

    def write(self, file: str, data: bytes, *, replace: bool = False, link: bool = False) -> bool:
        path = self._place(file)
        if path is None or (path.is_dir() and not path.is_symlink()):
            return False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError, NotADirectoryError:
            return False
        if link or path.is_symlink():
            path.unlink(missing_ok=True)
        if link or replace:
            elsewhere = self._elsewhere(path.name)
            elsewhere.write_bytes(data)
            path.symlink_to(elsewhere) if link else os.replace(elsewhere, path)
        else:
            path.write_bytes(data)
        return True

    def delete(self, file: str) -> bool:
        path = self._place(file)
        if path is None or not os.path.lexists(path):
            return False
        remove(path)
        return True

    def break_(self, file: str, how: FileFault) -> bool:
        path = self._place(file)
        if path is None or not path.exists() or not path.resolve().is_relative_to(self._root):
            return False
        if how == "unreadable":
            return self._make_unreadable(file, path)
        if how not in ("missing", "dangling") and path.is_dir() != (how == "unmounted"):
            return False
        status = path.stat()
        damaged = _DAMAGE[how](path.read_bytes()) if how in _DAMAGE else None
        if damaged is not None and damaged == path.read_bytes():
            return False
        original, stub = self._elsewhere(path.name), path.with_name(f".{path.name}.icloud")
        path.rename(original)
        if damaged is not None:
            path.write_bytes(damaged)
        if how == "altered":
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif how in ("folder", "unmounted"):
            path.mkdir()
        elif how == "dangling":
            path.symlink_to(self._elsewhere(path.name))
        elif how == "evicted":
            stub.write_bytes(b"bplist00")

        def undo() -> None:
            remove(stub)
            remove(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            original.rename(path)

        self._undo[file] = undo
        return True

    def tear(self, file: str) -> bool:
        """Append half of the last line again, as an append that was cut short would."""
        path = self._place(file)
        if path is None or path.is_symlink() or not path.is_file() or not (lines := path.read_bytes().splitlines()):
            return False
        with path.open("ab") as journal:
            return journal.write(lines[-1][: len(lines[-1]) // 2]) > 0

    def mend(self, file: str) -> bool:
        if file not in self._undo or self._place(file) is None:
            return False
        self._undo.pop(file)()
        return True

    def _make_unreadable(self, file: str, path: Path) -> bool:
        target = path.resolve()
        mode = target.stat().st_mode
        target.chmod(0)
        if self._can_read(path):
            target.chmod(mode)
            return False

        def undo() -> None:
            if target.exists() and target.resolve() == target:
                target.chmod(mode)

        self._undo[file] = undo
        return True

    def _place(self, file: str) -> Path | None:
        path = self.path / file
        return path if Path(os.path.realpath(path.parent)).is_relative_to(self.path) else None

    def _elsewhere(self, name: str) -> Path:
        """A new path outside the home. It keeps the name, since an error may give a link's target."""
        self._moved += 1
        folder = self._outside / str(self._moved)
        folder.mkdir(parents=True)
        return folder / name


def remove(path: Path) -> None:
    if not path.is_dir() or path.is_symlink():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # Folders that were made unreadable, or that a dying process was still writing to.
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def _dangling(folder: str, names: list[str]) -> list[str]:
    """Also sockets and pipes, which cannot be copied."""
    paths = {name: os.path.join(folder, name) for name in names}
    return [name for name, path in paths.items() if not (os.path.isfile(path) or os.path.isdir(path))]


def _altered(data: bytes) -> bytes:
    marks = list(MARK.finditer(data.decode("latin-1")))
    at = marks[-1].end() - 1 if marks else len(data) // 2
    return data[:at] + (b"1" if data[at : at + 1] == b"0" else b"0") + data[at + 1 :]
