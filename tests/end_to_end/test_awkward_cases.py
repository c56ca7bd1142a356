"""Inputs on which feature selectors commonly go wrong."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import metasearch as ms
from metasearch.families import default_family
from metasearch.workflow.problem.holdout import Holdout
from metasearch.workflow.problem.observations import Observations
from metasearch.workflow.problem.splitting import k_folds, set_aside
from metasearch.workflow.problem.task import CrossValidationTask
from metasearch.workflow.validation import estimate_search


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1))
    return pd.DataFrame(values[:, 1:]).add_prefix("c"), values[:, 0]


def chosen(selector):
    return selector.get_feature_names_out().tolist()


def test_a_pipeline_gets_slices_with_names_and_dtypes():
    X, error = noise(60, 2)
    X["word"] = np.resize(["p", "q", "r"], 60)
    y = X.c0 + 3 * (X.word == "q") + error / 10
    by_dtype = (OneHotEncoder(), make_column_selector(dtype_exclude="number"))
    model = make_pipeline(make_column_transformer(by_dtype, remainder="passthrough"), Ridge())
    selector = ms.SearchSelector(model, cv=2, max_features=2)
    assert make_pipeline(selector, model).fit(X, y).score(X, y) > 0.95
    assert chosen(selector) == model.feature_names_in_.tolist() == ["c0", "word"]


@pytest.mark.parametrize(
    "model", [make_pipeline(SimpleImputer(), Ridge()), DecisionTreeRegressor(random_state=0)]
)
def test_a_blank_cell_is_left_to_a_model_that_handles_it(model):
    X, error = noise(60, 3)
    y = X.c0 + error / 10
    X.iloc[4, 0] = np.nan
    selector = ms.SearchSelector(model, cv=3).fit(X, y)
    assert "c0" in chosen(selector)
    truth = cross_val_score(model, selector.transform(X), y, cv=3).mean()
    assert selector.result_.score == pytest.approx(truth)


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_backward_search_keeps_every_column_that_is_needed(estimator):
    X, error = noise(60, 4)
    selector = ms.SearchSelector(estimator, config="backward").fit(X, X.sum(axis=1) + error / 10)
    assert selector.support_.all()


def test_every_subset_meets_the_same_unseeded_folds():
    X, y = noise(40, 3)
    tested = []

    def scorer(model, X_test, y_test):
        tested.append(tuple(y_test))
        return model.score(X_test, y_test)

    ms.SearchSelector(Ridge(), cv=KFold(4, shuffle=True), scoring=scorer, random_state=None).fit(
        X, y
    )
    assert (len(tested), len(set(tested))) == (7 * 4, 4)


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(random_state=0)])
def test_the_reported_score_is_the_chosen_subsets(model):
    X, y = noise(60, 20)
    selector = ms.SearchSelector(model, budget=60).fit(X, y)
    again = cross_val_score(model, selector.transform(X), y).mean()
    assert selector.result_.score == pytest.approx(again, abs=1e-8)


def test_on_pure_noise_the_held_out_estimate_says_chance():
    rows = Observations(noise(80, 40)[0], np.arange(80) % 2, default_family(has_classes=True))
    task = CrossValidationTask(observations=rows, estimator=LDA())
    result, holdout = ms.search(task.objective()), Holdout(k_folds(rows, 5, shuffle=True, seed=0))
    estimate = estimate_search(task, holdout, result.mask, lambda t: ms.search(t.objective()).mask)
    assert result.score > 0.68
    assert estimate.selected == pytest.approx(0.5, abs=0.13)


def test_a_category_is_all_in_or_all_out():
    X, error = noise(80, 2)
    X["kind"] = np.resize(list("pqrs"), 80)
    assert chosen(ms.SearchSelector().fit(X, 5 * (X.kind == "r") + error)) == ["kind"]


def test_no_finished_call_is_paid_for_twice(tmp_path):
    finished, fails_on = [], 25

    def fragile(mask):
        if len(finished) + 1 == fails_on:
            raise OSError("out of disk")
        finished.append(mask.tobytes())
        return mask @ np.arange(-6, 6)

    objective = ms.Function(fragile, 12, name="fragile")
    with pytest.raises(ms.MetasearchError, match="out of disk"):
        ms.search(objective, budget=40, cache=tmp_path / "scores.db")
    fails_on = None
    result = ms.search(objective, budget=40, cache=tmp_path / "scores.db")
    assert finished.pop() == result.mask.tobytes()  # Scored again, in case of noise.
    assert result.calls == len(finished) == len(set(finished)) == 40


def test_a_hopeless_enumeration_is_refused_with_its_size_and_time():
    with pytest.raises(ms.MetasearchError, match=r"1\.15e18.*years"):
        ms.exhaustive(ms.CrossValidated(DecisionTreeRegressor(), *noise(50, 60)))


def test_a_pickled_selector_gives_the_same_output_in_a_new_process():
    X, y = noise(50, 6)
    selector = ms.SearchSelector(Ridge(), config=ms.Genetic(), budget=20).fit(X, y)
    code = (
        "import pickle, sys; s, X = pickle.load(sys.stdin.buffer); print(s.transform(X).tolist())"
    )
    there = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((selector, X)))
    assert there.decode().strip() == str(selector.transform(X).tolist())


@pytest.mark.parametrize("searcher", [None, "genetic", "cma-es"])
def test_a_seed_gives_one_history_and_leaves_global_generators_alone(searcher):
    X, y = noise(40, 8)
    traces = []
    for _ in range(2):
        random.random(), np.random.random()
        before = pickle.dumps((random.getstate(), np.random.get_state()))
        selector = ms.SearchSelector(
            DecisionTreeRegressor(), config=searcher, cv=KFold(2, shuffle=True), budget=20
        )
        traces.append(selector.fit(X, y).result_.trace)
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before
    assert traces[0] == traces[1]


def test_nan_scores_never_win_and_are_counted():
    X, y = noise(30, 3)

    def up_to(most):
        return lambda model, X, y: X.shape[1] if X.shape[1] <= most else np.nan

    with pytest.warns(UserWarning, match="4 of 7"):
        result = ms.SearchSelector(Ridge(), scoring=up_to(1)).fit(X, y).result_
    assert (result.score, result.failed_calls) == (1, 4)
    with pytest.raises(ms.MetasearchError, match=r"finite|NaN"):
        ms.SearchSelector(Ridge(), scoring=up_to(0)).fit(X, y)


@pytest.mark.parametrize("names", [list("abc"), [0, 1, 2], ["a", 1, 2]])
@pytest.mark.parametrize("text", [False, True])
def test_reordered_columns_are_an_error(names, text):
    X, y = noise(30, 3)
    X = (X.assign(c2=np.resize(["p", "q"], 30)) if text else X).set_axis(names, axis=1)
    with pytest.raises((ValueError, TypeError), match=r"same order|string names"):
        ms.SearchSelector().fit(X, y).transform(X.iloc[:, ::-1])


def test_weights_decide_which_rows_count():
    X, error = noise(100, 2)
    odd = np.arange(100) % 2
    y = np.where(odd, X.c0, X.c1) + error / 10
    for estimator in None, Ridge():
        selector = ms.SearchSelector(estimator, max_features=1)
        assert chosen(selector.fit(X, y, sample_weight=odd)) == ["c0"]
        assert chosen(selector.fit(X, y, sample_weight=1 - odd)) == ["c1"]


def test_a_groups_rows_never_train_its_own_test():
    X, y = noise(12, 1)
    groups = np.tile(np.arange(12), 5)
    selector = ms.SearchSelector(DecisionTreeRegressor())
    assert selector.fit(X.iloc[groups], y[groups]).result_.score == 1
    assert selector.fit(X.iloc[groups], y[groups], groups=groups).result_.score < 0.5


def test_future_rows_never_train():
    time = np.arange(60.0)

    def lead(model, X, y):
        return y.min() - model.predict(X).max()

    selector = ms.SearchSelector(DecisionTreeRegressor(), cv=TimeSeriesSplit(), scoring=lead)
    assert selector.fit(time[:, None], time).result_.score == 1


@pytest.mark.parametrize("role", ["groups", "times"])
def test_outer_folds_and_rows_set_aside_respect_groups_and_time(role):
    X, y = noise(90, 2)
    labels = np.random.default_rng(0).integers(0, 20, 90)
    rows = Observations(X, y, default_family(has_classes=False), **{role: labels})
    for train, test in [*k_folds(rows, 4, shuffle=True, seed=0), set_aside(rows, 0.25, seed=0)]:
        assert not set(labels[train]) & set(labels[test])
        assert role == "groups" or labels[train].max() < labels[test].min()


def test_a_refit_on_a_new_target_reads_nothing_stale(tmp_path):
    X, _ = noise(50, 3)
    selector = ms.SearchSelector(DecisionTreeRegressor(), max_features=1, cache=tmp_path / "s.db")
    assert [chosen(selector.fit(X, X[name])) for name in X] == [[name] for name in X]


def test_no_saturated_model_wins_on_a_wide_table():
    with pytest.warns(UserWarning, match=r"capped at 8 features.*ebic"):
        assert ms.SearchSelector().fit(*noise(30, 60)).support_.sum() <= 8


def test_the_targets_own_ingredients_are_named():
    X, _ = noise(50, 6)
    with pytest.warns(UserWarning, match="exact combination of c1, c4"):
        selector = ms.SearchSelector().fit(X, X.c1 + X.c4)
    assert chosen(selector) == ["c1", "c4"]
    assert np.isfinite(selector.result_.score)


@pytest.mark.filterwarnings("ignore:.*finite score")
@pytest.mark.parametrize("estimator", [None, LinearRegression(), LDA()])
def test_constant_and_duplicated_columns_add_nothing(estimator):
    X, error = noise(60, 1)
    y = X.c0 + error / 3
    y = y > 0 if isinstance(estimator, LDA) else y
    selector = ms.SearchSelector(estimator).fit(X.assign(copy=X.c0, flat=1.0), y)
    assert chosen(selector) in (["c0"], ["copy"])
    assert chosen(selector.fit(X, y)) == ["c0"]


def test_a_class_with_fewer_rows_than_folds_is_named():
    y = ["rare"] * 2 + ["common", "usual"] * 24
    with pytest.warns(UserWarning, match=r"'rare' has fewer rows \(2\) than there are folds"):
        ms.SearchSelector().fit(noise(50, 3)[0], y)
