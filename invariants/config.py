"""Loads `invariants.toml`, and refuses it unless everything in it makes sense."""

import importlib.util
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from invariants import redaction
from invariants.errors import UsageError
from invariants.inputs import convert, read_toml, suggest
from invariants.programs import check_programs
from invariants.redaction.sources import in_config
from invariants.redaction.templates import in_template
from invariants.registry import load_invariants
from invariants.settings import CheckSettings, ExplicitSettings, IdentitySettings, JobSettings, SystemSettings
from invariants.spec import Clause, Invariant

DEFAULT_CONFIG = Path("invariants.toml")

# Tables that other commands read.
OTHER_TABLES = ("probe", "canary", "falsify", "gate", "document")


@dataclass(frozen=True)
class Config:
    path: Path
    tables: dict[str, Any]  # as written
    system: SystemSettings
    check: CheckSettings
    jobs: dict[str, JobSettings]
    invariants: dict[str, Invariant[Any]]  # all that are known, in the order of their rank
    claims: dict[str, Any]  # the settings of those that are claimed

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads it again, since clauses are code."""
        return _in_worker, (self.tables, self.path, redaction.current().secrets)

    @property
    def here(self) -> Path:
        return self.path.parent

    @property
    def identity(self) -> IdentitySettings | None:
        return self.claims.get("identity")

    @property
    def explicit(self) -> ExplicitSettings | None:
        return self.claims.get("explicit")

    @property
    def documents(self) -> tuple[str, ...]:
        return self.identity.documents if self.identity else ()

    @property
    def clauses(self) -> dict[str, Clause]:
        return {id: clause for invariant in self.invariants.values() for id, clause in invariant.clauses.items()}

    def has(self, setting: str) -> bool:
        """Whether a setting such as "identity.context_window" is given."""
        table, _, key = setting.partition(".")
        return bool(key and getattr(self.system if table == "system" else self.claims.get(table), key, None))

    def select(self, names: list[str] | tuple[str, ...], place: str) -> list[Clause]:
        """The clauses that these invariant names and clause ids stand for."""
        known = [*self.invariants, *self.clauses]
        for name in names:
            if name not in known:
                raise UsageError(f"{place}: no invariant or clause is called `{name}`. {suggest(name, known)}")
        return [clause for clause in self.clauses.values() if clause.id in names or clause.invariant in names]


def reference_config() -> Path:
    """The reference is found by its folder and never imported: it gets no private door."""
    package = importlib.util.find_spec("system_under_test")
    if package is None or package.origin is None:
        raise UsageError("the reference companion is not installed. Install companion-invariants again.")
    return Path(package.origin).with_name("invariants.toml")


def load_config(path: Path) -> Config:
    if not path.exists():
        raise UsageError(f"{path}: no such config. Write one with `invariants init`, or name it with --config.")
    return config_from(read_toml(path), path)


def config_from(tables: dict[str, Any], path: Path) -> Config:
    """From here on, its secrets are hidden in all output."""
    learn_secrets(tables, path)
    try:
        config = _validated(tables, path)
    except UsageError as error:  # pytest prints it by itself
        raise UsageError(redaction.hide(str(error))) from None
    names = [*config.documents, *config.jobs, *config.system.models, *config.system.env, *config.system.pass_env]
    redaction.learn(public=[*names, *(f"{clause}.json" for clause in config.clauses)])
    return config


def learn_secrets(tables: dict[str, Any], path: Path) -> None:
    """The tables need not be valid."""
    try:
        redaction.learn(in_config(tables))
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply. Flatten it.") from None
    with suppress(LookupError, TypeError, ValueError):
        redaction.learn(in_template(path.parent / tables["system"]["template"]))


def _in_worker(tables: dict[str, Any], path: Path, secrets: frozenset[str]) -> Config:
    """A worker that dies prints its own traceback."""
    from multiprocessing import current_process

    if current_process().name != "MainProcess":
        redaction.guard_streams()
    redaction.learn(secrets)
    return config_from(tables, path)


def _validated(tables: dict[str, Any], path: Path) -> Config:
    here = path.absolute().parent
    check = convert(tables.get("check", {}), CheckSettings, path, "check")
    invariants = load_invariants(check.modules, here, path)
    known = ["system", "check", *invariants, *OTHER_TABLES]
    for name in tables:
        if name not in known:
            raise UsageError(f"{path}: unknown table or key `{name}`. {suggest(name, known)}")
    if "system" not in tables:
        raise UsageError(f"{path}: there is no [system] table. Add one that says how to run the system.")
    system = convert(tables["system"], SystemSettings, path, "system")
    config = Config(
        here / path.name,
        tables,
        system,
        check,
        {name: job if isinstance(job, JobSettings) else JobSettings(run=job) for name, job in system.jobs.items()},
        invariants,
        {name: convert(tables[name], spec.settings, path, name) for name, spec in invariants.items() if name in tables},
    )
    check_programs(config, path)
    _check_references(config, path)
    return config


def _check_references(config: Config, path: Path) -> None:
    config.select(config.check.require, f"{path}: check.require")
    _check_pins(config, path)
    if config.explicit and config.explicit.model in config.system.models:
        raise UsageError(f"{path}: system.models: `{config.explicit.model}` is explicit-only. List the ordinary ones.")
    if config.system.template and not (config.here / config.system.template).is_dir():
        raise UsageError(f"{path}: system.template: {config.system.template} is not a folder beside the config.")
    named = [(f"identity.exempt[{n}].job", rule.job) for n, rule in enumerate(getattr(config.identity, "exempt", ()))]
    # By convention, a setting called `job` or `..._job` names a declared job.
    named += [
        (f"{table}.{key}", getattr(settings, key))
        for table, settings in config.claims.items()
        for key in getattr(settings, "__struct_fields__", ())
        if key == "job" or key.endswith("_job")
    ]
    for place, job in named:
        if job and job not in config.jobs:
            raise UsageError(f"{path}: {place}: [system.jobs] has no job `{job}`. {suggest(job, config.jobs)}")


def _check_pins(config: Config, path: Path) -> None:
    clauses = config.clauses
    for name, pins in config.check.pins.items():
        if name not in clauses:
            raise UsageError(f"{path}: check.reach: no clause is called `{name}`. {suggest(name, clauses)}")
        for pin in pins:
            if pin not in (known := clauses[name].all_paths):
                hint = suggest(pin, known) if known else "It has none to pin."
                raise UsageError(f"{path}: check.reach: {name} has no path `{pin}`. {hint}")
