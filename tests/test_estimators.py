"""`SubsetRegressor` and `SubsetClassifier`."""

import pickle

import numpy as np
import pytest
from helpers.tables import shops
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import metasearch as ms

QUICK = {"cv": 2, "budget": 5}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([ms.SubsetRegressor(**QUICK), ms.SubsetClassifier(**QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def sparse_truth(seed, width):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3000, width)) + 0.5 * rng.normal(size=(3000, 1))
    return X, X[:, :4] @ [2, -2, 1.5, -1], rng


@pytest.mark.parametrize("width", [40, 400])
def test_it_beats_the_lasso_with_fewer_features_where_few_matter(width):
    X, truth, rng = sparse_truth(width, width)
    y = truth + rng.normal(size=len(X))
    ours, lasso = (m.fit(X[:90], y[:90]) for m in (ms.SubsetRegressor(cv=5), LassoCV(alphas=30)))
    losses = [mean_squared_error(y[90:], model.predict(X[90:])) for model in (ours, lasso)]
    assert losses[0] < losses[1] and ours.get_support()[:4].all()
    assert ours.get_support().sum() <= 0.7 * np.count_nonzero(lasso.coef_)


def test_probabilities_of_a_rare_class_are_nearly_those_of_the_true_features():
    X, truth, rng = sparse_truth(0, 20)
    y = np.where(truth + rng.logistic(size=len(X)) > 5, "ill", "well")
    ours = ms.SubsetClassifier(cv=4).fit(X[:600], y[:600])
    told = LogisticRegression().fit(X[:600, :4], y[:600])
    assert ours.get_support()[:4].all() and ours.get_support().sum() < 10
    best = log_loss(y[600:], told.predict_proba(X[600:, :4]))
    assert log_loss(y[600:], ours.predict_proba(X[600:])) < 1.1 * best


def test_a_target_that_two_columns_add_up_to_takes_no_third():
    X = np.random.default_rng(0).normal(size=(150, 8))
    assert ms.SubsetRegressor().fit(X, 2 * X[:, 0] + X[:, 1]).get_support().sum() == 2


def test_pure_noise_is_reported_as_chance():
    rng = np.random.default_rng(0)
    model = ms.SubsetRegressor(cv=5).fit(rng.normal(size=(60, 80)), rng.normal(size=60))
    assert model.held_out_.selected < 0.1


def test_groups_keep_a_rows_twins_out_of_its_folds():
    rng = np.random.default_rng(0)
    groups = np.arange(100) // 5
    X, y = rng.normal(size=(20, 25))[groups], rng.normal(size=20)[groups]
    assert ms.SubsetRegressor(cv=4, budget=5).fit(X, y).held_out_.selected > 0.8
    assert ms.SubsetRegressor(cv=4, budget=5).fit(X, y, groups=groups).held_out_.selected < 0.4


X = shops()
y = X.pop("sales")
COSTS = {"area": 10, "rent": 1, "staff": 1, "region": 3, "opened": 2}


@pytest.mark.parametrize(
    "settings, features",
    [
        ({}, ["area", "region", "opened"]),
        ({"max_features": 1}, ["area"]),
        ({"penalty": 100}, ["area"]),
        ({"keep": ["rent"], "max_features": 2}, ["area", "rent"]),
        ({"feature_groups": [["area", "staff"]]}, ["area", "staff", "region", "opened"]),
        ({"costs": COSTS, "max_cost": 5}, ["region", "opened"]),
        ({"min_features": 5}, list(X)),
    ],
)
def test_constraints_are_obeyed(settings, features):
    model = ms.SubsetRegressor(cv=3, **settings).fit(X, y)
    assert model.model_.features == features == list(X.columns[model.get_support()])
    costs, losses = zip(*((one.cost, one.loss) for one in model.front_), strict=True)
    assert (np.diff(costs) > 0).all() and (np.diff(losses) < 0).all()


def test_new_rows_need_only_the_chosen_columns_in_any_order():
    model, new = ms.SubsetRegressor(cv=3).fit(X, y), shops(50, seed=1)
    predictions = pickle.loads(pickle.dumps(model)).predict(new[["opened", "region", "area"]])
    assert np.abs(predictions - new.sales).mean() < 0.6
    with pytest.raises(ms.MetasearchError, match="lacks region"):
        model.predict(new.drop(columns="region"))


def test_a_gap_is_the_median_and_an_unseen_level_the_average_one():
    model, new = ms.SubsetRegressor(cv=3).fit(X, y), X[:1]
    median = model.predict(new.assign(area=X.area.median()))
    assert model.predict(new.assign(area=None)) == pytest.approx(median)
    average = model.predict(X.assign(area=new.area[0], opened=new.opened[0])).mean()
    with pytest.warns(UserWarning, match="has not seen.*moon"):
        assert model.predict(new.assign(region="moon")) == pytest.approx(average)


def test_an_estimator_gets_features_that_no_line_would_choose():
    table = np.random.default_rng(0).normal(size=(200, 8))
    trees = ExtraTreesRegressor(8, random_state=0)
    model = ms.SubsetRegressor(trees, **QUICK).fit(table, np.abs(table[:, 2]) + table[:, 5] ** 2)
    assert model.get_support(indices=True).tolist() == [2, 5]


@pytest.mark.parametrize(
    "model, message",
    [
        (ms.SubsetRegressor(LogisticRegression()), "cannot use LogisticRegression"),
        (ms.SubsetClassifier(LinearSVC()), "with predict_proba"),
        (ms.SubsetRegressor(scoring="roc_auc"), "does not suit"),
        (ms.SubsetRegressor(max_cost=3), "needs each feature's cost"),
        (ms.SubsetRegressor(costs={"area": 1}), "no cost for rent"),
        (ms.SubsetRegressor(cv=1), "at least 2"),
        (ms.SubsetRegressor(config="absent.json"), "Cannot read the config"),
    ],
)
def test_mistakes_are_named(model, message):
    with pytest.raises(ms.MetasearchError, match=message):
        model.fit(X, y > 3 if isinstance(model, ms.SubsetClassifier) else y)


PLAIN = np.random.default_rng(0).normal(size=(120, 29))
SIGNAL = 2 * PLAIN[:, 0] + PLAIN[:, 1] + PLAIN[:, 28]


@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
def test_class_weights_reach_the_classes_that_they_name(labels):
    X, y = PLAIN[:, :2], np.array(labels)[(SIGNAL > 0) * 1]
    model = LogisticRegression(class_weight={labels[0]: 50})
    ours = ms.SubsetClassifier(model, keep=[0, 1], **QUICK).fit(X, y)
    assert (ours.predict(X) == model.fit(X, y).predict(X)).all()


def test_an_ensemble_whose_members_have_no_importances_is_fitted():
    model = AdaBoostClassifier(LogisticRegression(), n_estimators=2)
    fitted = ms.SubsetClassifier(model, **QUICK).fit(PLAIN[:, :3], SIGNAL > 0)
    assert "x0" in fitted.model_.features


def test_a_large_group_with_the_signal_is_chosen():
    fitted = ms.SubsetRegressor(feature_groups=[range(25)], **QUICK).fit(PLAIN[:, :28], SIGNAL)
    assert "x0" in fitted.model_.features


def test_a_scorer_of_ordered_classes_sees_their_labels():
    places = np.digitize(SIGNAL, [-1, 1])
    errors = [
        ms.SubsetClassifier(scoring="neg_mean_absolute_error", **QUICK)
        .fit(PLAIN[:, :3], step * places + 10)
        .held_out_.selected
        for step in (1, 10)
    ]
    assert errors[1] == pytest.approx(10 * errors[0])


def test_a_cox_model_is_scored_by_concordance():
    times, X = np.exp(-SIGNAL), PLAIN[:, :3]
    fitted = ms.SubsetRegressor(family="cox", **QUICK).fit(X, times, event=np.ones(120))
    risks = fitted.predict(X)
    ordered = (risks[:, None] > risks)[times[:, None] < times]
    assert fitted.score(X, times, event=np.ones(120)) == pytest.approx(ordered.mean())


def test_a_fit_that_was_refused_leaves_the_estimator_unfitted():
    model = ms.SubsetRegressor(keep=["absent"])
    with pytest.raises(ms.MetasearchError):
        model.fit(PLAIN, SIGNAL)
    with pytest.raises(NotFittedError):
        model.predict(PLAIN)


def test_classes_that_are_dates_are_saved_as_dates(tmp_path):
    days = np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]")[(SIGNAL > 0) * 1]
    ms.SubsetClassifier(**QUICK).fit(PLAIN[:, :3], days).save(tmp_path / "model.json")
    assert str(ms.load_model(tmp_path / "model.json").predict(PLAIN[:1, :3])[0]).startswith("202")
