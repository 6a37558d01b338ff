"""The options that `probe` and `canary` share."""

import argparse
from pathlib import Path


def add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", type=Path, default=Path("invariants.toml"), metavar="FILE", help="default: %(default)s")
    add("--out", type=Path, default=Path("reports/latest"), metavar="DIR", help="default: %(default)s")
    add("--history", type=Path, metavar="FILE", help="the canary's history; default: NAME.canary.json beside NAME.toml")
