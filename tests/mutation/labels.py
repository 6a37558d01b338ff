"""The committed kinds of the survivors, and the counts that follow from them."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from invariants.inputs import convert

FILE = Path(__file__).with_name("survivors.toml")

Kind = Literal["equivalent", "wording", "threshold", "unpromised", "miss"]
LEAST_RATE = 0.95


class Label(Struct, forbid_unknown_fields=True):
    kind: Kind
    why: str
    lines: list[str]
    topic: str = ""


def load_labels() -> dict[str, Label]:
    """By the mutant's key."""
    places = convert(tomllib.loads(FILE.read_text()), dict[str, list[Label]], FILE, "")
    return {f"{place}: {line}": label for place, labels in places.items() for label in labels for line in label.lines}


def kill_rate(counts: Counter[str], *against: str) -> float:
    killed = counts["violated"] + counts["inconclusive"]
    return killed / max(killed + sum(counts[kind] for kind in against), 1)


def table(rows: dict[str, Counter[str]]) -> str:
    columns = ("violated", "inconclusive", *get_args(Kind), "unclassified")
    lines = [("File", "generated", *columns), ("---",) * (len(columns) + 2)]
    lines += [(name, str(row.total()), *(str(row[column]) for column in columns)) for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
