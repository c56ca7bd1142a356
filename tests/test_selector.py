"""`SearchSelector` as scikit-learn expects a transformer to be."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import metasearch as ms

X, y = load_diabetes(return_X_y=True, as_frame=True)
BEST = ["sex", "bmi", "bp", "s3", "s5"]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        ms.SearchSelector(budget=5),
        ms.SearchSelector(Ridge(), cv=2, budget=3),
        ms.SearchSelector(LogisticRegression(), cv=2, budget=2),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings, target, name",
    [
        ({}, y, "BIC"),
        ({}, y > 150, "cross-validated accuracy of LinearDiscriminantAnalysis"),
        ({"criterion": "aic"}, y > 150, "logistic AIC"),
        ({"criterion": "adj-r2"}, 1 * (y > 150), "adjusted R²"),
        ({"scoring": "r2"}, y, "cross-validated r2 of LinearRegression"),
        ({"cv": TimeSeriesSplit()}, y, "cross-validated r2 of LinearRegression"),
    ],
)
def test_the_objective_follows_the_target_and_the_settings(settings, target, name):
    assert ms.SearchSelector(budget=5, **settings).fit(X, target).result_._objective_name == name


def test_a_grid_search_over_a_pipeline_with_named_output():
    pipeline = make_pipeline(ms.SearchSelector(), Ridge(1e-3)).set_output(transform="pandas")
    grid = GridSearchCV(pipeline, {"searchselector__max_features": [1, 5]}, cv=3).fit(X, y)
    assert grid.best_params_ == {"searchselector__max_features": 5}
    assert grid.best_estimator_[-1].feature_names_in_.tolist() == BEST
    pd.testing.assert_frame_equal(grid.best_estimator_[0].transform(X), X[BEST])


def test_a_config_is_a_path_or_an_object_and_survives_cloning(tmp_path):
    config = ms.Config(ms.HillClimb(), budget=17)
    config.save(tmp_path / "best.json")
    for given in config, tmp_path / "best.json", str(tmp_path / "best.json"):
        assert clone(ms.SearchSelector(config=given)).fit(X, y).result_.calls == 17


def test_constraints_are_obeyed():
    selector = ms.SearchSelector(
        keep=["age"], drop=["bmi"], feature_groups=[["s5", "s6"]], max_features=4
    )
    assert selector.fit(X, y).get_feature_names_out().tolist() == ["age", "bp", "s5", "s6"]


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_are_routed(routing):
    given = {"groups": np.arange(len(y)) % 9, "sample_weight": 1.0 + (X.sex > 0).to_numpy()}
    selector = ms.SearchSelector(Ridge(), cv=GroupKFold(3), budget=30)
    direct = clone(selector).fit(X, y, **given).result_.score
    assert direct != clone(selector).fit(X, y, groups=given["groups"]).result_.score
    with config_context(enable_metadata_routing=routing):
        if routing:
            selector.set_fit_request(groups=True, sample_weight=True)
            final = Ridge().set_fit_request(sample_weight=False)
            pipeline = make_pipeline(selector, final.set_score_request(sample_weight=True))
        else:
            pipeline = make_pipeline(selector, Ridge())
            given = {f"searchselector__{name}": values for name, values in given.items()}
        assert pipeline.fit(X, y, **given)[0].result_.score == direct
        assert (cross_validate(pipeline, X, y, cv=2, params=given)["test_score"] > 0).all()


@pytest.mark.parametrize("estimator", [None, Ridge(tol=1e-10)])
def test_sparse_input_gives_the_dense_answer_and_stays_sparse(estimator):
    table, target = load_wine(return_X_y=True)
    table, target = table[:, 1:5], table[:, 0]
    selector = ms.SearchSelector(estimator, cv=2)
    dense = clone(selector).fit_transform(table, target)
    assert np.array_equal(selector.fit_transform(sparse.csc_array(table), target).toarray(), dense)


@pytest.mark.parametrize("estimator", [None, Ridge()])
def test_text_dates_and_gaps_come_out_as_they_went_in(estimator):
    frame = pd.DataFrame(
        {
            "build": pd.Series(np.where(X.bmi > 0, "heavy", "light")).mask(X.index % 20 == 0),
            "noise": pd.Categorical(np.resize(list("pqrst"), len(y))),
            "s5": (1000 * X.s5).round().astype("Int64").mask(X.index % 30 == 0),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(1000 * X.bp, unit="D"),
        }
    )
    chosen = ms.SearchSelector(estimator).fit_transform(frame, y)
    pd.testing.assert_frame_equal(chosen, frame.drop(columns="noise"))


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"estimator": Ridge(), "criterion": "bic"}, "not both"),
        ({"estimator": "bic"}, "criterion='bic'"),
        ({"criterion": "bic", "scoring": "r2"}, "not both"),
        ({"keep": ["bmj"]}, "Did you mean 'bmi'"),
        ({"budget": 0}, "at least 1"),
        ({"config": "absent.json"}, "Cannot read the config"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.SearchSelector(**settings).fit(X, y)
