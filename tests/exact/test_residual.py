"""Bounds on least squares, against numpy's."""

import numpy as np
import pytest
from helpers.enumerated import (
    Enumeration,
    assert_that_the_tree_finds_the_best_past_any_bar,
    assert_that_the_tree_loses_no_subset,
    enumeration,
    least_squares_criterion,
    lstsq,
    root_bound,
    scored_by_itself,
    table,
    table_of,
)

import metasearch as ms
from metasearch.engine.capabilities import regression_of
from metasearch.exact.residual import Residual

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
#: Single columns have a kernel of their own, which a requirement rules out.
KERNELS = {"single columns": {}, "units": {"requires": {"x7": ["x6"]}}}


def residual_of(X, y, criterion="bic"):
    return Residual(regression_of(ms.OLS(X, y, criterion)))


@pytest.mark.parametrize("rows", [5, 9, 10, 11, 12, 60])
@pytest.mark.parametrize("wide", [False, True])
def test_the_least_residual_is_that_of_all_columns_whatever_the_shape(rows, wide):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 10)), rng.normal(size=rows)
    assert residual_of(X, y).least(2**10 - 1, wide) == pytest.approx(lstsq(X, y)[0], abs=1e-12)


def test_the_least_residual_of_some_columns_is_their_own():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 5)), rng.normal(size=30)
    assert residual_of(X, y).least(0b10110) == pytest.approx(lstsq(X[:, [1, 2, 4]], y)[0])


def test_a_pair_that_no_search_finds_in_a_wide_table_is_not_proven_away():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 300)), rng.normal(size=60)
    X[:, 0] = y + rng.normal(size=60)
    X[:, 200] = X[:, 100] + (y + rng.normal(size=60) / 100) / 100
    hidden = least_squares_criterion(X[:, [100, 200]], y)
    found = ms.exhaustive(ms.OLS(X, y), effort=1e-4)
    assert found.bound <= hidden < found.score and not found.proven


@pytest.mark.parametrize("rows", [60, 320])
def test_a_table_too_wide_for_a_tree_is_bounded_below_its_best_pair(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 300))
    y = X[:, 100] + X[:, 200] + rng.normal(size=rows) / 100
    assert root_bound(ms.OLS(X, y)) <= least_squares_criterion(X[:, [100, 200]], y)


@pytest.mark.parametrize("criterion", ["bic", "aic", "ebic", "adj-r2"])
@pytest.mark.parametrize("columns", ["plain", "categories"])
def test_no_subset_is_lost_under_any_criterion(columns, criterion):
    every = enumeration(table("gaussian", columns, criterion))
    assert_that_the_tree_loses_no_subset(every)
    assert_that_the_tree_finds_the_best_past_any_bar(every)


@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_a_residual_is_matched_by_its_own_loss_up_to_that_of_no_column(criterion):
    rng = np.random.default_rng(0)
    residual = residual_of(rng.normal(size=(30, 3)), rng.normal(size=30), criterion)
    for share in 1e-3, 0.5, 1.0:
        losses = np.array([residual.loss(share, charge) for charge in residual.by_rank])
        assert residual.misfit_at(losses, residual.by_rank) == pytest.approx(share)
    assert (residual.misfit_at(np.full(4, np.inf), residual.by_rank) > 1).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("gap", [1e-2, 1e-3, 1e-4, 3e-5, 1e-5])
def test_rounding_loses_no_subset_of_nearly_equal_columns(gap, kernel):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    y = X @ rng.uniform(0.1, 0.5, 8) + rng.normal(size=200)
    X[:, 1], X[:, 3] = X[:, 0] + gap * X[:, 1], X[:, 2] + gap * X[:, 3]
    every = Enumeration(table_of("gaussian", X, y), **KERNELS[kernel])
    assert_that_the_tree_loses_no_subset(every, 12)
    assert_that_the_tree_finds_the_best_past_any_bar(every)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-5])
