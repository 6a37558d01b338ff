"""The files that `init` writes."""

import json
import os
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from invariants.errors import UsageError

ADAPTER = "invariants_adapter.py"
WORKFLOW = Path(".github/workflows/invariants.yml")
ADAPTER_LINE = f'python = "{Path(ADAPTER).stem}:Adapter"'

_WITH_ADAPTER = f"""{ADAPTER_LINE}
# interpreter = ".venv/bin/python"   # the Python that has your dependencies"""
_WITH_COMMAND = """# One turn. Standard output is the reply, and a non-zero exit is a refusal.
# Without {message}, the message goes to standard input.
command = """
# It loads, and can never be taken for a system that holds.
_NO_COMMAND_YET = ("{python}", "-c", "exit('Set system.command to your own program.')")


def config_text(adapter: bool, command: Sequence[str]) -> str:
    words = ", ".join(map(_quoted, command or _NO_COMMAND_YET))
    return _filled("config.toml", driver=_WITH_ADAPTER if adapter else f"{_WITH_COMMAND}[{words}]")


def adapter_text() -> str:
    return _filled("adapter.py")


def workflow_text(config: Path, source: str) -> str:
    return _filled("workflow.yml", source=_quoted(source), config=_quoted(config.as_posix()))


def installed_from() -> str:
    """Where this copy came from, in the form that pip takes, and without a password."""
    recorded = json.loads(metadata.distribution("companion-invariants").read_text("direct_url.json") or "{}")
    if "url" not in recorded:
        raise UsageError("--ci: this copy does not say where it came from. Give its git URL or path with --source.")
    parts = urlsplit(recorded["url"])
    if parts.scheme.startswith("http"):
        parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    if origin := recorded.get("vcs_info"):
        return f"{origin['vcs']}+{parts.geturl()}@{origin['commit_id']}"
    return str(parts.geturl())


def write_new(path: Path, text: str) -> bool:
    """False if anything is there already, even a dangling link."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.exists():
            return False
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise UsageError(f"{path}: could not be written: {error.strerror}. Check its folder.") from None
    return True


def anchored(command: Sequence[str], here: Path) -> list[str]:
    """A system runs in its home, so a program or script that is named from this folder is given from `{here}`."""
    words = list(command)
    for number, word in enumerate(words[:2]):
        on_path = number == 0 and "/" not in word
        if not on_path and not os.path.isabs(word) and os.path.isfile(word):
            words[number] = f"{{here}}/{os.path.relpath(word, here)}"
    return words


def _filled(name: str, **values: str) -> str:
    starter = resources.files("invariants.onboarding") / "starters" / f"{name}.in"
    return Template(starter.read_text(encoding="utf-8")).substitute(values)


def _quoted(text: str) -> str:
    """A JSON string is also one of TOML and of YAML, once DEL is escaped."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
