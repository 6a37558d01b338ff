"""The `invariants` command. Each subcommand is a module in `invariants.commands`, imported only when it is run."""

import argparse
import importlib
import io
import os
import signal
import sys
import traceback
from collections.abc import Sequence

from invariants import redaction
from invariants.engine.stopping import Stop
from invariants.errors import UsageError
from invariants.redaction.sources import in_command

COMMANDS = {
    "check": "check a system against the invariants that its config claims",
    "replay": "run one saved history and judge it",
    "explain": "say what a clause promises and how it is tested",
    "init": "write a commented config, and if wanted an adapter and a CI workflow",
    "doctor": "run one healthy turn and each job, and show what reached the model",
    "accept": "record today's violations, each with a reason",
    "merge": "add up the shards of one check",
    "falsify": "prove that each clause catches its saboteurs and accuses no honest variant",
    "gate": "accept or reject a migration",
    "probe": "ask each live instance who it is",
    "canary": "probe, keep a history, and alert on a change",
    "document": "generate the specification's pages",
    "schema": "print the JSON Schema of the protocol, a history or a report",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.getfilesystemencoding() != "utf-8":
        # Paths and arguments go into JSON and on to the system, so they have to be read as UTF-8.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with redaction.guarded():
        redaction.learn(in_command(words))
        return _run(words, owns_process=argv is None)


def _run(words: list[str], owns_process: bool) -> int:
    stop = Stop()
    restore = stop.install()
    try:
        return _command(words)
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Exception, KeyboardInterrupt) as error:
        # An interrupt that lands inside a library can come out of it as another error.
        if stop.came or isinstance(error, KeyboardInterrupt):
            stop.final = True
            print("interrupted", file=sys.stderr)
            return 130
        # Python's own status for this would read as "violated".
        sys.stderr.write(traceback.format_exc())
        print("error: the harness itself failed, so nothing was decided", file=sys.stderr)
        return 3
    finally:
        # A process that is ending on one signal must not be given a traceback by the next.
        if not (stop.final and owns_process):
            restore()


def _command(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="invariants",
        description="Executable specifications for long-lived companions and agents.",
        epilog="Exit status: 0 green, 1 violated, 2 wrong usage or config, 3 inconclusive.",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            command = importlib.import_module(f"invariants.commands.{name}")
            command.configure(subparser)
    arguments = parser.parse_args(words)
    return int(command.run(arguments))
