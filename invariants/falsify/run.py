"""Tries every variant, and says whether the specification is as sharp as it claims."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec import Struct

from invariants.config import Config
from invariants.engine.pool import Pool
from invariants.errors import UsageError
from invariants.falsify.catalogue import Variant, load_catalogue
from invariants.falsify.trial import HonestResult, SaboteurResult, try_variant
from invariants.gate.selection import PROPERTIES
from invariants.inputs import suggest

FORMAT = 1


class FalsifyReport(Struct):
    format: int
    status: int
    clauses: list[str]  # the matrix's columns, in the order of their rank
    saboteurs: list[SaboteurResult]
    honest: list[HonestResult]


def falsify(
    config: Config,
    only: Sequence[str] = (),
    jobs: int = 1,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> FalsifyReport:
    variants = _selected(load_catalogue(config), only, config)
    results: dict[str, SaboteurResult | HonestResult] = {}
    # Shrinking costs twice as much as catching, so a whole run shrinks only the first saboteur of each clause.
    plain_first = sorted(variants, key=lambda variant: variant.deep)
    shrunk = variants if only else list({variant.clause: variant for variant in reversed(plain_first)}.values())
    with Pool(jobs, partial(_worker, config, seed, shrunk)) as pool:
        # Honest variants take longest, so they go first.
        for variant, result in pool.run(sorted(variants, key=lambda variant: bool(variant.clause))):
            results[variant.name] = result or _lost(variant)
            if progress:
                progress(f"{len(results)} of {len(variants)} variants")
    rank = [*config.clauses, *(id for id in PROPERTIES if any(variant.clause == id for variant in variants))]
    ordered = [results[variant.name] for variant in variants]
    saboteurs = sorted(
        (one for one in ordered if isinstance(one, SaboteurResult)), key=lambda one: rank.index(one.clause)
    )
    honest = [one for one in ordered if isinstance(one, HonestResult)]
    sharp = all(one.caught for one in saboteurs) and not any(one.accused for one in honest)
    return FalsifyReport(FORMAT, 0 if sharp else 1, rank, saboteurs, honest)


@contextmanager
def _worker(
    config: Config, seed: int, shrunk: list[Variant]
) -> Iterator[Callable[[Variant], SaboteurResult | HonestResult]]:
    yield lambda variant: try_variant(config, variant, seed, variant in shrunk)


def _selected(variants: list[Variant], only: Sequence[str], config: Config) -> list[Variant]:
    """A name is a variant's, or that of a clause or invariant, or `deep` or `honest`."""

    def names(variant: Variant) -> set[str]:
        clauses = [variant.clause] if variant.clause else [*variant.touches, "honest"]
        return {variant.name, *clauses, *(clause.partition(".")[0] for clause in clauses), *["deep"] * variant.deep}

    known = set().union(*map(names, variants))
    for name in only:
        if name not in known:
            raise UsageError(f"--only {name}: no variant in the catalogue goes by that name. {suggest(name, known)}")
    if not variants:
        raise UsageError(f"{config.path}: falsify.catalogue lists no variant. Add one.")
    return [variant for variant in variants if not only or names(variant).intersection(only)]


def _lost(variant: Variant) -> SaboteurResult | HonestResult:
    message = "the worker that ran it died"
    if variant.clause:
        return SaboteurResult(variant.name, variant.clause, False, variant.story, variant.deep, message=message)
    return HonestResult(variant.name, True, variant.story, message=message)
