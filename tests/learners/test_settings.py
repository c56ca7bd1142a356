"""The forms of each library's settings, against a model that is built by hand for the subset."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Binarizer, SplineTransformer

import metasearch as ms
from metasearch.learners.learner import Learner

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(100, 4)), columns=list("abcd"))
y = (X.b + X.c * X.d + X.d + rng.normal(size=100) / 4).to_numpy()
PLACES, FOLDS = [1, 2, 3], KFold(2)
QUIET = {"depth": 2, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
CatBoost = partial(CatBoostRegressor, 6, **QUIET)
LightGBM = partial(LGBMRegressor, n_estimators=4, min_child_samples=5, n_jobs=1, verbose=-1)


def assert_scores_as(model, by_hand, target=y):
    truth = cross_val_score(by_hand, X.to_numpy()[:, PLACES], target, cv=FOLDS).mean()
    objective = ms.CrossValidated(model, X, target, FOLDS, error_score="raise")
    assert objective([0, 1, 1, 1]) == pytest.approx(truth)


def assert_follows(model, by_hand):
    """Check the score of the last three columns, and the final model of them."""
    assert_scores_as(model, by_hand)
    fitted = ms.SubsetRegressor(model, cv=2, keep=PLACES, max_features=3).fit(X, y)
    chosen = X.to_numpy()[:, PLACES]
    assert fitted.predict(X) == pytest.approx(by_hand.fit(chosen, y).predict(chosen))


@pytest.mark.parametrize(
    "name, given, by_hand",
    [
        ("feature_weights", {"a": 2.0, "c": 0.1}, "(1,0.1,1)"),
        ("feature_weights", [2.0, 0.1], "(0.1,1,1)"),
        ("first_feature_use_penalties", [0, 50], "(50,0,0)"),
    ],
)
def test_columns_that_catboost_is_not_told_of_stay_neutral(name, given, by_hand):
    assert_follows(CatBoost(**{name: given}), CatBoost(**{name: by_hand}))


def test_a_subclass_has_its_librarys_meanings():
    class Own(CatBoostRegressor):
        pass

    learner = Learner(Own(6, feature_weights={"c": 0.5}, **QUIET), X, {})
    fitted = learner.fit(X.to_numpy()[:, PLACES], y, np.arange(100), np.array(PLACES))
    assert fitted.get_params()["feature_weights"] == [1, 0.5, 1]


@pytest.mark.parametrize(
    "name, given, by_hand",
    [
        ("monotone_constraints", {"a": 1, "b": -1}, (-1, 0, 0)),
        ("monotone_constraints", (1, -1), (-1, 0, 0)),
        ("monotone_constraints", "(1,-1)", (-1, 0, 0)),
        ("interaction_constraints", [["a", "b"], ["c", "d"]], "[[0],[1,2]]"),
        ("interaction_constraints", "[[0, 1], [2, 3]]", "[[0],[1,2]]"),
        ("interaction_constraints", [["a"]], "[[0],[1],[2]]"),
    ],
)
def test_xgboost_follows(name, given, by_hand):
    model = partial(pytest.importorskip("xgboost").XGBRegressor, n_estimators=4, n_jobs=1)
    assert_follows(model(**{name: given}), model(**{name: by_hand}))


@pytest.mark.parametrize(
    "make, values",
    [
        (lambda w: KNeighborsRegressor(metric_params={"w": w}), np.array([9, 1, 0.1, 4])),
        (
            lambda knots: make_pipeline(SplineTransformer(knots=knots), Ridge()),
            np.outer([-1, 0, 1], [1, 2, 3, 4]),
        ),
        (lambda init: make_pipeline(KMeans(3, init=init), Ridge()), X.to_numpy()[:3]),
    ],
    ids=["distance", "knots", "centres"],
)
def test_scikit_learns_arrays_follow(make, values):
    assert_follows(make(values), make(values[..., PLACES]))


def test_alpha_is_by_column_only_in_naive_bayes():
    def bayes(alpha):
        return make_pipeline(Binarizer(), MultinomialNB(alpha=alpha))

    assert_scores_as(bayes([1, 90, 2, 3]), bayes([90, 2, 3]), y > 0)
    assert_scores_as(Ridge([1, 90]), Ridge([1, 90]), np.c_[y, -y])


def test_a_grid_has_the_meanings_of_the_model_that_it_sets():
    def search(signs):
        grid = {"model": [LightGBM()], "model__mc": [signs]}
        return GridSearchCV(Pipeline([("model", Ridge())]), grid, cv=2)

    assert_scores_as(search([0, -1, 0, 1]), LightGBM(mc=[-1, 0, 1]))


def test_lightgbm_may_not_use_columns_outside_its_groups():
    objective = ms.CrossValidated(LightGBM(interaction_constraints=[[0, 1]]), X, y, FOLDS)
    assert np.isnan(objective([0, 0, 1, 1]))
    assert objective([0, 1, 1, 1]) == objective([0, 1, 0, 0])


@pytest.mark.parametrize(
    "model, name",
    [
        (LightGBM(forcedsplits_filename="splits.json"), "forcedsplits_filename"),
        (LightGBM(fs=Path("splits.json")), "fs"),
        (LightGBM(forcedbins_filename="bins.json"), "forcedbins_filename"),
        (GridSearchCV(LightGBM(), {"forced_splits": ["splits.json"]}), "forced_splits"),
        (CatBoost(input_borders="borders.tsv"), "input_borders"),
        (CatBoost(text_processing={"feature_processing": {"0": []}}), "text_processing"),
        (KNeighborsRegressor(metric_params={"VI": np.eye(4)}), "metric_params"),
        (Lasso(precompute=np.eye(4)), "precompute"),
    ],
)
def test_what_cannot_follow_is_refused(model, name):
    for front_end in ms.SearchSelector, ms.SubsetRegressor:
        with pytest.raises(ms.MetasearchError, match=f"{name} .* cannot follow a subset"):
            front_end(model).fit(X, y)


def test_a_model_to_continue_from_is_refused():
    with pytest.raises(ms.MetasearchError, match=r"init_model .* cannot follow a subset"):
        ms.CrossValidated(LightGBM(), X, y, params={"init_model": LightGBM().fit(X, y)})
