"""One check, cut into parts that run on different machines and are added up again."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import msgspec

from invariants.config import Config
from invariants.engine.check import Options
from invariants.engine.tally import Tally
from invariants.engine.verdicts import Run
from invariants.errors import UsageError
from invariants.inputs import read_json

FORMAT = 1
SHARD_FILE = "shard.json"


class Shard(msgspec.Struct):
    format: int
    index: int
    total: int
    check: str  # the same for all the shards of one check
    run: Run


def dump_shard(run: Run, config: Config, options: Options) -> bytes:
    same = msgspec.json.encode([config.tables, sorted(options.only), options.seed, run.scope.clauses], order="sorted")
    return msgspec.json.encode(Shard(FORMAT, *options.shard, sha256(same).hexdigest(), run))


def merge(paths: Sequence[Path]) -> Run:
    shards: dict[int, Shard] = {}
    for path in paths:
        shard = read_json(path / SHARD_FILE if path.is_dir() else path, Shard, FORMAT)
        first = next(iter(shards.values()), shard)
        if (shard.check, shard.total) != (first.check, first.total):
            raise UsageError(f"{path}: a shard of another check than {paths[0]}. Give all the same config and options.")
        if shards.setdefault(shard.index, shard) is not shard:
            raise UsageError(f"{path}: shard {shard.index}/{shard.total} is given twice. Give each once.")
    if len(shards) < first.total:
        missing = next(index for index in range(1, first.total + 1) if index not in shards)
        raise UsageError(f"shard {missing}/{first.total} is missing. Run it, and merge again.")
    tally = Tally()
    for shard in shards.values():
        tally.add(shard.run.tally)
    return Run(first.run.scope, tally, [example for shard in shards.values() for example in shard.run.counterexamples])
