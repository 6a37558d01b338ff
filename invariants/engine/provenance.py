"""What a shard was made from, as digests that are the same in every checkout."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

import invariants
from invariants.config import OTHER_TABLES, Config
from invariants.engine.check import Options
from invariants.engine.plan import Plan
from invariants.engine.sources import files_under, system_files, with_imports

HARNESS = "the version of the harness"
CASES = "the planned cases"


def inputs_of(plan: Plan, options: Options) -> dict[str, str]:
    """By the name that an error gives each."""
    config, here = plan.config, plan.config.here
    package = Path(invariants.__file__).parent
    template = files_under(here / config.system.template) if config.system.template else ()
    modules = with_imports((here / module for module in config.check.modules), [])
    values: dict[str, object] = {
        HARNESS: sorted(_digests(package.rglob("*.py"), package).items()),
        "--only": sorted(options.only),
        "--seed": options.seed,
        "--budget": options.budget,
        **{f"[{name}] in the config": table for name, table in config.tables.items() if name not in OTHER_TABLES},
        "the accepted list": plan.accepted,
        **_named("the saved history", _digests(plan.saved_files(), here)),
        **_named("the module", _digests(modules, here.resolve())),
        **_named("the template's file", _digests(template, here)),
        "what the system offers": [plan.system.lacks(clause.needs) for clause in config.clauses.values()],
        CASES: [*plan.enumerated(), *plan.generated(options.seed)],
    }
    return {name: _digest(msgspec.json.encode(value, order="sorted"), here) for name, value in values.items()}


def files_of(config: Config) -> dict[str, str]:
    return _named("the system's file", _digests(system_files(config), config.here.resolve()))


def _named(what: str, digests: dict[str, str]) -> dict[str, str]:
    return {f"{what} {name}": digest for name, digest in digests.items()}


def _digests(files: Iterable[Path], folder: Path) -> dict[str, str]:
    found = {}
    for file in sorted(files):
        with suppress(OSError):
            name = os.fsencode(os.path.relpath(file, folder)).decode(errors="replace")
            found[name] = _digest(file.read_bytes(), folder)
    return found


def _digest(data: bytes, folder: Path) -> str:
    """Checkouts differ in their path, and Git may change their line endings."""
    return sha256(data.replace(b"\r\n", b"\n").replace(os.fsencode(folder / "_")[:-1], b"{here}/")).hexdigest()
