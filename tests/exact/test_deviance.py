"""Bounds on likelihoods, against statsmodels and against limits that are known in closed form."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.enumerated import (
    Enumeration,
    assert_that_the_tree_loses_no_subset,
    enumeration,
    root_bound,
    scored_by_itself,
    table,
    table_of,
)
from helpers.exact_oracle import outcome, statsmodels_criterion

import metasearch as ms
from metasearch.engine.capabilities import regression_of
from metasearch.engine.leaders import Bar
from metasearch.exact.deviance import Deviance
from metasearch.kernels.glm import likelihood
from metasearch.objectives.criteria import diagnostics

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FAMILIES = ["binomial", "poisson", "multinomial", "cox"]


def least_loss(objective, subset, rank):
    deviance = Deviance(regression_of(objective))
    return deviance.loss(deviance.least(subset), deviance.by_rank[rank])


@cache
def repeated_rows(family):
    """Four features of two or three values, with weights."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, [2, 2, 3, 2], size=(90, 4)).astype(float)
    y, event = outcome(family, X @ [0.8, -0.6, 0.3, 0], rng)
    return table_of(family, X, y, event, weights=rng.integers(1, 4, 90))


@cache
def tall():
    """The first feature leaves no doubt about half of the rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    return table_of("binomial", X, 1 * (X @ [12, 0.5, 0.3, 0] + rng.logistic(size=1500) > 0))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_least_loss_of_a_subset_is_just_below_its_score(family):
    own = repeated_rows(family)
    score = own.score(("x0", "x2"))
    assert score - 0.01 < least_loss(own.objective, 0b101, 2) < score - 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_no_subset_is_lost_when_equal_rows_are_merged(family):
    assert_that_the_tree_loses_no_subset(enumeration(repeated_rows(family)), 15)


@pytest.mark.parametrize("columns", ["categories", "dependent"])
def test_no_subset_with_categories_is_lost(columns):
    assert_that_the_tree_loses_no_subset(enumeration(table("binomial", columns)), 12)


@pytest.mark.parametrize("keep", [[], ["x0"]])
def test_no_subset_is_lost_with_the_rows_that_a_tall_table_is_sure_of(keep):
    assert_that_the_tree_loses_no_subset(Enumeration(tall(), keep=keep))


@pytest.mark.parametrize("weight", [1, 1000, 10**6])
def test_under_separation_the_least_loss_is_below_the_limit_that_fits_only_tend_to(weight):
    x, y = np.repeat([0.0, 1.0], 20), np.append(np.arange(20) % 2, np.ones(20))
    objective = ms.GLM(x[:, None], y, "binomial", "aic", freq_weights=np.full(40, weight))
    limit = weight * 40 * math.log(2) + 4
    assert limit * (1 - 1e-4) < least_loss(objective, 1, 1) <= limit


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("flaw", ["separation", "nearly equal columns", "few rows"])
def test_no_subset_is_lost_where_fits_are_hard(flaw, family):
    rng, rows = np.random.default_rng(0), 7 if flaw == "few rows" else 40
    X = rng.normal(size=(rows, 6))
    y, event = outcome(family, X[:, 1] + X[:, 2], rng)
    if flaw == "separation":
        X[:, 0] = (y == y.min()) & (np.arange(rows) % 3 > 0)
    if flaw == "nearly equal columns":
        X[:, 1], X[:, 2] = X[:, 0] + 1e-5 * X[:, 1], X[:, 3] + 1e-2 * X[:, 2]
    every = Enumeration(scored_by_itself(ms.GLM(X, y, family, event=event)))
    assert_that_the_tree_loses_no_subset(every)


def test_a_fit_that_fails_closes_no_node(monkeypatch):
    every = enumeration(table("binomial", "categories"))
    fit = likelihood.fit

    def failing_on_all_columns(*arguments):
        deviance, rank = fit(*arguments)
        return math.nan if rank == 9 else deviance, rank

    monkeypatch.setattr(likelihood, "fit", failing_on_all_columns)
    monkeypatch.setattr(diagnostics, "cold_fit", lambda *_: (math.nan, None))
    assert math.isnan(every.objective([True] * 6))
    proof, leaders = every.proof_from([-1])
    assert proof.bound() <= every.losses[0]
    proof.advance(math.inf, 1, lambda: True)
    assert proof.bound() is None and leaders.ranked() == [every.masks[0]]


@pytest.mark.parametrize("width", [260, 1001])
def test_a_table_too_wide_for_a_tree_or_even_a_fit_has_a_true_bound(width):
    X = np.random.default_rng(0).normal(size=(30, width))
    # The first column separates the classes, so its deviance tends to 0.
    assert root_bound(ms.GLM(X, X[:, 0] > 0, "binomial", "aic")) <= 2


@pytest.mark.parametrize("mean", [0.2, 1e4])
def test_no_subset_is_lost_whatever_the_scale_of_the_counts(mean):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 4))
    y = rng.poisson(mean * np.exp(X @ [0.5, 0.3, 0.002, 0]))
    objective = ms.GLM(X, y, "poisson")
    score = statsmodels_criterion("poisson", X, y, None)
    assert score - 1 < least_loss(objective, 0b1111, 4) < score
    assert_that_the_tree_loses_no_subset(Enumeration(scored_by_itself(objective)), 15)


@pytest.mark.parametrize("weight", [1, 10**6])
@pytest.mark.parametrize("separated", ["all rows", "some rows"])
def test_no_subset_is_lost_where_the_best_fits_only_tend_to_a_limit(separated, weight):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 4))
    y = X[:, 0] + X[:, 1] > 0
    if separated == "some rows":
        X[:, 0] = y & (np.arange(40) % 3 > 0)
    objective = ms.GLM(X, y, "binomial", freq_weights=np.full(40, weight))
    assert_that_the_tree_loses_no_subset(Enumeration(scored_by_itself(objective)), 15)


@pytest.mark.parametrize("family", ["poisson", "multinomial", "cox"])
def test_no_subset_of_a_tall_table_of_another_family_is_lost(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 3))
    y, event = outcome(family, X @ [5, 0.5, 0], rng)
    every = Enumeration(scored_by_itself(ms.GLM(X, y, family, event=event)), keep=["x0"])
    assert_that_the_tree_loses_no_subset(every)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_kernel_puts_forward_just_the_subsets_that_beat_the_bar(family):
    every = enumeration(repeated_rows(family))
    tree, bar = every.tree(), Bar(every.losses[4:6].mean(), 0)
    result = tree.expand(tree.root(), bar, np.array([10**9]))
    assert set(result.candidates) - {0} == set(every.masks[:5]) and not result.children


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("shared", ["a level", "a sum"])
def test_features_that_overlap_are_charged_once_for_what_they_share(shared, family):
    rng = np.random.default_rng(0)
    a, b, c, d = rng.integers(0, 3, size=(4, 120))
    frame = pd.DataFrame({"x0": a, "x1": 1 * (b > 0), "x2": a + (b > 0), "x3": c, "x4": d})
    groups = [["x0", "x1"], ["x2", "x3"]]
    if shared == "a level":
        frame["x0"], frame["x2"] = a.astype(str), np.where(a == 0, "none", b.astype(str))
        groups = []
    own = table_of(family, frame, *outcome(family, a + b + c - 3.0, rng))
    assert_that_the_tree_loses_no_subset(Enumeration(own, feature_groups=groups), 12)
