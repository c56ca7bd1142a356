"""The criteria of the other families where they are hard: `exact/` has the ordinary cases."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers.exact_oracle import (
    FAMILIES,
    awkward_problem,
    objective_of,
    outcome,
    statsmodels_criterion,
)

import metasearch as ms


def table(family, rows=150):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return X, *outcome(family, (X.a - X.b / 2).to_numpy(), rng)


def notes_of(objective, **constraints):
    with warnings.catch_warnings(action="ignore"):
        return " ".join(ms.exhaustive(objective, **constraints).notes)


@pytest.mark.parametrize("family", FAMILIES)
def test_large_frequencies_are_repeated_rows_in_any_units(family):
    X, y, event = table(family, 60)
    weights = np.resize([0, 40, 15], 60)
    rows = np.repeat(range(60), weights)
    events = None if event is None else event[rows]
    truth = statsmodels_criterion(family, X.to_numpy()[rows], y[rows], events)
    objective = objective_of(family, (X + 100) * [1e-8, 1, 1e8], y, event, weights=weights)
    assert objective([True] * 3) == pytest.approx(truth, abs=1e-6)


@pytest.mark.parametrize("mean", [0.05, 1e3, 1e7])
def test_counts_of_any_size(mean):
    X, rng = table("poisson")[0], np.random.default_rng(0)
    y = rng.poisson(mean * np.exp(X.a / 2))
    for mask in [True, True, False], [False, True, True]:
        truth = statsmodels_criterion("poisson", X.to_numpy()[:, mask], y, None)
        assert ms.GLM(X, y, "poisson")(mask) == pytest.approx(truth, abs=1e-4, rel=1e-11)


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_a_level_that_decides_its_rows_earns_a_warning_and_nothing_else_does(family):
    X, y, event = table(family)
    X.loc[0, "c"] = 300  # A row that is far out is no separation.
    assert notes_of(objective_of(family, X, y, event), min_features=3) == ""
    X["kind"] = np.where(np.arange(150) % 5, "usual", "zero")
    (y if event is None else event)[X.kind == "zero"] = 0
    objective = objective_of(family, X, y, event)
    assert "Separation: kind=zero can predict" in notes_of(objective)
    if family in ("binomial", "poisson"):  # The limit is the fit without those rows.
        usual = X.kind == "usual"
        rest = statsmodels_criterion(family, X[usual][["a"]].to_numpy(), y[usual], None, "aic")
        score = objective_of(family, X, y, criterion="aic")([True, False, False, True])
        assert score == pytest.approx(rest + 2, abs=1e-6)


def test_counts_that_vary_too_much_earn_a_warning():
    X, y, _ = table("poisson")
    assert "times as much as a Poisson model allows" in notes_of(ms.GLM(X, 5 * y, "poisson"))


def test_each_familys_scores_are_kept_apart():
    X, y, _ = table("binomial")
    made = [ms.GLM(X, y, family) for family in ("binomial", "poisson")]
    made += [ms.GLM(X, y, "binomial", freq_weights=np.full(150, 2)), ms.Logistic(X, y)]
    made += [ms.GLM(X, X.a, "cox", event=event) for event in (y, 1 - y)]
    made += [ms.OLS(X, y, **{kind: y + 1}) for kind in ("sample_weight", "freq_weights")]
    assert len({objective._fingerprint() for objective in made}) == len(made)


@pytest.mark.parametrize(
    ("family", "y", "more", "message"),
    [
        ("poison", [0, 1, 2], {}, "Did you mean 'poisson'"),
        ("poisson", [0, 1.5, 2], {}, "needs counts"),
        ("poisson", [0, -1, 2], {}, "needs counts"),
        ("poisson", [0, 1, 2], {"event": np.ones(150)}, "No other family"),
        ("poisson", [0, 1, 2], {"freq_weights": np.full(150, 1 / 150)}, "count rows"),
        ("poisson", [0, 1, 2], {"criterion": "adj-r2"}, "Choose from: bic"),
        ("cox", [1, 2, 3], {}, "needs `event`"),
        ("cox", [1, 2, 3], {"event": np.resize([1, 2], 150)}, "must be 1 where"),
        ("cox", [1, 2, 3], {"event": np.zeros(150)}, "at least 2 events"),
        ("multinomial", ["a"], {}, "needs two classes"),
    ],
)
def test_what_does_not_suit_a_family_is_refused(family, y, more, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.GLM(table("poisson")[0], np.resize(y, 150), family, **more)


@pytest.mark.parametrize("seed", [116, 384, 402, 425])
def test_near_separation_no_further_feature_raises_the_deviance(seed):
    """Every bound rests on this, and a fit that stops too soon breaks it."""
    objective, masks = awkward_problem(seed)[0], np.arange(512)
    deviances = np.array([objective._likelihood.fit(mask)[0] for mask in masks.tolist()])
    for bit in range(9):
        assert (deviances[masks | 1 << bit] < deviances + 1e-5).all()


def test_a_column_that_varies_only_by_rounding_is_constant():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=60), rng.dirichlet([1, 1, 1], 60).sum(axis=1)]
    assert np.ptp(X[:, 1]) > 0
    objective = ms.Logistic(X, X[:, 0] + rng.normal(size=60) > 0)
    assert objective([True, True]) == pytest.approx(objective([True, False]))


@pytest.mark.parametrize(
    ("family", "message"), [("multinomial", "so many classes"), ("gaussian", "use OLS")]
)
def test_numbers_under_the_wrong_family_are_refused_with_the_cause(family, message):
    X = np.random.default_rng(0).normal(size=(400, 11))
    with pytest.raises(ms.MetasearchError, match=message):
        ms.GLM(X[:, 1:], X[:, 0], family)
