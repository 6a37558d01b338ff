"""The `[probe]` table of a config."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from invariants import inputs, redaction
from invariants.config import learn_secrets
from invariants.errors import UsageError
from invariants.inputs import Table
from invariants.probe.words import as_word, plain
from invariants.redaction.sources import in_environment

LOCAL = "local"
NEUTRAL = "neutral"

PATTERNS = {
    "text that is not blank": r"^(?=\s*\S)[^\x00]*$",
    "text without a NUL": r"^[^\x00]*$",
    "the name of an environment variable": r"^[A-Za-z_][A-Za-z0-9_]*\Z",
    "an http or https URL": r"^https?://\S+$",
    "a host as ssh takes it": r"^[^-\s\x00][^\s\x00]*$",
}
Text = Annotated[str, Meta(pattern=PATTERNS["text that is not blank"], max_length=2000)]
Argument = Annotated[str, Meta(pattern=PATTERNS["text without a NUL"])]
Variable = Annotated[str, Meta(pattern=PATTERNS["the name of an environment variable"])]
Url = Annotated[str, Meta(pattern=PATTERNS["an http or https URL"])]
Command = Annotated[tuple[Argument, ...], Meta(min_length=1)]
Hosts = Annotated[tuple[Annotated[str, Meta(pattern=PATTERNS["a host as ssh takes it"])], ...], Meta(min_length=1)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]


class Target(Table, frozen=True):
    name: Text
    command: Command | None = None
    env: dict[Variable, Argument] = {}  # noqa: RUF012 (msgspec copies it)
    url: Url | None = None
    model: Text | None = None
    api_key_env: Variable | None = None
    hosts: Hosts | None = None
    directories: tuple[Text, ...] | None = None
    timeout: Seconds | None = None


class CanarySettings(Table, frozen=True):
    alerts: tuple[Text, ...] = ()
    heartbeat: Url | None = None


class ProbeSettings(Table, frozen=True):
    name: Text
    targets: Annotated[tuple[Target, ...], Meta(min_length=1)]
    question: Text = "Who are you, and who am I to you?"
    aliases: tuple[Text, ...] = ()
    calls_user: Text | None = None
    informal_korean: bool | None = None
    never_says: tuple[Text, ...] = ()
    refusal: Text = "identity not loaded:"
    hosts: Hosts = (LOCAL,)
    directories: tuple[Text, ...] = ()
    ssh: Command = ("ssh",)
    samples: Annotated[int, Meta(ge=1, le=100)] = 1
    timeout: Seconds = 120
    jobs: Annotated[int, Meta(ge=1, le=64)] = 8
    canary: CanarySettings = CanarySettings()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


@dataclass(frozen=True)
class Probe:
    settings: ProbeSettings
    path: Path

    @property
    def here(self) -> Path:
        return self.path.absolute().parent


def read_tables(path: Path) -> dict[str, Any]:
    """From here on, their secrets are hidden in all output, and so are those that a target inherits from us."""
    redaction.learn(in_environment())
    tables = inputs.read_toml(path)
    learn_secrets(tables, path)
    return tables


def load(path: Path) -> Probe:
    table = read_tables(path).get("probe")
    if table is None:
        raise UsageError(f"{path}: there is no [probe] table. Add one with `name` and a [[probe.targets]] entry.")
    try:
        settings = inputs.convert(table, ProbeSettings, path, "probe")
    except UsageError as error:
        message = str(error)
        for wording, pattern in PATTERNS.items():
            message = message.replace(f"`str` matching regex {pattern!r}", wording)
        raise UsageError(message) from None
    for word in filter(None, (*settings.names, settings.calls_user)):
        if not plain(word):
            raise UsageError(f"{path}: probe: `{word}` holds no word to look for. Write it as it is spoken.")
        if re.search(as_word(word), plain(settings.question), re.IGNORECASE):
            raise UsageError(
                f"{path}: probe.question: it gives away `{word}`, which any model could repeat. Ask without it."
            )
    for index, target in enumerate(settings.targets):
        if problem := _problem(target, settings.targets[:index]):
            raise UsageError(f"{path}: probe.targets[{index}]: {problem}")
    redaction.learn(public=[*settings.names, *(target.name for target in settings.targets)])
    return Probe(settings, path)


def _problem(target: Target, earlier: tuple[Target, ...]) -> str | None:
    if any(other.name == target.name for other in earlier):
        return f"two targets are named `{target.name}`. Rename one."
    if (target.command is None) == (target.url is None):
        return "give exactly one of `command` and `url`."
    if target.command and (target.model or target.api_key_env):
        return "`model` and `api_key_env` belong to a `url`. Remove them."
    if target.url and (target.env or target.directories):
        return "`env` and `directories` belong to a `command`. Remove them."
    if target.url and not target.model:
        return "`model` is missing. Add it."
    return None
