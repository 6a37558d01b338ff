"""JSON Schemas, generated from the structs that the harness itself reads and writes."""

import pkgutil
from typing import Any

import msgspec

from invariants.protocol import OPERATIONS, REPLY_KINDS, VERSION, Reply

DIALECT = "https://json-schema.org/draft/2020-12/schema"

# By name, so that printing one schema does not import every command.
FILES = {
    "history": "invariants.history:HistoryFile",
    "accepted": "invariants.engine.accepted:AcceptedFile",
    "report": "invariants.engine.verdicts:Report",
    "falsify": "invariants.falsify.run:FalsifyReport",
    "gate": "invariants.gate.result:GateReport",
    "probe": "invariants.probe.results:ProbeResult",
}
NAMES = ("protocol", *FILES)


def schema(name: str) -> dict[str, Any]:
    body = _protocol() if name == "protocol" else msgspec.json.schema(pkgutil.resolve_name(FILES[name]))
    return {"$schema": DIALECT, **body}


def _protocol() -> dict[str, Any]:
    calls = [operation.call for operation in OPERATIONS.values()]
    results = [operation.result for operation in OPERATIONS.values()]
    (reply, *shapes), definitions = msgspec.json.schema_components([Reply, *calls, *results])
    for call in calls:
        definition = definitions[call.__name__]
        definition["required"] = list(definition["properties"])
    definitions["Call"] = {"description": "One line to the system.", "oneOf": shapes[: len(calls)]}
    definitions["Reply"]["oneOf"] = [{"required": [kind]} for kind in REPLY_KINDS]
    for name, result in zip(OPERATIONS, shapes[len(calls) :], strict=True):
        definitions[f"{name.title()}Result"] = {"description": f"What `ok` holds in the reply to `{name}`.", **result}
    return {
        "title": f"The process protocol of companion-invariants, version {VERSION}",
        "oneOf": [{"$ref": "#/$defs/Call"}, reply],
        "$defs": definitions,
    }
