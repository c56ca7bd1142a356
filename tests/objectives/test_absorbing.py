"""Categoricals of many levels, which linear models take out once."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers.cv_oracle import assert_agrees, fast_share, scaled
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")
#: Of the columns: a, town, region, altitude, shop, kind.
CHOSEN = np.array([[0, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 1], [1, 1, 1, 1, 0, 0], [1] * 6], bool)


def towns(n_rows=600):
    """Some towns have one row, and a town fixes its region and altitude."""
    rng = np.random.default_rng(0)
    town = rng.permutation(np.append(np.arange(110), rng.integers(0, 90, n_rows - 110)))
    shop, a = rng.permutation(np.arange(n_rows) % 102), rng.normal(size=n_rows)
    X = pd.DataFrame({"a": a, "town": town.astype(str), "region": (town // 30).astype(str)})
    X = X.assign(
        altitude=np.sqrt(town), shop=shop.astype(str), kind=rng.choice(list("pqr"), n_rows)
    )
    return X, a + rng.normal(size=110)[town] + rng.normal(size=n_rows)


def test_bic_equals_statsmodels():
    X, y = towns()
    objective = ms.OLS(X, y)
    for mask in CHOSEN:
        design = sm.add_constant(pd.get_dummies(X.loc[:, mask], dtype=float)).to_numpy()
        independent = np.linalg.svd(design, full_matrices=False)[0][
            :, : np.linalg.matrix_rank(design)
        ]
        assert objective(mask) == pytest.approx(sm.OLS(y, independent).fit().bic, abs=1e-6)
    assert len(objective._absorbed._results) == 2
    importances = objective._ranking(0b110011)[1]
    assert importances[0] > importances[1] > importances[4] > 0


@pytest.mark.parametrize(
    "model, n_classes, scoring",
    [
        (scaled(LinearRegression()), 0, "r2"),
        (LinearRegression(), 0, "neg_mean_absolute_error"),
        (Ridge(), 0, "r2"),
        (RidgeClassifier(), 3, "accuracy"),
        (LDA(), 2, "neg_brier_score"),
        (LDA(), 3, "accuracy"),
    ],
)
def test_cross_validation_equals_scikit_learn(model, n_classes, scoring):
    X, y = towns()
    y = np.digitize(y, [0, 1][: n_classes - 1]) if n_classes else y
    objective = assert_agrees(model, X, y, CHOSEN, scoring=scoring)
    assert fast_share(objective, CHOSEN) == 1
    assert not objective._cheap


def levels(n_rows, n_columns):
    column = pd.Categorical.from_codes(np.arange(n_rows) % 1000, [f"L{k}" for k in range(1000)])
    return pd.DataFrame({f"c{k}": column for k in range(n_columns)}), np.arange(n_rows) % 2


@pytest.mark.parametrize("make", [ms.OLS, ms.Logistic, lambda X, y: ms.CrossValidated(LDA(), X, y)])
def test_too_many_levels_are_refused_before_they_fill_the_memory(make):
    with pytest.raises(ms.MetasearchError, match="a linear model takes 3,000"):
        make(*levels(1000, 4))
    table = levels(101_000, 1)
    tracemalloc.start()
    try:
        with pytest.raises(ms.MetasearchError, match=r"'c0' take .* the limit is 100,000,000"):
            make(*table)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("searcher", ["anneal", "backward", "rfe"])
def test_a_compiled_call_obeys_the_time_limit(searcher):
    rng = np.random.default_rng(0)
    objective = ms.OLS(rng.normal(size=(700, 600)), rng.normal(size=700))
    limits = {"min_features": 590, "call_timeout": 1e-6, "budget": 50}
    with pytest.raises(ms.MetasearchError, match="took more than 1e-06 s"):
        ms.search(objective, searcher, **limits)


def test_a_time_limit_changes_no_result():
    objective = ms.OLS(*towns())
    plain, limited = (ms.search(objective, call_timeout=limit) for limit in (None, 60))
    assert (plain.trace, plain.features) == (limited.trace, limited.features)
