"""The presorted kernel grows the estimator's own tree."""

import numpy as np
import pytest
from helpers.cv_oracle import FOLDS, ROWS, TABLES, assert_agrees, masks, scaled, table, weighted
from sklearn.base import clone, is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import metasearch as ms
from metasearch.engine.bits import from_flags
from metasearch.objectives.cv.shortcuts.base import Unsupported
from metasearch.objectives.cv.shortcuts.verifying import verify

SETTINGS = {
    "max_depth": [2, 5],
    "max_features": [1, 3, 0.5, "sqrt", "log2"],
    "min_samples_leaf": [3, 0.05],
    "min_samples_split": [9, 0.2],
    "min_impurity_decrease": [0.004],
    "min_weight_fraction_leaf": [0.04],
}


def drawn(seed):
    """A model, a table full of ties, its target and its weights."""
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.integers(30, 400), rng.choice([0, 2, 2, 2, 3, 5])
    X = rng.normal(size=(n_rows, 12))
    signal = X[:, :8] @ rng.normal(size=8) + rng.normal(size=n_rows)
    X[:, 1], X[:, 2], X[:, 3], X[:, 4] = X[:, 1].round(), X[:, 2] > 0.7, 5.0, X[:, 0]
    X[:, 5], X[:, 6] = X[:, 5] * 1e-6, X[:, 6] + 1e6  # Equal within tolerance, and in float32.
    if rng.random() < 0.3:
        X[rng.random(X.shape) < 0.3 * (rng.random(12) < 0.5)] = np.nan
    settings = {k: v[rng.integers(len(v))] for k, v in SETTINGS.items() if rng.random() < 0.2}
    weights = rng.integers(0, 4, n_rows) if rng.random() < 0.3 else None
    if not n_classes:
        return (
            DecisionTreeRegressor(random_state=seed, **settings),
            X,
            (9 * signal).round(),
            weights,
        )
    settings["criterion"] = rng.choice(["gini", "gini", "entropy"]).item()
    settings["class_weight"] = {1: 3} if rng.random() < 0.15 else None
    y = np.digitize(signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1]))
    return DecisionTreeClassifier(random_state=seed, **settings), X, y, weights


@pytest.mark.parametrize("seed", range(60))
def test_scores_and_importances_are_the_estimators(seed):
    model, X, y, weights = drawn(seed)
    objective = ms.CrossValidated(model, X, y, FOLDS, sample_weight=weights)
    assert "presorted" in objective.route
    for mask in masks(12, seed, 1):
        for index, (train, test) in enumerate(FOLDS.split(X)):
            own = (None, None) if weights is None else (weights[train], weights[test])
            fitted = clone(model).fit(X[train][:, mask], y[train], own[0])
            score, importances = objective._shortcut.fold_importances(from_flags(mask), index)
            assert score == pytest.approx(
                fitted.score(X[test][:, mask], y[test], own[1]), abs=1e-12
            )
            assert importances == pytest.approx(fitted.feature_importances_, abs=1e-12)


@pytest.mark.parametrize("kind", ["categories", "units"])
def test_levels_words_and_a_scaler(kind):
    X, y = table(3, TABLES[kind])
    model = scaled(DecisionTreeClassifier(random_state=0))
    assert (
        "presorted" in assert_agrees(model, X, np.array(["ant", "bee", "cat"])[y], masks(7)).route
    )


def test_single_precision_takes_the_kernel_too():
    X, y = table(2)
    model = DecisionTreeClassifier(random_state=0)
    assert "presorted" in assert_agrees(model, X.astype("f4"), y, masks(7, count=1)).route


@pytest.mark.parametrize(
    "model, weights, why",
    [
        (DecisionTreeClassifier(class_weight="balanced"), 1, "class_weight"),
        (DecisionTreeClassifier(ccp_alpha=0.02), 1, "ccp_alpha"),
        (DecisionTreeClassifier(max_leaf_nodes=5), 1, "max_leaf_nodes"),
        (DecisionTreeClassifier(splitter="random"), 1, "splitter"),
        (DecisionTreeClassifier(), 0.3, "whole numbers"),
        (DecisionTreeRegressor(), 1, "target of whole numbers"),
        (DecisionTreeRegressor(criterion="absolute_error"), 1, "criterion"),
    ],
)
def test_other_trees_are_fitted_and_say_why(model, weights, why):
    model, weights = model.set_params(random_state=0), weights * (1 + np.arange(ROWS) % 3)
    X, y = table(3 * is_classifier(model))
    scoring = "neg_log_loss" if is_classifier(model) else "neg_mean_absolute_error"
    objective = ms.CrossValidated(model, X, y, FOLDS, scoring, sample_weight=weights)
    assert objective.route.startswith("the estimator is fitted") and why in objective.route
    assert objective([True] * 7) == pytest.approx(weighted(model, X, y, weights, scoring))


def test_an_estimator_that_draws_columns_in_another_order_is_found_out():
    X, y = table(2)
    ours, theirs = (
        ms.CrossValidated(DecisionTreeClassifier(random_state=seed), X, y, FOLDS) for seed in (0, 1)
    )
    verify(ours._shortcut, np.arange(8), ours._fit_and_rank)
    with pytest.raises(Unsupported, match="disagreed on a first subset"):
        verify(ours._shortcut, np.arange(8), theirs._fit_and_rank)


@pytest.mark.parametrize("setting", [{"max_depth": -1}, {"min_samples_leaf": "few"}])
def test_a_bad_setting_gets_the_estimators_own_message(setting):
    with pytest.raises(ms.MetasearchError, match=next(iter(setting))):
        ms.search(ms.CrossValidated(DecisionTreeClassifier(**setting), *table(2)), budget=5)
