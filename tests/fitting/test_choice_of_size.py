"""What a feature must earn, the loss that it is judged by, and the shrinkage that steadies it."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

import metasearch as ms

HALVES = KFold(2)
N_ROWS = 4096


def unrelated(count):
    """Columns of 1 and -1 that are exactly uncorrelated, in each half of the rows."""
    return np.tile(hadamard(256)[:, 1 : count + 1], (N_ROWS // 256, 1)).astype(float)


def weak_numbers(count, saving):
    """A strong column, and `count` more that each save this share of the noise's variance."""
    noise, strong, *weak = unrelated(count + 2).T
    X = pd.DataFrame(np.transpose(weak)).add_prefix("weak").assign(strong=strong)
    return X, strong + np.sqrt(saving) * sum(weak) + noise


def weak_category(n_levels, saving):
    """Twenty strong columns, and a category that saves this share by its odd levels."""
    noise, *strong = unrelated(21).T
    levels = np.arange(N_ROWS) // 32 % n_levels  # The columns repeat every 32 rows.
    X = pd.DataFrame(np.transpose(strong)).add_prefix("strong")
    X["kind"] = [f"level {level}" for level in levels]
    return X, sum(strong) + np.sqrt(saving) * (-1) ** levels + noise


def size(X, y, **settings):
    return ms.SubsetRegressor(cv=HALVES, **settings).fit(X, y).get_support().sum()


@pytest.mark.parametrize("saving, expected", [(0.004, 1), (0.03, 2)])
def test_each_of_two_features_must_save_half_of_two_and_a_half_percent(saving, expected):
    assert size(*weak_numbers(1, saving)) == expected


def test_a_penalty_of_zero_takes_a_feature_that_saves_too_little_for_the_usual_charge():
    assert size(*weak_numbers(1, 0.004), penalty=0) == 2


@pytest.mark.parametrize("saving, expected", [(0.0006, 1), (0.003, 101)])
def test_a_feature_must_save_a_thousandth_however_many_the_lasso_uses(saving, expected):
    """Shared among 101 features, 2.5% would be only 0.025% for each."""
    assert size(*weak_numbers(100, saving)) == expected


@pytest.mark.parametrize(
    "n_levels, saving, taken", [(2, 0.015, True), (64, 0.015, False), (64, 0.15, True)]
)
def test_a_category_must_save_more_for_each_further_level(n_levels, saving, taken):
    """At 0.075% a level, 64 levels must save over 4%."""
    model = ms.SubsetRegressor(cv=HALVES).fit(*weak_category(n_levels, saving))
    assert "kind" in model.front_[-1].features
    assert ("kind" in model.model_.features) == taken


@pytest.fixture(scope="module")
def drifting():
    """The effect of b differs between the folds, so the distance and the plain loss disagree."""
    a, b, noise = unrelated(3).T
    return pd.DataFrame({"a": a, "b": b}), 20 * a + np.repeat([2, 1], N_ROWS // 2) * b + noise


def test_four_fifths_of_the_loss_is_the_references_plus_the_distance_from_it(drifting):
    """No penalty helps on this table, so the reference is least squares."""
    X, y = drifting
    reference = cross_val_predict(LinearRegression(), X, y, cv=HALVES)
    small = cross_val_predict(LinearRegression(), X[["a"]], y, cv=HALVES)
    plain = mean_squared_error(y, small)
    steady = mean_squared_error(y, reference) + mean_squared_error(reference, small)
    point = ms.SubsetRegressor(cv=HALVES, scoring="neg_mean_squared_error").fit(X, y).front_[0]
    assert point.features == ["a"] and steady > 1.2 * plain
    assert point.loss == pytest.approx(0.8 * steady + 0.2 * plain, rel=0.015)
    assert point.held_out_loss == pytest.approx(plain, rel=0.02)


def test_another_scoring_chooses_by_its_plain_loss(drifting):
    X, y = drifting
    small = cross_val_predict(LinearRegression(), X[["a"]], y, cv=HALVES)
    point = ms.SubsetRegressor(cv=HALVES, scoring="neg_mean_absolute_error").fit(X, y).front_[0]
    assert point.loss == point.held_out_loss
    assert point.loss == pytest.approx(mean_absolute_error(y, small), rel=0.02)


@pytest.fixture(scope="module")
def twins():
    """The twin differs from a by a trace of b, which least squares blows up to recover b."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
    return pd.DataFrame({"a": a, "twin": a + b / 10_000, "b": b}), 2 * a + b + noise


@pytest.mark.parametrize("classes", [False, True])
def test_a_slight_change_in_one_of_two_twin_columns_barely_moves_the_predictions(twins, classes):
    X, y = twins
    kind = ms.SubsetClassifier if classes else ms.SubsetRegressor
    model = kind(keep=["a", "twin"], max_features=2, cv=3).fit(X, y > 0 if classes else y)
    predict = model.predict_proba if classes else model.predict
    assert np.abs(predict(X.assign(twin=X.twin + 0.002)) - predict(X)).max() < 0.05


def test_the_projection_gives_no_credit_for_the_trace_between_twin_columns(twins):
    """Without b the loss doubles, whether or not the twin is there."""
    objective = ms.Projection(*twins, cv=3)
    alone, with_twin, with_b = (
        objective(np.isin(["a", "twin", "b"], ["a", other])) for other in ("a", "twin", "b")
    )
    assert with_twin == pytest.approx(alone, abs=5)
    assert with_b < alone - 30
