"""`invariants probe`"""

import argparse
import sys
from pathlib import Path

from invariants.errors import UsageError
from invariants.probe.arguments import add_shared_options
from invariants.probe.baseline import read_baseline, save_baseline
from invariants.probe.config import load
from invariants.probe.fleet import run_probe
from invariants.probe.history import history_path, read_history
from invariants.probe.output import describe, row
from invariants.probe.results import Baseline
from invariants.probe.storage import require_room
from invariants.report.files import write_probe
from invariants.report.folder import OutFolder


def configure(parser: argparse.ArgumentParser) -> None:
    add_shared_options(parser)
    parser.add_argument("--baseline", type=Path, metavar="FILE", help="fail only on what is worse than in this file")
    parser.add_argument("--save-baseline", type=Path, metavar="FILE", help="store today's answers")
    parser.add_argument("--overwrite", action="store_true", help="let --save-baseline replace a baseline")


def run(arguments: argparse.Namespace) -> int:
    if arguments.save_baseline:
        require_room(arguments.save_baseline, Baseline, arguments.overwrite)
    folder = OutFolder(arguments.out, keep=lambda name: arguments.out / name == arguments.baseline)
    probe = load(arguments.config)
    baseline = read_baseline(arguments.baseline) if arguments.baseline else None
    try:
        history = read_history(arguments.history or history_path(arguments.config)).recent
    except UsageError as error:
        history = None
        print(row("note", f"the canary's history is left out: {error}"), file=sys.stderr)
    result = run_probe(probe, baseline, history)
    for note in result.notes:
        print(row("note", note), file=sys.stderr)
    write_probe(result, folder)
    print(describe(result))
    if arguments.save_baseline:
        save_baseline(arguments.save_baseline, result, arguments.overwrite)
        print(row("saved", str(arguments.save_baseline)))
    return result.status
