"""The config's [document] table, and the links that it makes possible."""

import inspect
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from invariants.config import Config
from invariants.errors import UsageError
from invariants.inputs import Table, convert, suggest
from invariants.report.markdown import escaped
from invariants.settings import Text
from invariants.spec import Clause

DEFAULT_OUT = Path("reports")


class DocumentSettings(Table, frozen=True):
    """Paths are relative to the config's folder."""

    system: Text = "this system"  # what the pages call it
    root: Text = "."  # the top of the repository: no link leads out of it
    mechanisms: dict[str, Text] = {}  # noqa: RUF012  invariant: the file or folder that keeps it
    by_chance: tuple[Text, ...] = ()  # saboteurs whose counterexample differs from run to run, and so is not told


def load_settings(config: Config) -> DocumentSettings:
    settings = convert(config.tables.get("document", {}), DocumentSettings, config.path, "document")
    root = (config.here / settings.root).resolve()
    if not root.is_dir():
        raise UsageError(f"{config.path}: document.root: {settings.root} is no folder. Name the repository's top.")
    for name, path in settings.mechanisms.items():
        place, file = f"{config.path}: document.mechanisms.{name}", (config.here / path).resolve()
        if name not in config.invariants:
            raise UsageError(f"{place}: no invariant is called that. {suggest(name, config.invariants)}")
        if not file.exists():
            raise UsageError(f"{place}: {path} does not exist. Give its path from the config's folder.")
        if not file.is_relative_to(root):
            raise UsageError(f"{place}: {path} lies outside the repository. Set document.root to the repository's top.")
    return settings


def check_names(config: Config, settings: DocumentSettings, saboteurs: list[str]) -> None:
    for name in settings.by_chance:
        if name not in saboteurs:
            problem = f"no saboteur is called `{name}`. {suggest(name, saboteurs)}"
            raise UsageError(f"{config.path}: document.by_chance: {problem}")


@dataclass(frozen=True)
class Links:
    """Links name a file and never a line, so that an edit elsewhere in it leaves the pages as they are."""

    config: Config
    settings: DocumentSettings
    out: Path

    def mechanism(self, invariant: str) -> str:
        path = self.settings.mechanisms.get(invariant)
        return self._link(self.config.here / path) if path else ""

    def code(self, clause: Clause) -> str:
        judge = inspect.unwrap(clause.judge)
        code = getattr(judge, "__code__", None)
        if code and (link := self._link(Path(code.co_filename))):
            return f"`{code.co_name}` in {link}"
        return f"`invariants explain {clause.id} --code`"

    def _link(self, file: Path) -> str:
        """Empty for a file that a reader of the repository would not have."""
        root, file, out = (path.resolve() for path in (self.config.here / self.settings.root, file, self.out))
        if not file.is_relative_to(root) or {"site-packages", "dist-packages"} & set(file.relative_to(root).parts):
            return ""
        # Pages that are written somewhere else are the same bytes as those in the usual place.
        target = Path(os.path.relpath(file, out if out.is_relative_to(root) else root / DEFAULT_OUT))
        return f"[{escaped(file.relative_to(root).as_posix())}]({quote(target.as_posix())})"
