"""invariants init"""

import tomllib
from argparse import ArgumentParser, Namespace
from pathlib import Path

from invariants.commands import options
from invariants.config import DEFAULT_CONFIG, config_from
from invariants.errors import UsageError
from invariants.onboarding import starter
from invariants.redaction import hide
from invariants.report.terminal import wrapped


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("turn", nargs="*", metavar="WORD", help="after `--`, the command that runs one turn")
    parser.add_argument("--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="default: %(default)s")
    parser.add_argument("--adapter", action="store_true", help=f"also write {starter.ADAPTER}, and attach that")
    parser.add_argument("--ci", action="store_true", help=f"also write {starter.WORKFLOW}")
    parser.add_argument(
        "--source", metavar="URL", help="where CI installs the harness from; default: where this copy came from"
    )
    parser.set_defaults(reference=False)


def run(arguments: Namespace) -> int:
    config: Path = arguments.config
    if arguments.adapter and arguments.turn:
        raise UsageError("give either --adapter or a command, since a system is attached in one way.")
    if arguments.source and not arguments.ci:
        raise UsageError("--source is for the workflow. Add --ci.")
    if arguments.source and hide(arguments.source) != arguments.source:
        raise UsageError("--source holds a secret, which the workflow would publish. Write ${{ secrets.NAME }} for it.")
    files = {config: starter.config_text(arguments.adapter, starter.anchored(arguments.turn, config.parent))}
    if arguments.turn:
        # A mistyped command is refused before anything is written, the config's folder included.
        trial = starter.config_text(False, starter.anchored(arguments.turn, Path()))
        config_from(tomllib.loads(trial), Path(config.name))
    if arguments.adapter:
        files[config.parent / starter.ADAPTER] = starter.adapter_text()
    source = (arguments.source or starter.installed_from()) if arguments.ci else ""
    if source:
        files[starter.WORKFLOW] = starter.workflow_text(config, source)
    written = [path for path, text in files.items() if starter.write_new(path, text)]
    if not written:
        raise UsageError(f"{', '.join(map(str, files))}: already there, and left alone. Move it away to start afresh.")
    for path in files:
        print(wrapped(str(path), "wrote  ") if path in written else wrapped(f"{path}, which was there", "kept   "))
    print()
    for step in _next_steps(arguments, written, source):
        print(wrapped(step, "next   "))
    return 0


def _next_steps(arguments: Namespace, written: list[Path], source: str) -> list[str]:
    config, steps = arguments.config, []
    if config in written:
        todo = "" if arguments.adapter or arguments.turn else "set system.command, and "
        steps.append(f"In {config}, {todo}list your identity documents.")
        if any(hide(word) != word for word in arguments.turn):
            steps.append(f"The command in {config} holds a secret. Before you commit it, move that to `pass_env`.")
    elif arguments.adapter:
        steps.append(f"In {config}, attach the adapter:\n{starter.ADAPTER_LINE}")
    if arguments.adapter:
        steps.append(f"In {starter.ADAPTER}, call your own system.")
    if starter.WORKFLOW in written:
        local = ", and set INVARIANTS_SOURCE to a git URL that CI can reach" if "file://" in source else ""
        steps.append(f"In the workflow, install your own system{local}.")
    return [*steps, f"invariants doctor {options.config_option(arguments)}"]
