"""invariants doctor"""

from argparse import ArgumentParser, Namespace

from invariants.commands import options
from invariants.onboarding.examination import examine
from invariants.onboarding.terminal import render


def configure(parser: ArgumentParser) -> None:
    options.add_config(parser)
    parser.add_argument("--full", action="store_true", help="print every message that reached the model")


def run(arguments: Namespace) -> int:
    found = examine(options.chosen_config(arguments))
    print(render(found, options.config_option(arguments), arguments.full))
    return 3 if found.problems else 0
