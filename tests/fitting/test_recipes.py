"""Each way of proposing subsets reaches the user, on a table where the other ways fail."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import metasearch as ms


class Suggestion(ms.Searcher):
    """Proposes the first columns, and nothing else."""

    count: int = 1

    def propose(self, run):
        yield [2**self.count - 1]


class Indifferent(LinearRegression):
    """Its importances tell an elimination nothing."""

    @property
    def feature_importances_(self):
        return np.ones(self.n_features_in_)


def normal(rng, n_rows, n_columns):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def best_by_enumeration(X, y, size):
    subsets = map(list, combinations(X, size))
    return max(subsets, key=lambda names: LinearRegression().fit(X[names], y).score(X[names], y))


@pytest.fixture(scope="module")
def sums():
    """The target adds four parts. There are also a rough total and two close subtotals.

    A ranking starts from the parts, and forward selection never lets go of the total.
    """
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    y = X.sum(axis=1) + rng.normal(0, 0.2, 400)
    X["total"] = X.sum(axis=1) + rng.normal(0, 1.2, 400)
    X["ab"] = X.a + X.b + rng.normal(0, 0.3, 400)
    X["cd"] = X.c + X.d + rng.normal(0, 0.3, 400)
    return X, y, {point.size: point for point in ms.SubsetRegressor(cv=3).fit(X, y).front_}


def test_forward_selection_offers_the_one_column_that_stands_in_for_many(sums):
    X, y, by_size = sums
    assert by_size[1].features == best_by_enumeration(X, y, 1) == ["total"]
    assert by_size[1].recipe == "forward"


def test_the_search_offers_the_best_pair_though_it_lacks_the_best_column(sums):
    X, y, by_size = sums
    assert by_size[2].features == best_by_enumeration(X, y, 2) == ["ab", "cd"]
    assert by_size[2].recipe == "search"


def test_the_ranking_is_credited_where_no_search_improves_on_it(sums):
    _, _, by_size = sums
    assert (by_size[4].features, by_size[4].recipe) == (list("abcd"), "ranking")


def test_a_subset_that_only_the_users_searcher_finds_becomes_the_model():
    """The first four columns add up to the signal, but any three of them are mostly noise."""
    rng = np.random.default_rng(0)
    X = normal(rng, 400, 40)
    signal = X.iloc[:, 4:16].sum(axis=1).to_numpy()
    cancelling = rng.normal(0, 10, (400, 4))
    cancelling -= cancelling.mean(axis=1, keepdims=True)
    X.iloc[:, :4] = signal[:, None] / 4 + cancelling + rng.normal(0, 0.4, (400, 4))
    y = signal + rng.normal(0, 0.3, 400)
    model = ms.SubsetRegressor(config=Suggestion(count=4), max_features=4, cv=2).fit(X, y)
    assert model.model_.features == ["x0", "x1", "x2", "x3"]


def test_a_poor_searcher_still_gets_the_large_subset_that_forward_selection_reaches():
    """Another model has no recipe "forward", so the search must go on from that run."""
    rng = np.random.default_rng(0)
    X = normal(rng, 800, 250)
    needed = list(X.columns[-60:])
    y = X[needed] @ np.geomspace(1, 30, 60) + rng.normal(size=800)
    model = ms.SubsetRegressor(Indifferent(), config=Suggestion(), max_features=60, cv=2)
    assert model.fit(X, y).model_.features == needed
