"""The options that several commands share."""

import shlex
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from invariants.config import DEFAULT_CONFIG, Config, load_config, reference_config

DEFAULT_OUT = Path("reports/latest")
MAX_JOBS = 256


def add_config(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE", help="default: %(default)s")
    which.add_argument("--reference", action="store_true", help="use the reference companion")


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="default: %(default)s")


def add_only(parser: ArgumentParser) -> None:
    parser.add_argument("--only", action="append", default=[], metavar="NAME", help="an invariant or a clause id")


def add_jobs(parser: ArgumentParser, default: int = 1) -> None:
    parser.add_argument("--jobs", type=_jobs, default=default, metavar="N", help="how many cases run at once")


def add_search(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="generate other histories")
    parser.add_argument(
        "--budget", type=_seconds, metavar="SECONDS", help="run for this long: fewer cases, or a longer search"
    )


def chosen_config(arguments: Namespace) -> Config:
    return load_config(reference_config() if arguments.reference else arguments.config)


def config_option(arguments: Namespace) -> str:
    """How to name the same config in the next command."""
    if arguments.reference:
        return "--reference"
    return "" if arguments.config == DEFAULT_CONFIG else f"--config {shlex.quote(str(arguments.config))}"


def _jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_JOBS:
        raise ArgumentTypeError(f"give a whole number from 1 to {MAX_JOBS}")
    return int(text)


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) <= 0:
        raise ArgumentTypeError("give a number of seconds above 0")
    return float(text)
