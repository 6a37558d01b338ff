"""invariants falsify"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from invariants.commands import options
from invariants.config import load_config, reference_config
from invariants.falsify.run import falsify
from invariants.falsify.terminal import render
from invariants.report.files import write_falsify
from invariants.report.folder import OutFolder
from invariants.report.progress import ProgressLine


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a config with a [falsify] table; default: ours")
    parser.add_argument(
        "--only", action="append", default=[], metavar="NAME", help="a variant, clause or invariant; deep; honest"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="generate other histories")
    options.add_jobs(parser, default=min(os.cpu_count() or 1, 8))
    options.add_out(parser)


def run(arguments: Namespace) -> int:
    out = OutFolder(arguments.out)
    config = load_config(arguments.config or reference_config())
    with ProgressLine() as progress:
        report = falsify(config, arguments.only, arguments.jobs, arguments.seed, progress.show)
    write_falsify(report, out)
    print(render(report))
    return report.status
