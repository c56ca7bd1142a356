"""Estimates of a subset's neighbours, and the front that follows them, against real scores."""

import numpy as np
import pandas as pd
import pytest
from helpers.enumerated import lstsq

import metasearch as ms
from metasearch.engine.bits import to_indices
from metasearch.engine.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore")


def correlated(seed, n_columns=12, n_rows=80):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 3)) @ rng.normal(
        size=(3, n_columns)
    )
    return pd.DataFrame(X).add_prefix("x"), X @ rng.normal(size=n_columns) + 4 * rng.normal(
        size=n_rows
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("constraints", [{}, {"keep": ["x3"], "drop": ["x0"]}], ids=str)
def test_a_swap_of_single_columns_changes_the_residual_as_estimated(seed, constraints):
    X, y = correlated(seed)
    problem = Problem(ms.OLS(X, y), **constraints)
    space, mask = problem.space, 0b100101100

    def residual(mask):
        return lstsq(X.to_numpy()[:, space.flags(mask)], y)[0]

    swaps = problem.neighbour_estimates(mask)[1]
    for row, out in enumerate(to_indices(mask)):
        for into in range(space.n_bits):
            expected = residual(mask ^ 1 << out | 1 << into) - residual(mask)
            assert swaps[row, into] == pytest.approx(np.inf if mask >> into & 1 else expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_flip_of_a_category_or_a_group_is_its_change_of_residual_plus_a_charge_a_column(seed):
    X, y = correlated(seed)
    for name in "x1", "x2":
        X[name] = pd.qcut(X[name], 4, labels=list("abcd"))
    X["x11"] = X["x0"]
    problem = Problem(ms.OLS(X, y), feature_groups=[["x5", "x6"], ["x8", "x9"]])
    mask = problem.space.mask(0b1100011)

    def fit(mask):
        return np.array(
            lstsq(pd.get_dummies(X.loc[:, problem.space.flags(mask)]).to_numpy(float), y)
        )

    charge = fit(mask)[0] * np.log(80) / 80
    expected = [(fit(mask ^ 1 << bit) - fit(mask)) @ [1, charge] for bit in range(10)]
    assert problem.neighbour_estimates(mask)[0] == pytest.approx(expected, abs=1e-9)


def test_the_front_has_the_best_of_nearly_every_size_for_a_few_calls_each():
    missed = 0
    for seed in range(6):
        objective = ms.OLS(*correlated(seed, 24))
        best = ms.exhaustive(objective, by_size=True, max_features=20).by_size
        found = ms.search(objective, budget=1, front=True, max_features=20)
        assert found.front_calls < 40 * 20
        missed += sum(found.by_size[size].score > one.score + 1e-6 for size, one in best.items())
    assert missed <= 3


@pytest.mark.parametrize(
    "constraints",
    [{"min_features": 5, "max_features": 7}, {"min_features": 0}, {"keep": ["x2", "x4"]}],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_the_front_keeps_to_the_constraints(constraints, criterion):
    objective, constraints = ms.OLS(*correlated(0), criterion), {"max_features": 9} | constraints
    found = ms.search(objective, budget=1, front=True, **constraints).by_size
    best = ms.exhaustive(objective, by_size=True, **constraints).by_size
    assert {n: one.features for n, one in found.items()} == {
        n: one.features for n, one in best.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_swaps_alone_reach_the_best_of_a_fixed_size(seed):
    objective, size = ms.OLS(*correlated(seed, 20)), {"min_features": 6, "max_features": 6}
    found = ms.search(objective, "random", budget=1, front=True, **size)
    assert found.features == ms.exhaustive(objective, **size).features
