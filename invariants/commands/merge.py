"""invariants merge"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from invariants.commands import options
from invariants.commands.check import publish
from invariants.engine.shards import SHARD_FILE, merge
from invariants.engine.verdicts import conclude
from invariants.report.folder import OutFolder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="DIR", help="the --out folder of each shard")
    options.add_out(parser)


def run(arguments: Namespace) -> int:
    out = OutFolder(arguments.out, keep=lambda name: name == SHARD_FILE)
    return publish(conclude(merge(arguments.shards)), out)
