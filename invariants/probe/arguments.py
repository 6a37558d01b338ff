"""The options that `probe` and `canary` share."""

import argparse
from pathlib import Path

from invariants.commands.options import add_out
from invariants.config import DEFAULT_CONFIG


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="default: %(default)s")
    add_out(parser)
    add("--history", type=Path, metavar="FILE", help="the canary's history; default: NAME.canary.json beside NAME.toml")
