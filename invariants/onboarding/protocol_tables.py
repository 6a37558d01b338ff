"""The protocol's operations and shapes as Markdown tables, read from its JSON Schema."""

import json
from typing import Any

from invariants.onboarding.schemas import schema
from invariants.protocol import OPERATIONS, Call


def protocol_tables() -> str:
    definitions = schema("protocol")["$defs"]
    lines = ["| `op` | Fields | `ok` | Meaning |", "|---|---|---|---|"]
    for name, operation in OPERATIONS.items():
        call = definitions[operation.call.__name__]
        own = {key: shape for key, shape in call["properties"].items() if key not in ("op", *Call.__struct_fields__)}
        result = _type(definitions[f"{name.title()}Result"])
        lines.append(f"| `{name}` | {_fields(own, call['required'])} | {result} | {call['description']} |")
    lines += ["", "| Shape | Fields (`?` may be left out) |", "|---|---|"]
    lines += [
        f"| {name} | {_fields(shape['properties'], shape['required'])} |"
        for name, shape in definitions.items()
        if not name.endswith(("Call", "Reply", "Result"))
    ]
    return "\n".join(lines)


def _fields(properties: dict[str, Any], required: list[str]) -> str:
    return "; ".join(f"`{name}`{'?' * (name not in required)}: {_type(shape)}" for name, shape in properties.items())


def _type(shape: dict[str, Any]) -> str:
    if "$ref" in shape:
        return str(shape["$ref"]).rpartition("/")[2]
    if "anyOf" in shape:
        return " or ".join(sorted(map(_type, shape["anyOf"]), key=lambda name: name == "null"))
    if "enum" in shape:
        return " or ".join(map(json.dumps, shape["enum"]))
    if "items" in shape:
        return f"list of {_type(shape['items'])}"
    if "additionalProperties" in shape:
        return f"object, each value a {_type(shape['additionalProperties'])}"
    return str(shape.get("format") or shape.get("type", "anything"))
