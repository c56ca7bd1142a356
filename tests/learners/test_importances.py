"""Boosted trees rank features by total gain, whatever their library reports by default."""

import numpy as np
import pytest
from helpers.commands import run
from lightgbm import LGBMRegressor

import metasearch as ms
from metasearch.learners.importances import own_importances

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4))
#: One split in each tree uses up the switch, and the noise gets all the others.
X[:, 3] = X[:, 3] > 0
y = 3 * X[:, 3] + rng.normal(size=300)


class UsersOwn(LGBMRegressor):
    pass


@pytest.mark.parametrize("kind", [LGBMRegressor, UsersOwn])
def test_lightgbm_is_read_by_gain_and_left_as_it_was(kind):
    model = kind(n_estimators=10, n_jobs=1, verbose=-1).fit(X, y)
    splits = model.booster_.trees_to_dataframe().groupby("split_feature").split_gain
    np.testing.assert_allclose(own_importances(model), splits.sum(), rtol=1e-4)
    assert model.feature_importances_.tolist() == splits.count().tolist()


@pytest.mark.parametrize("asked, summary", [(None, "sum"), ("gain", "mean"), ("weight", "count")])
def test_xgboost_is_read_by_total_gain_unless_told_otherwise(asked, summary):
    model = (
        pytest.importorskip("xgboost")
        .XGBRegressor(n_estimators=5, n_jobs=1, importance_type=asked)
        .fit(X, y)
    )
    nodes = model.get_booster().trees_to_dataframe()
    expected = nodes.groupby("Feature").Gain.agg(summary).drop("Leaf")
    np.testing.assert_allclose(own_importances(model), expected / expected.sum(), rtol=1e-4)


def test_a_linear_booster_keeps_its_coefficients():
    model = (
        pytest.importorskip("xgboost")
        .XGBRegressor(booster="gblinear", n_estimators=5, n_jobs=1)
        .fit(X, y)
    )
    np.testing.assert_array_equal(own_importances(model), model.feature_importances_)


def test_rfe_keeps_the_switch_that_is_split_least_often():
    model = LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1)
    assert model.fit(X, y).feature_importances_.argmin() == 3
    assert ms.search(ms.CrossValidated(model, X, y, cv=2), ms.RFE(), max_features=1).features == [
        "x3"
    ]


def test_fits_elimination_keeps_a_switch_that_no_line_leads_to():
    bent = np.column_stack([X[:, :3], np.tile([-1, 0, 0, 1], 75)])
    target = 3 * bent[:, 3] ** 2 + y - 3 * X[:, 3]
    model = LGBMRegressor(n_estimators=30, n_jobs=1, verbose=-1)
    [best] = ms.SubsetRegressor(model, max_features=1, cv=2).fit(bent, target).front_
    assert (best.features, best.recipe) == (["x3"], "elimination")


def test_select_points_a_user_of_lightgbm_to_fit(folder):
    line = "select shops.csv --target sales --objective cv --cv 2 --budget 2 --model"
    assert "`fit --model lightgbm`" in run(f"{line} lightgbm").stderr
    assert "`fit --model" not in run(f"{line} linear").stderr
