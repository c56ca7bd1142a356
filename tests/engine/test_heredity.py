from itertools import combinations
from random import Random

import numpy as np
import pandas as pd
import pytest
from helpers.exact_oracle import obeys, some_constraints, subsets

import metasearch as ms
from metasearch.engine.space import Space
from metasearch.searchers import SEARCHERS

PAIRS = {f"{a}:{b}": (a, b) for a, b in combinations("abcd", 2)}
NAMES = [*"abcd", *PAIRS]


@pytest.mark.parametrize("seed", range(40))
def test_the_space_holds_just_the_subsets_that_obey(seed):
    pick = Random(seed)
    names = pick.sample(NAMES, len(NAMES))
    constraints = some_constraints(names, pick, 0.35) | {"requires": PAIRS}
    constraints.pop("penalty", None)
    if not (valid := sorted(subsets(names, constraints))):
        with pytest.raises(ms.MetasearchError):
            Space(names, **constraints)
        return
    space = Space(names, **constraints)
    masks = list(space.masks())
    assert sorted(tuple(space.features(space.subset(mask))) for mask in masks) == valid
    assert space.n_subsets == len(valid)
    assert set(filter(space.allows, range(space.full + 1))) == set(masks)
    assert {space.repair(mask, pick) for mask in range(space.full + 1)} == set(masks)
    for mask in masks[:10]:
        larger = {mask | 1 << bit for bit in range(space.n_bits)} - {mask}
        assert set(space.steps(mask, adding=True)) == larger & set(masks)


def test_many_products_are_counted_without_visiting_them():
    pairs = {f"{a}:{b}": (a, b) for a, b in combinations("abcdefghij", 2)}
    space = Space([*"abcdefghij", *pairs], requires=pairs)
    assert space.n_subsets == 35_883_905_263_780  # The labelled graphs on any of 10 vertices.


@pytest.mark.parametrize("name", SEARCHERS)
@pytest.mark.parametrize("limits", [{}, {"min_features": 3, "max_features": 5}], ids=str)
def test_every_searcher_obeys_though_a_product_alone_would_win(name, limits):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 5)), columns=list("abcde"))
    y = X.a * X.b + X.e + rng.normal(size=200) / 2
    X, requires = ms.with_interactions(X)
    objective, constraints = ms.OLS(X, y), {"requires": requires, **limits}
    assert "a" not in ms.exhaustive(objective).features
    result = ms.search(objective, name, budget=300, top=300, front=True, **constraints)
    assert all(obeys(one.features, constraints) for one in [*result.top, *result.front])
    if name not in ("forward", "random", "backward"):
        assert result.features == ["a", "b", "e", "a:b"]


def test_a_kept_feature_cannot_need_a_dropped_one():
    with pytest.raises(ms.MetasearchError, match="b is dropped, but a kept one needs it"):
        Space(NAMES, keep=["a:b"], drop=["b"], requires=PAIRS)
