"""Mutation testing of the reference, with the specifications as the only killer. See docs/mutation.md."""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec import Struct

from invariants.config import reference_config
from invariants.engine.pool import Pool
from invariants.errors import UsageError
from tests.mutation import labels
from tests.mutation.laboratory import copy_package, laboratory
from tests.mutation.mutants import SCOPE, Mutant, mutants_of
from tests.mutation.survey import Footprint, Survey, case_id
from tests.mutation.trial import Result, Task
from tests.mutation.workers import surveying, trying

# The most cases for a labelled survivor. Any other mutant meets every case that reaches it before it survives.
MOST_CASES = {"equivalent": 6, "wording": 12, "threshold": 12, "unpromised": 40, "miss": 100}


class Saved(Struct):
    digests: dict[str, str] = {}  # of the reference's files
    footprints: dict[str, Footprint] = {}
    results: dict[str, Result] = {}

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(self))
        draft.replace(path)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="TEXT", help="only mutants whose `file:function: line` holds this")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--resume", action="store_true", help="trust the last run's results for unchanged files")
    parser.add_argument("--cases", type=int, help="the most cases for a mutant with no label (default: all)")
    parser.add_argument("--state", type=Path, default=Path("reports/latest/mutation.json"))
    options = parser.parse_args()
    if options.jobs < 1 or (options.cases is not None and options.cases < 1):
        parser.error("--jobs and --cases take a number from 1 up")
    try:
        with tempfile.TemporaryDirectory(prefix="mutation-") as folder:
            return run(copy_package(reference_config().parent, Path(folder)), options)
    except UsageError as error:
        print(error, file=sys.stderr)
        return 2


def run(package: Path, options: argparse.Namespace) -> int:
    known = labels.load_labels()
    everything = [mutant for file in SCOPE for mutant in mutants_of(package, file)]
    mutants = [mutant for mutant in everything if any(text in mutant.key for text in options.only or [""])]
    if not mutants:
        raise UsageError(f"no mutant matches {options.only}. Name a part of one of: {', '.join(SCOPE)}.")
    saved = load_state(options.state, package, everything)
    if not options.resume:
        saved.footprints = {}  # the clauses may have changed
    survey = take_survey(package, saved, options.jobs)
    saved.write(options.state)

    def tasks() -> Iterator[Task]:
        for mutant in mutants:
            last = saved.results.get(mutant.key, Result("survived"))
            most = MOST_CASES[known[mutant.key].kind] if mutant.key in known else options.cases
            if not options.resume:
                yield Task(mutant, most, last.killer, [])
            elif last.fate == "survived" and (most is None or len(last.passed) < most):
                yield Task(mutant, most, last.killer, last.passed)

    killers = [(mutant, saved.results[mutant.key].killer) for mutant in everything if mutant.key in saved.results]
    batches = [list(batch) for _, batch in groupby(tasks(), lambda task: task.mutant.place)]
    with Pool(options.jobs, partial(trying, package, survey, killers)) as pool:
        for batch, results in pool.run(batches):
            if results is None:
                raise UsageError(f"a worker died in {batch[0].mutant.place}. Go on with --resume.")
            saved.results |= {task.mutant.key: result for task, result in zip(batch, results, strict=True)}
            saved.write(options.state)
            print(batch[0].mutant.place, dict(Counter(result.fate for result in results)), file=sys.stderr)
    for key in known.keys() - {mutant.key for mutant in everything}:
        print(f"no such mutant any more; drop its label: {key}")
    return report(mutants, saved.results, known)


def load_state(path: Path, package: Path, mutants: list[Mutant]) -> Saved:
    """Of a file that has changed, only the killers are kept, as the first cases to try."""
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=Saved) if path.exists() else Saved()
    except msgspec.DecodeError as error:
        raise UsageError(f"{path}: {error}. Delete it to start afresh.") from None
    files = package.rglob("*.py")
    digests = {str(file.relative_to(package)): sha256(file.read_bytes()).hexdigest() for file in files}
    changed = {file for file in digests if digests[file] != saved.digests.get(file)}
    results = {
        mutant.key: Result("survived", killer=last.killer) if mutant.file in changed else last
        for mutant in mutants
        if (last := saved.results.get(mutant.key))
    }
    footprints = {
        case: found
        for case, found in saved.footprints.items()
        if not any(arc.partition(" ")[0] in changed for arc in found.arcs)
    }
    return Saved(digests, footprints, results)


def take_survey(package: Path, saved: Saved, jobs: int) -> Survey:
    with laboratory(package) as place:
        cases, pins = {case_id(case): case for case in place.bench.cases()}, place.pins
    with Pool(jobs, partial(surveying, package)) as pool:
        for case, found in pool.run(case for name, case in cases.items() if name not in saved.footprints):
            if found is None:
                raise UsageError(f"a worker died in `{case.name}`. Run this again.")
            saved.footprints[case_id(case)] = found
    survey = Survey(cases, saved.footprints, pins)
    if lost := sorted(pin for pin in pins if not survey.witnesses[pin]):
        raise UsageError(f"the unmutated reference does not reach {', '.join(lost)}.")
    return survey


def report(mutants: list[Mutant], results: dict[str, Result], known: dict[str, labels.Label]) -> int:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    topics: Counter[str] = Counter()
    for mutant in mutants:
        fate, label = results[mutant.key].fate, known.get(mutant.key)
        kind = fate if fate != "survived" else label.kind if label else "unclassified"
        rows[mutant.file][kind] += 1
        if kind in ("miss", "unclassified"):
            print(f"{kind}: {mutant.key}\n    was: {mutant.original}")
        elif label and fate != "survived":
            print(f"killed, though labelled {label.kind}: {mutant.key}")
        elif label and kind == "unpromised":
            topics[label.topic] += 1
    total = sum(rows.values(), Counter[str]())
    rate = labels.kill_rate(total, "miss", "unclassified", "unpromised")
    wider = labels.kill_rate(total, "miss", "unclassified", "unpromised", "wording", "threshold")
    print(labels.table({**rows, "all": total}))
    print("unpromised:", ", ".join(f"{topic} {count}" for topic, count in topics.most_common()) or "none")
    print(f"killed: {rate:.1%} without the survivors of wording or a threshold, {wider:.1%} with them")
    if total["unclassified"]:
        print(f"Write a case that kills each unclassified survivor, or label it in {labels.FILE}.")
    return int(bool(total["unclassified"]) or rate < labels.LEAST_RATE)


if __name__ == "__main__":
    sys.exit(main())
