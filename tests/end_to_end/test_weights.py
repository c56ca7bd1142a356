"""A weight of 0 equals leaving the row out, and a frequency equals repeating it."""

import numpy as np
import pandas as pd
import pytest
from helpers.commands import answer, run
from helpers.exact_oracle import FAMILIES, objective_of, outcome
from sklearn.model_selection import PredefinedSplit

import metasearch as ms
from metasearch.data.weights import weighted_median

pytestmark = pytest.mark.filterwarnings("ignore")
N_ROWS = 120


def table(family, seed=0):
    """Heavy rows have larger values. Rows of weight 0 are far off, with a level of their own."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 4, N_ROWS) * 2
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=list("abc"))
    X["a"] += weights / 3 + 9 * (weights == 0)
    X["kind"] = np.where(weights == 0, "stray", rng.choice(list("pqr"), N_ROWS))
    y, event = outcome(family, (X.a - 1 - X.b + (X.kind == "p")).to_numpy(), rng)
    X.loc[rng.random(N_ROWS) < 0.2, "a"] = np.nan
    return X, y, event, weights


def rows_of(rows, *columns):
    return [
        None if one is None else one.iloc[rows] if hasattr(one, "iloc") else one[rows]
        for one in columns
    ]


def new_rows(X):
    return pd.concat([X.head(20), X.head(1).assign(a=np.nan, kind="stray")])


@pytest.mark.parametrize("seed", range(30))
def test_the_weighted_median_is_that_of_the_repeated_numbers_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    numbers, weights = rng.normal(size=1 + seed % 7), rng.integers(1, 4, 1 + seed % 7)
    for scale in 1, 0.1, 1e9 / 3:
        assert weighted_median(numbers, weights * scale) == np.median(numbers.repeat(weights))


@pytest.mark.parametrize("criterion", ["bic", "ebic", "aicc"])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_criterion_with_frequencies_is_that_of_the_repeated_rows(family, criterion):
    X, y, event, weights = table(family)
    weighted = objective_of(family, X, y, event, criterion, weights)
    repeated = objective_of(
        family, *rows_of(np.arange(N_ROWS).repeat(weights), X, y, event), criterion
    )
    for mask in [1, 0, 0, 0], [1, 1, 0, 1]:
        assert weighted(mask) == pytest.approx(repeated(mask), abs=1e-5)


@pytest.mark.parametrize("kind", [ms.OLS, ms.Logistic, ms.Projection])
def test_an_objective_learns_nothing_from_a_row_of_weight_0(kind):
    X, y, _, weights = table("gaussian" if kind is ms.OLS else "binomial")
    y = np.where(weights == 0, 7.5, y)
    kept_X, kept_y, kept_weights = rows_of(np.flatnonzero(weights), X, y, weights)
    without = kind(kept_X, kept_y, sample_weight=kept_weights)
    assert kind(X, y, sample_weight=weights)([1, 1, 0, 1]) == pytest.approx(without([1, 1, 0, 1]))


def test_scores_that_were_cached_with_an_unweighted_median_are_not_reused():
    X, y, _, weights = table("binomial")
    X, y, weights = rows_of(np.flatnonzero(weights), X[["a"]].round(1), y, weights)
    assert (
        ms.Logistic(X, y, sample_weight=weights)._fingerprint()
        != "3f83800a4fa8bfee1e0e4ed5dc7abe3d"
    )
    assert (
        ms.Logistic(X.fillna(0), y, sample_weight=weights)._fingerprint()
        == "43bc902b9f5586af90afb980ba45b5d3"
    )


def fitted(family, X, y, event, weights, **settings):
    kind = ms.SubsetClassifier if family in ("binomial", "multinomial") else ms.SubsetRegressor
    model = kind(family=family, budget=20, keep=["a", "kind"], **settings)
    model.fit(X, y, sample_weight=weights, event=event)
    return getattr(model, "predict_proba", model.predict)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_estimator_learns_nothing_from_a_row_of_weight_0(family):
    X, *rest = table(family)
    settings = {"cv": 3, "interactions": family == "gaussian"}
    without = fitted(family, *rows_of(np.flatnonzero(rest[-1]), X, *rest), **settings)
    assert (fitted(family, X, *rest, **settings)(new_rows(X)) == without(new_rows(X))).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_an_estimator_with_frequencies_is_that_of_the_repeated_rows_in_the_same_folds(family):
    X, y, event, weights = table(family)
    folds, rows = np.arange(N_ROWS) % 3, np.arange(N_ROWS).repeat(weights)
    interactions = family == "gaussian"
    weighted = fitted(
        family, X, y, event, weights, cv=PredefinedSplit(folds), interactions=interactions
    )
    repeated = fitted(
        family,
        *rows_of(rows, X, y, event),
        None,
        cv=PredefinedSplit(folds[rows]),
        interactions=interactions,
    )
    assert weighted(new_rows(X)) == pytest.approx(repeated(new_rows(X)), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(
    "line",
    [
        "select --levels --outer-folds 2",
        "select --objective cv --model ridge",
        "exhaustive --interactions --objective ebic --jobs 1",
        "fit --test-size 0.2 --cv 3 --keep a,kind --out model.json",
    ],
)
def test_a_command_learns_nothing_from_a_row_of_weight_0(line, folder):
    X, y, _, weights = table("gaussian")
    frame = X.assign(y=y, w=weights)
    frame.to_csv("all.csv", index=False)
    frame[frame.w > 0].to_csv("kept.csv", index=False)
    every, kept = (answer(f"{line} {name}.csv --target y --weight w") for name in ("all", "kept"))
    assert every | {"seconds": 0} == kept | {"seconds": 0}


def test_a_saved_model_fills_gaps_by_the_weights(folder):
    X, y, _, weights = table("gaussian")
    X.assign(y=y, w=weights).to_csv("table.csv", index=False)
    line = "fit table.csv --target y --weight w --cv 3 --keep a,kind --out model.json"
    fills = {term["term"]: term["fill"] for term in answer(line)["coefficients"]}
    repeated = X.iloc[np.arange(N_ROWS).repeat(weights)]
    assert fills["a"] == pytest.approx(repeated.a.median())
    assert fills["kind=p"] == pytest.approx((repeated.kind == "p").mean())
    run("select table.csv --target y --weight w --out chosen.csv")
    assert len(pd.read_csv("chosen.csv")) == N_ROWS
