"""`invariants canary`"""

import argparse
import sys

from invariants.probe.arguments import add_shared_options
from invariants.probe.canary import fly
from invariants.probe.history import history_path
from invariants.probe.output import describe, row
from invariants.redaction.sources import ALERTS_VARIABLE


def configure(parser: argparse.ArgumentParser) -> None:
    add_shared_options(parser)


def run(arguments: argparse.Namespace) -> int:
    flight = fly(arguments.config, arguments.history or history_path(arguments.config), arguments.out)
    if flight.result:
        print(describe(flight.result))
    if flight.run.check is not None:
        verdict = "; ".join(flight.run.check) or "nothing violated or inconclusive"
        print(row("red" if flight.run.check else "green", f"the mocked check: {verdict}"))
    if not flight.destinations:
        print(row("note", f"nobody is alerted: set probe.canary.alerts or {ALERTS_VARIABLE}"), file=sys.stderr)
    for problem in filter(None, [flight.run.trouble, *flight.failures]):
        print(row("error", problem), file=sys.stderr)
    if flight.run.trouble:
        return 2
    return 1 if flight.run.red else 3 if flight.failures else 0
