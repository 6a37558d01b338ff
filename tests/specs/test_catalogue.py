"""`make falsify` runs the catalogue. This keeps it from thinning out."""

from collections import Counter

from invariants.config import load_config, reference_config
from invariants.falsify.catalogue import load_catalogue


def test_every_clause_has_saboteurs_and_every_variant_a_story():
    config = load_config(reference_config())
    variants = load_catalogue(config)
    saboteurs = Counter(variant.clause for variant in variants if not variant.move)
    assert len(config.clauses) == 53
    assert [clause for clause in config.clauses if saboteurs[clause] < 2] == []
    assert saboteurs[None] >= 10
    assert sum(variant.deep for variant in variants) >= 15
    assert [variant.name for variant in variants if len(variant.story.splitlines()) != 1] == []
