from itertools import product
from random import Random

import pytest

from metasearch import MetasearchError
from metasearch.engine.space import Space

NAMES = list("abcdefgh")


def random_constraints(seed):
    rng = Random(seed)
    names = rng.sample(NAMES, 8)
    least = rng.randint(0, 5)
    return {
        "keep": names[: rng.randint(0, 1)],
        "drop": names[1 : rng.randint(1, 2)],
        "feature_groups": [names[2:5], names[5:7]][: rng.randint(0, 2)],
        "min_features": least,
        "max_features": max(1, least + rng.randint(0, 3)),
    }


def valid_by_definition(keep, drop, feature_groups, min_features, max_features):
    subsets = (
        {name for name, chosen in zip(NAMES, flags, strict=True) if chosen}
        for flags in product([0, 1], repeat=8)
    )
    return {
        frozenset(subset)
        for subset in subsets
        if subset >= set(keep)
        and not subset & set(drop)
        and all(subset >= set(group) or not subset & set(group) for group in feature_groups)
        and min_features <= len(subset) <= max_features
    }


@pytest.mark.parametrize("seed", range(60))
def test_enumerating_counting_and_repairing_agree_with_the_definition(seed):
    constraints = random_constraints(seed)
    expected = valid_by_definition(**constraints)
    if not expected:
        with pytest.raises(MetasearchError, match="No subset"):
            Space(NAMES, **constraints)
        return
    space = Space(NAMES, **constraints)

    def named(mask):
        return frozenset(space.features(space.subset(mask)))

    masks = list(space.masks())
    assert len(masks) == space.n_subsets == len(expected)
    assert set(map(named, masks)) == expected
    rng = Random(seed)
    for mask in range(space.full + 1):
        repaired = space.repair(mask, rng)
        assert named(repaired) in expected
        assert (repaired == mask) == (named(mask) in expected)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"keep": ["a"], "drop": ["a"]}, "both kept and dropped"),
        ({"keep": ["a"], "drop": ["b"], "feature_groups": [["a", "b"]]}, "both kept and dropped"),
        ({"feature_groups": [["a", "b"], ["b", "c"]]}, "b cannot be in two groups"),
        ({"keep": ["A"]}, "Did you mean 'a'"),
        ({"keep": [8]}, "no feature 8"),
        ({"keep": ["a", "b"], "max_features": 1}, "2 are kept"),
        ({"max_features": 1.5}, "whole number"),
    ],
)
def test_impossible_constraints_are_named(constraints, message):
    with pytest.raises(MetasearchError, match=message):
        Space(NAMES, **constraints)
