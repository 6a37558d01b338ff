"""One check, cut into parts that run on different machines and are added up again."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from invariants.engine.provenance import CASES, HARNESS
from invariants.engine.tally import OUT_OF_TIME, Tally
from invariants.engine.verdicts import Run
from invariants.errors import UsageError
from invariants.inputs import read_json

FORMAT = 2
SHARD_FILE = "shard.json"
_MOST_NAMED = 5


class Shard(msgspec.Struct, omit_defaults=True):
    format: int
    index: int
    total: int
    run: Run
    inputs: dict[str, str] = {}  # the same for all the shards of one check
    files: dict[str, str] = {}  # the system's own; a machine may have some elsewhere, as in an installed package
    check: str = ""  # in format 1, one digest of the config and the options


def merge(paths: Sequence[Path]) -> Run:
    shards: dict[int, tuple[Path, Shard]] = {}
    for path in paths:
        shard = _load(path)
        for other_path, other in shards.values():
            if differences := _differences(shard, other):
                raise UsageError(
                    f"{path}: a shard of another check than {other_path}. They differ in {differences}. "
                    "Run every shard again, from the same files and with the same options."
                )
        if shard.index in shards:
            raise UsageError(f"{path}: shard {shard.index}/{shard.total} is given twice. Give each once.")
        shards[shard.index] = path, shard
    if missing := next((index for index in range(1, shard.total + 1) if index not in shards), None):
        raise UsageError(f"shard {missing}/{shard.total} is missing. Run it, and merge again.")
    runs = [shard.run for _, shard in shards.values()]
    merged = Run(runs[0].scope, Tally(), [], any(run.interrupted for run in runs))
    for run in runs:
        merged.tally.add(run.tally)
        merged.counterexamples += run.counterexamples
    return merged


def _differences(one: Shard, other: Shard) -> str:
    if one.format != other.format:
        return HARNESS
    names = ["the number of shards"] * (one.total != other.total)
    names += (name for name in one.inputs | other.inputs if one.inputs.get(name) != other.inputs.get(name))
    names += (name for name, digest in one.files.items() if other.files.get(name, digest) != digest)
    if names[1:] and CASES in names:
        names.remove(CASES)  # they follow from the rest
    return ", ".join(names[:_MOST_NAMED]) + f", and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def _load(path: Path) -> Shard:
    shard = read_json(path / SHARD_FILE if path.is_dir() else path, Shard, FORMAT)
    if shard.format == 1:
        _upgrade(shard)
    return shard


def _upgrade(shard: Shard) -> None:
    """Format 1 excuses by key alone, and does not say which clauses the cases that it left out were written for."""
    scope, tally = shard.run.scope, shard.run.tally
    shard.inputs = {"the config, --only or --seed": shard.check, "the accepted list": repr(scope.accepted)}
    tally.excused = {number for number, (key, _) in enumerate(scope.accepted) if str(key) in tally.violations}
    for key, _ in scope.accepted:
        tally.violations.pop(str(key), None)
    if OUT_OF_TIME in tally.left_out.values():
        tally.add_unrun((clause.id for clause in scope.clauses), "the budget ran out in a shard. Run it without one")
    tally.notes.add(
        "these shards come from an earlier release, which did not record the files that they were made from"
    )
