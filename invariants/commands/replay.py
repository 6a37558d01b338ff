"""invariants replay"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from invariants.commands import options
from invariants.commands.check import publish
from invariants.engine.replay import replay
from invariants.engine.verdicts import conclude
from invariants.report.folder import OutFolder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a saved history")
    options.add_config(parser)
    options.add_out(parser)


def run(arguments: Namespace) -> int:
    # The earlier check's other counterexamples stay, since they are what one replays next.
    out = OutFolder(arguments.out, keep=is_history)
    found = replay(options.chosen_config(arguments), arguments.file, options.config_option(arguments))
    report = conclude(found, "replay")
    for clause in report.clauses:
        for number, finding in enumerate(clause.findings):
            finding.counterexample = f"replayed.{finding.counterexample}"
            clause.counterexample = clause.counterexample if number else finding.counterexample
    return publish(report, out)


def is_history(name: str) -> bool:
    return name.endswith(".json") and name.count(".") > 1
