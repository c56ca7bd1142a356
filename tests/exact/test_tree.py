"""A node's bound is below all its completions, and expanding it loses none that beats the bar."""

import math

import numpy as np
import pytest
from helpers.enumerated import (
    CONSTRAINTS,
    Enumeration,
    assert_that_the_tree_finds_the_best_past_any_bar,
    assert_that_the_tree_loses_no_subset,
    enumeration,
    scored_by_itself,
    table,
    table_of,
)

import metasearch as ms
from metasearch.engine.leaders import Bar
from metasearch.exact.nodes import Node


@pytest.mark.parametrize("constraints", CONSTRAINTS)
@pytest.mark.parametrize("columns", ["plain", "categories", "dependent"])
def test_no_subset_of_a_regression_is_lost_under_any_constraint(columns, constraints):
    assert_that_the_tree_loses_no_subset(enumeration(table("gaussian", columns), constraints))


@pytest.mark.parametrize("constraints", CONSTRAINTS)
def test_no_subset_of_a_likelihood_is_lost_under_any_constraint(constraints):
    every = enumeration(table("binomial", "dependent"), constraints)
    assert_that_the_tree_loses_no_subset(every, 2)


@pytest.mark.parametrize("constraints", CONSTRAINTS)
def test_the_best_subset_is_found_past_a_poor_bar_under_any_constraint(constraints):
    assert_that_the_tree_finds_the_best_past_any_bar(enumeration(table("gaussian"), constraints))


@pytest.mark.parametrize("constraints", ["none", "apart"])
def test_no_subset_of_a_projection_is_lost(constraints):
    every = enumeration(table("projection", "categories"), constraints)
    assert_that_the_tree_loses_no_subset(every)


def test_a_bound_allows_for_a_charge_that_falls_as_the_last_columns_come_in():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12, 8))
    y = X.sum(axis=1) + rng.normal(size=12) / 10
    every = Enumeration(table_of("gaussian", X, y, criterion="ebic"), apart=[["x0", "x1"]])
    assert_that_the_tree_loses_no_subset(every)
    every = Enumeration(table_of("gaussian", X, y, criterion="ebic"))
    assert every.sizes[0] == 8
    assert_that_the_tree_loses_no_subset(every)


@pytest.mark.parametrize("least", [1, 2, 3, 4, 5, 6])
def test_copies_that_add_nothing_still_make_up_the_least_size(least):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))[:, [0, 1, 0, 0, 2, 0, 1]]
    copies = table_of("gaussian", X, X[:, 0] + rng.normal(size=40))
    assert_that_the_tree_loses_no_subset(Enumeration(copies, min_features=least), 12)


def test_a_copy_is_taken_for_the_sake_of_a_feature_that_requires_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4))[:, [0, 0, 1, 2, 0, 3]]
    copies = table_of("gaussian", X, X[:, 0] + X[:, 2] + rng.normal(size=40))
    every = Enumeration(copies, keep=["x0"], requires={"x2": ["x1"], "x3": ["x4"], "x4": ["x1"]})
    assert next(iter(every.loss_of)) == ("x0", "x1", "x2")
    assert_that_the_tree_loses_no_subset(every, 12)


@pytest.mark.parametrize("loss", [-100, 100])
def test_a_node_that_ties_with_the_bar_stays_open_if_it_could_give_a_smaller_subset(loss):
    tree, taken, free = enumeration(table("gaussian")).tree(), 0b11, 0b11100
    for bound in loss - 1e-8, loss, loss + 1e-8:
        assert tree.may_improve(Node(bound, taken, free), Bar(loss, 3))
    for size in 0, 1, 2, 3:
        assert tree.may_improve(Node(loss - 1e-6, taken, free), Bar(loss, size))
        assert not tree.may_improve(Node(loss + 1e-6, taken, free), Bar(loss, size))
    assert tree.may_improve(Node(1e300, taken, free), Bar(math.inf, 0))


@pytest.mark.parametrize("penalty", [0, 5])
def test_the_empty_subset_is_not_lost_where_no_feature_is_of_use(penalty):
    X, y = np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (5, 1)), np.arange(20) // 4
    every = Enumeration(table_of("gaussian", X, y), min_features=0, penalty=penalty)
    assert every.sizes[0] == 0
    assert_that_the_tree_loses_no_subset(every)


@pytest.mark.parametrize("penalty", [0, 20])
@pytest.mark.parametrize("kept", [[], ["x0"]])
def test_no_subset_is_lost_where_splits_take_categories_and_what_they_require(kept, penalty):
    every = Enumeration(
        table("gaussian", "categories"),
        keep=kept,
        drop=["x6", "x7"],
        requires={"x3": ["x1"], "x2": ["x1"], "x5": ["x1", "x2"]},
        apart=[["x3", "x4"], ["x5", "x4"], ["x1", "x4"]],
        penalty=penalty,
    )
    assert_that_the_tree_loses_no_subset(every, 20)


def test_two_strong_rivals_do_not_hide_the_best_pair_that_is_allowed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    rivals = table_of("gaussian", X, X @ [1, 9, 2, 8, 3] + rng.normal(size=60))
    for apart in [[1, 3]], [[1, 3, 4]], [[0, 2], [1, 3]], [[0, 2, 4], [1, 3]]:
        names = [[f"x{at}" for at in group] for group in apart]
        every = Enumeration(rivals, apart=names, max_features=2)
        assert_that_the_tree_finds_the_best_past_any_bar(every)


def test_features_that_cost_nothing_are_within_a_budget_of_nothing():
    costs = {f"x{at}": at % 2 for at in range(8)}
    assert_that_the_tree_loses_no_subset(Enumeration(table("gaussian"), costs=costs, max_cost=0))


@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
@pytest.mark.parametrize("constraints", [{}, {"requires": {"x1": ["x0"]}}])
def test_ranks_too_high_to_have_a_score_do_not_close_the_lower_ones(constraints, criterion):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(24, 7)), rng.normal(size=24)
    objective = ms.OLS(X, y, criterion, freq_weights=np.full(24, 0.25))
    every = Enumeration(scored_by_itself(objective), **constraints)
    assert every.sizes.max() == 4
    assert_that_the_tree_loses_no_subset(every)