def test_rounding_loses_no_subset_of_a_nearly_exact_fit(noise, kernel):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 8))
    y = X[:, :3].sum(axis=1) + noise * (X[:, 3:].sum(axis=1) / 4 + rng.normal(size=50))
    every = Enumeration(table_of("gaussian", X, y), **KERNELS[kernel])
    assert_that_the_tree_loses_no_subset(every, 12)
    assert_that_the_tree_finds_the_best_past_any_bar(every)


@pytest.mark.parametrize("most", [2, 3, 4, 8])
@pytest.mark.parametrize("max_cost", [3, 6, 10])
def test_a_cheap_subset_is_not_outdone_by_one_that_costs_too_much(max_cost, most):
    rng = np.random.default_rng(0)
    X, costs = rng.normal(size=(60, 8)), np.array([1, 4, 1, 3, 1, 5, 1, 2])
    dear = table_of("gaussian", X, X @ costs + rng.normal(size=60))
    costs = {f"x{at}": cost for at, cost in enumerate(costs)}
    every = Enumeration(dear, costs=costs, max_cost=max_cost, max_features=most)
    assert_that_the_tree_finds_the_best_past_any_bar(every)


def test_two_dear_features_that_each_fit_the_budget_do_not_hide_a_pair_that_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    dear = table_of("gaussian", X, X @ [9, 8, 1, 2, 3] + rng.normal(size=60))
    costs = {"x0": 5, "x1": 5, "x2": 1, "x3": 1, "x4": 1}
    every = Enumeration(dear, costs=costs, max_cost=7, max_features=2)
    assert_that_the_tree_finds_the_best_past_any_bar(every)


@pytest.mark.parametrize("n_groups", [1, 4])
def test_a_group_of_copies_is_one_column_but_two_features(n_groups):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4))
    y = X @ [4, 3, 2, 1] + rng.normal(size=60)
    copies = table_of("gaussian", np.c_[X, X[:, :n_groups]], y)
    groups = [[f"x{at}", f"x{at + 4}"] for at in range(n_groups)]
    for least, most in (1, 2), (1, 4), (4, 4):
        every = Enumeration(copies, feature_groups=groups, min_features=least, max_features=most)
        assert_that_the_tree_loses_no_subset(every)
        assert_that_the_tree_finds_the_best_past_any_bar(every)


def test_features_that_all_require_another_are_not_taken_for_free_ones():
    requires = {f"x{at}": [f"x{at ^ 1}"] for at in range(8)}
    for most in 2, 4:
        every = Enumeration(table("gaussian"), requires=requires, max_features=most)
        assert_that_the_tree_finds_the_best_past_any_bar(every)


def test_a_wide_table_may_fit_exactly_though_its_first_columns_are_all_alike():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(8, 20)), rng.normal(size=8)
    X[:, :10] = X[:, :1]
    assert residual_of(X, y).least(2**20 - 1, True) <= lstsq(X, y)[0] + 1e-20


@pytest.mark.parametrize("kernel", KERNELS)
def test_rounding_loses_no_subset_of_orthogonal_columns_that_fit_almost_exactly(kernel):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 8))
    X = np.linalg.qr(X - X.mean(axis=0))[0]
    y = X @ rng.uniform(1, 2, 8) * 1e-4 + X[:, :5].sum(axis=1) + 1e-5 * rng.normal(size=50)
    every = Enumeration(table_of("gaussian", X, y), **KERNELS[kernel])
    assert_that_the_tree_loses_no_subset(every, 0)


@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_the_smallest_exact_fit_is_not_lost(criterion):
    X = np.random.default_rng(0).normal(size=(30, 6))
    X[:, 5] = X[:, 0] + X[:, 1]
    every = Enumeration(scored_by_itself(ms.OLS(X, X[:, :3].sum(axis=1), criterion)))
    proof, leaders = every.proof_from([-1])
    proof.advance(np.inf, 1, lambda: True)
    assert proof.bound() is None and leaders.ranked() == [0b100100]
