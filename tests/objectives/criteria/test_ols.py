import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge

import metasearch as ms
from metasearch.engine.bits import from_flags, to_flags

pytestmark = pytest.mark.filterwarnings("ignore:The design matrix is rank")


def plain(rng):
    return rng.normal(size=(120, 14)) @ rng.normal(size=(14, 14))


def rank_deficient(rng):
    X = plain(rng)
    X[:, 3] = X[:, 0] - 2 * X[:, 1]
    X[:, 4] = X[:, 2]
    X[:, 5] = 0.1
    X[:, 6:9] = rng.integers(3, size=(120, 1)) == np.arange(3)
    return X


def nearly_collinear(rng):
    left, _, right = np.linalg.svd(rng.normal(size=(120, 14)), full_matrices=False)
    return left * np.geomspace(10, 1e-6, 14) @ right


def near_twins(rng):
    X = rank_deficient(rng)
    X[:, 10] = X[:, 9] + 1e-6 * rng.normal(size=120)
    return X


def expected(criterion, X, y, mask, weights=1.0):
    fit = sm.WLS(y, np.column_stack([np.ones(len(y)), X[:, mask]]), weights).fit()
    extended = fit.bic + 2 * math.log(math.comb(X.shape[1], int(fit.df_model)))
    return {"bic": fit.bic, "aic": fit.aic, "ebic": extended, "adj-r2": fit.rsquared_adj}[criterion]


@pytest.mark.parametrize("table", [plain, rank_deficient, nearly_collinear, near_twins])
@pytest.mark.parametrize("criterion", ["bic", "aic", "ebic", "adj-r2"])
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_equal_statsmodels_in_any_units(table, criterion, weighted):
    rng = np.random.default_rng(1)
    X = table(rng)
    y = X @ rng.normal(size=14) + rng.normal(size=120)
    weights = rng.uniform(0.2, 3, 120) if weighted else None
    objective = ms.OLS(X, y, criterion, sample_weight=weights)
    rescaled = ms.OLS(X * 10.0 ** rng.integers(-9, 10, 14), y, criterion, sample_weight=weights)
    for mask in [np.ones(14, bool), np.zeros(14, bool), *(rng.random((25, 14)) < 0.7)]:
        oracle = expected(criterion, X, y, mask, 1.0 if weights is None else weights)
        assert objective(mask) == pytest.approx(oracle, abs=1e-6)
        assert rescaled(mask) == pytest.approx(oracle, abs=1e-6)


@pytest.mark.parametrize("table", [plain, rank_deficient, nearly_collinear, near_twins])
@pytest.mark.parametrize("criterion", ["bic", "adj-r2"])
def test_additions_scored_together_equal_statsmodels(table, criterion):
    rng = np.random.default_rng(3)
    X = table(rng)
    y = X @ rng.normal(size=14) + rng.normal(size=120)
    objective = ms.OLS(X, y, criterion)
    checked = 0
    for mask in [np.zeros(14, bool), *(rng.random((20, 14)) < 0.5)]:
        larger = [from_flags(mask) | 1 << int(k) for k in np.flatnonzero(~mask)]
        for subset, score in objective._scores_together(larger).items():
            oracle = expected(criterion, X, y, to_flags(subset, 14))
            assert score == pytest.approx(oracle, abs=1e-6)
            checked += 1
    assert checked > 30


def test_forward_selection_over_text_and_repeated_columns_equals_one_by_one_scoring():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(rng.normal(size=(200, 30))).add_prefix("x")
    X["x7"], X["x3"] = X["x1"], rng.choice(list("abc"), 200)
    y = X["x1"] - X["x20"] + 2 * (X["x3"] == "b") + rng.normal(size=200)
    objective = ms.OLS(X, y)
    together, alone = (
        ms.search(one, "forward", budget=500) for one in (objective, ms.Function(objective, 30))
    )
    assert {"x1", "x3", "x20"} <= set(together.features)
    assert (together.calls, together.mask.tolist()) == (alone.calls, alone.mask.tolist())
    assert together.score == pytest.approx(alone.score, abs=1e-7)


def test_a_tall_table_in_blocks_and_a_tiny_residual_equal_statsmodels():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(120_000, 8)) + 100
    y = X[:, :3].sum(axis=1) + 1e-3 * rng.normal(size=len(X))
    mask = np.arange(8) < 5
    assert ms.OLS(X, y)(mask) == pytest.approx(expected("bic", X, y, mask), abs=1e-5)


def test_an_offset_hides_no_dependence():
    rng = np.random.default_rng(3)
    X, y = rank_deficient(rng), rng.normal(size=120)
    assert ms.OLS(X + 1e6, y)([True] * 14) == pytest.approx(ms.OLS(X, y)([True] * 14), abs=1e-6)


def test_a_categorical_is_one_feature_and_a_gap_gets_the_median():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"size": rng.normal(size=80), "kind": rng.choice(["a", "b", None], 80)})
    frame.loc[:9, "size"] = np.nan
    y = rng.normal(size=80)
    X = pd.get_dummies(frame.fillna({"size": frame["size"].median(), "kind": "none"})).to_numpy(
        float
    )
    assert ms.OLS(frame, y)([True, True]) == pytest.approx(expected("bic", X, y, [True] * 4))


def test_house_prices_subsets_equal_statsmodels(public_data):
    table = pd.read_csv(public_data / "house_prices_213.csv").to_numpy(float)
    X, y = table[:, :-1], table[:, -1]
    objective, rng = ms.OLS(X, y), np.random.default_rng(0)
    for density in np.linspace(0.05, 0.95, 12):
        mask = rng.random(213) < density
        assert objective(mask) == pytest.approx(expected("bic", X, y, mask), abs=1e-6)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.empty((0, 3)), [], "rows and columns"),
        (np.eye(4), [1, 2, 3], "each of 4 rows"),
        (np.eye(4), [1, 1, 1, 1], "same value"),
        (np.eye(4), [1, np.nan, 3, 4], "missing"),
        (np.eye(4), list("abcd"), "must be numbers"),
        (np.full((4, 2), np.inf), [1, 2, 3, 4], "infinity"),
    ],
)
def test_bad_tables_are_named(X, y, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.OLS(X, y)


def test_importances_are_the_fit_lost_without_each_column():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(200, 21))
    y = X @ rng.uniform(1, 3, 21) + rng.normal(size=200)
    fit = sm.OLS(y, sm.add_constant(X[:, 1:])).fit()
    _, importances = ms.OLS(X, y)._ranking(2**21 - 2)
    lost = fit.tvalues[1:] ** 2 * fit.scale / fit.centered_tss
    assert importances == pytest.approx([0, *lost], rel=0.01)


@pytest.mark.parametrize("size", [20, 60])
def test_many_columns_are_ranked_by_their_ridge_coefficients(size):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 60)), rng.normal(size=30)
    unit = (X - X.mean(axis=0)) / (X.std(axis=0) * 30**0.5)
    weights = Ridge(alpha=1).fit(unit[:, :size], y / (y.std() * 30**0.5)).coef_
    assert ms.OLS(X, y)._importances(2**size - 1)[:size] == pytest.approx(weights**2)
