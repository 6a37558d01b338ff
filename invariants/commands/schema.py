"""invariants schema"""

import json
from argparse import ArgumentParser, Namespace

from invariants.errors import UsageError
from invariants.onboarding.protocol_tables import protocol_tables
from invariants.onboarding.schemas import NAMES, schema


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", choices=NAMES, help="the protocol, or a kind of file")
    parser.add_argument("--markdown", action="store_true", help="print the protocol as tables")


def run(arguments: Namespace) -> int:
    if arguments.markdown and arguments.name != "protocol":
        raise UsageError("--markdown: only `protocol` has tables. Leave the option out.")
    print(protocol_tables() if arguments.markdown else json.dumps(schema(arguments.name), indent=2))
    return 0
