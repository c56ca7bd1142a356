"""The recipe that prunes a shortlist by a regression on lines, curves and products."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor

import metasearch as ms
from metasearch.engine.space import Space
from metasearch.families import default_family
from metasearch.fitting.pruning import rank_by_pruning, shortlist
from metasearch.fitting.terms import fit_terms
from metasearch.models.folds import EncodedTable, Fold

N_ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(N_ROWS, 8)), columns=list("abcdefgh"))


def fold_of(X, y, weights=None):
    table = EncodedTable.of(X, y, default_family(np.asarray(y).dtype != float), weights)
    return Fold(table, np.arange(len(X)), np.arange(0))


def order(X, y, weights=None, **constraints):
    space = Space(list(X), **constraints)
    bits = rank_by_pruning(space, fold_of(X, y, weights), range(space.n_bits))
    return ["+".join(space.features(space.units[bit])) for bit in bits]


def test_the_order_is_that_of_refitting_without_each_feature_in_turn(X, rng):
    X = X @ (np.eye(8) + rng.normal(0, 0.4, (8, 8)))
    X = X.add_prefix("x")
    y = X @ rng.normal(size=8) + X.x0 * X.x1 + X.x2**2 + rng.normal(size=N_ROWS)
    terms = fit_terms(fold_of(X, y), np.arange(8))

    def explained(features):
        used = np.isin(terms.features, list(features)).all(axis=1)
        moments = terms.with_target[used, 0]
        return moments @ np.linalg.solve(terms.gram[used][:, used], moments)

    left, expected = set(range(8)), []
    while left:
        weakest = max(left, key=lambda feature: explained(left - {feature}))
        left.remove(weakest)
        expected.insert(0, f"x{weakest}")
    assert order(X, y) == expected


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_curve_and_a_product_outrank_a_weak_line(X, rng, n_classes):
    y = X.f**2 + 1.5 * X.g * X.h + 0.4 * X.a + rng.normal(0, 0.3, N_ROWS)
    found = order(X, pd.qcut(y, n_classes, labels=False) if n_classes else y)
    assert set(found[:3]) == {"f", "g", "h"} and found[3] == "a"


def test_noise_gets_no_product(X, rng):
    needs = fit_terms(fold_of(X, X.a + rng.normal(size=N_ROWS)), np.arange(8)).features
    assert (needs[:, 0] == needs[:, 1]).all()


def test_a_category_may_turn_a_slope_round(X, rng):
    X = X.assign(kind=rng.choice(["up", "down"], N_ROWS), many=rng.choice(list("stuvwxyz"), N_ROWS))
    y = np.where(X.kind == "up", X.h, -X.h) + (X.many == "z") + rng.normal(0, 0.3, N_ROWS)
    found = order(X, y)
    assert set(found[:2]) == {"kind", "h"} and found[2] == "many"


def test_copies_and_constants_come_after_a_weak_feature(X, rng):
    X = X.assign(b=X.a, c=X.a + rng.normal(0, 0.1, N_ROWS), d=1.0)
    found = order(X, 3 * X.a + 0.6 * X.h + rng.normal(0, 0.3, N_ROWS))
    assert found[:2] == ["a", "h"]


def test_constraints_change_what_a_feature_is_worth(X, rng):
    X = X.assign(b=X.a + rng.normal(0, 0.1, N_ROWS))
    y = 2 * X.a + X.h + rng.normal(0, 0.3, N_ROWS)
    assert order(X, y)[0] == "a"
    assert order(X, y, keep=["b"])[0] == "h"
    assert order(X, y, costs=[50, 50, 1, 1, 1, 1, 1, 1])[0] == "h"
    assert order(X, y, feature_groups=[["c", "a"]], drop=["b"])[:2] == ["a+c", "h"]


def test_a_weight_counts_as_so_many_rows(X, rng):
    y, weights = X.a * X.b + X.c**2 + rng.normal(size=N_ROWS), rng.integers(1, 4, N_ROWS)
    rows = np.repeat(np.arange(N_ROWS), weights)
    weighted = fit_terms(fold_of(X, y, weights), np.arange(8))
    repeated = fit_terms(fold_of(X.iloc[rows], y.iloc[rows]), np.arange(8))
    np.testing.assert_allclose(weighted.gram, repeated.gram, atol=1e-9)
    np.testing.assert_allclose(weighted.with_target, repeated.with_target, atol=1e-9)


def test_the_shortlist_has_the_leaders_of_each_order():
    chosen = shortlist(range(100), range(199, 150, -1))
    assert set(chosen) == {*range(16), *range(184, 200)}


def test_fit_finds_the_product_that_copies_of_a_strong_column_hide_from_gain(X, rng):
    """Each copy gets more gain than the product's factors, and no line leads to those."""
    signal = rng.normal(size=N_ROWS)
    for name in "abcd":
        X[name] = signal + rng.normal(0, 0.05, N_ROWS)
    y = 6 * signal + np.sign(X.g * X.h) + rng.normal(0, 0.3, N_ROWS)
    trees = LGBMRegressor(num_leaves=16, n_jobs=1, verbose=-1, importance_type="gain")
    assert not {6, 7} & set(np.argsort(-trees.fit(X, y).feature_importances_)[:3])
    best = ms.SubsetRegressor(trees, max_features=3, cv=3).fit(X, y).front_[-1]
    assert best.features[1:] == ["g", "h"] and best.recipe == "pruning"
