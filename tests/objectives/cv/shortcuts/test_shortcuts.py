"""Every fast path against `cross_val_score`."""

import numpy as np
import pandas as pd
import pytest
from helpers.cv_oracle import (
    FOLDS,
    HOSTILE_TABLES,
    ROWS,
    TABLES,
    assert_agrees,
    fast_share,
    masks,
    scaled,
    table,
)
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

import metasearch as ms

pytestmark = pytest.mark.filterwarnings("ignore")

#: Each model, and its number of classes.
MODELS = {
    "linear": (LinearRegression(), 0),
    "scaled linear": (scaled(LinearRegression()), 0),
    "ridge": (Ridge(0.3), 0),
    "scaled ridge": (scaled(Ridge(10)), 0),
    "lda": (LDA(), 2),
    "lda of four": (LDA(), 4),
    "scaled lda": (scaled(LDA()), 3),
    "ridge classifier": (RidgeClassifier(2), 3),
    "scaled logistic": (scaled(LogisticRegression()), 2),
    "knn": (KNeighborsClassifier(4), 3),
    "scaled knn": (scaled(KNeighborsClassifier()), 2),
    "knn regressor": (scaled(KNeighborsRegressor(3)), 0),
}


@pytest.mark.parametrize("seed, kind", list(enumerate(TABLES)))
@pytest.mark.parametrize("name", MODELS)
def test_the_fast_path_gives_the_estimators_score(name, seed, kind):
    model, n_classes = MODELS[name]
    X, y = table(n_classes, TABLES[kind], seed)
    chosen = masks(7, seed)
    assert fast_share(assert_agrees(model, X, y, chosen), chosen) >= 0.75


@pytest.mark.parametrize("seed, kind", list(enumerate(HOSTILE_TABLES)))
@pytest.mark.parametrize("name", MODELS)
def test_hostile_columns_give_the_estimators_score_too(name, seed, kind):
    model, n_classes = MODELS[name]
    X, y = table(n_classes, HOSTILE_TABLES[kind], seed)
    assert_agrees(model, X, y, masks(7, seed, 2))


@pytest.mark.parametrize("name", ["linear", "scaled ridge", "lda of four"])
def test_more_columns_than_rows(name):
    model, n_classes = MODELS[name]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 100)))
    assert fast_share(assert_agrees(model, X, table(n_classes)[1], masks(100)), masks(100)) > 0.5


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(2, random_state=0)])
@pytest.mark.parametrize(
    "name, scoring",
    [
        ("linear", "neg_mean_squared_error"),
        ("ridge", "neg_root_mean_squared_error"),
        ("knn regressor", "neg_mean_squared_error"),
        ("knn regressor", "neg_root_mean_squared_error"),
        ("lda of four", "balanced_accuracy"),
        ("knn", "balanced_accuracy"),
    ],
)
def test_other_fast_scorers_and_splitters(name, scoring, cv):
    model, n_classes = MODELS[name]
    objective = assert_agrees(model, *table(n_classes), masks(7, count=1), cv, scoring)
    assert fast_share(objective, masks(7)) == 1


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_squared_error"])
@pytest.mark.parametrize("kind", [LinearRegression, Ridge, DecisionTreeRegressor])
@pytest.mark.parametrize("scale", [False, True])
def test_weights_reach_the_final_fit_and_the_scorer(kind, scale, scoring):
    X, y = table(0, TABLES["duplicates"])
    weights = np.random.default_rng(1).integers(0, 4, ROWS) / 2
    with config_context(enable_metadata_routing=True):
        model = kind(random_state=0) if kind is DecisionTreeRegressor else kind()
        model.set_fit_request(sample_weight=True)
        if scale:
            model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        scorer = get_scorer(scoring).set_score_request(sample_weight=True)
        given = {"cv": FOLDS, "scoring": scorer, "params": {"sample_weight": weights}}
        truths = [cross_val_score(model, X.loc[:, mask], y, **given).mean() for mask in masks(7)]
    objective = ms.CrossValidated(model, X, y, FOLDS, scoring, sample_weight=weights)
    assert [objective(mask) for mask in masks(7)] == pytest.approx(truths, rel=1e-8)
    assert kind is DecisionTreeRegressor or fast_share(objective, masks(7)) == 1


@pytest.mark.parametrize("kind", ["units", "rare levels"])
@pytest.mark.parametrize(
    "name", ["linear", "ridge classifier", "lda", "lda of four", "scaled logistic"]
)
def test_quick_importances_are_the_estimators(name, kind):
    model, n_classes = MODELS[name]
    objective = ms.CrossValidated(model, *table(n_classes, TABLES[kind]), FOLDS)
    assert objective._shortcut.fold_importances(0b1101011, 0)[1] is not None
    quick = objective._ranking(0b1101011)
    objective._shortcut = None
    for ours, theirs in zip(quick, objective._ranking(0b1101011), strict=True):
        assert ours == pytest.approx(theirs)


class Shrunk(Ridge):
    def predict(self, X):
        return super().predict(X) / 2


@pytest.mark.parametrize(
    "model, scoring, why",
    [
        (LinearRegression(fit_intercept=False), None, "fit_intercept=False"),
        (LinearRegression(positive=True), None, "positive=True"),
        (LinearRegression(), "neg_median_absolute_error", "neg_median_absolute_error"),
        (scaled(LinearRegression()), lambda model, X, y: model[-1].coef_[0], "scorer"),
        (Ridge(solver="lsqr", tol=0.1), None, "tol=0.1"),
        (Ridge(solver="lsqr"), None, "solver='lsqr'"),
        (Ridge(0), None, "alpha=0"),
        (Shrunk(), None, "Shrunk"),
        (make_pipeline(Normalizer(), Ridge()), None, "pipeline"),
        (make_pipeline(MinMaxScaler(clip=True), Ridge()), None, "pipeline"),
        (RidgeClassifier(class_weight="balanced"), None, "class_weight"),
        (LDA(solver="lsqr", shrinkage=0.5), None, "shrinkage"),
        (LDA(priors=[0.9, 0.1]), None, "priors"),
        (LDA(tol=0.9), None, "tol"),
        (LDA(), "roc_auc_ovo", "roc_auc_ovo"),
        (LogisticRegression(solver="liblinear", random_state=0), None, "solver"),
        (LogisticRegression(solver="newton-cholesky"), None, "solver"),
        (LogisticRegression(solver="saga", l1_ratio=1, random_state=0), None, "l1_ratio"),
        (KNeighborsClassifier(weights="distance"), None, "weights"),
        (KNeighborsClassifier(), "roc_auc", "roc_auc"),
        (KNeighborsRegressor(p=1), None, "p=1"),
    ],
)
def test_other_settings_and_scorers_fit_the_estimator_and_say_why(model, scoring, why):
    X, y = table(2 * is_classifier(model))
    objective = assert_agrees(model, X, y, masks(7, count=0)[:1], scoring=scoring)
    assert objective._shortcut is None
    assert objective.route.startswith("the estimator is fitted") and why in objective.route


@pytest.mark.parametrize(
    "scaler",
    [MinMaxScaler((-1, 2)), MaxAbsScaler(), RobustScaler(), StandardScaler(with_mean=False)],
    ids=repr,
)
def test_other_scalers_are_learnt_once_for_each_fold(scaler):
    X, y = table(2, TABLES["units"])
    model = make_pipeline(scaler, LogisticRegression(C=0.1))
    objective = assert_agrees(model, X, y, masks(7, count=1), scoring="neg_log_loss")
    assert fast_share(objective, masks(7)) == 1


def test_single_precision_is_left_to_the_estimator():
    X, y = table(0)
    X = X.astype("f4")  # Its rounding depends on the layout, so the oracle gets this very frame.
    objective, truth = (
        ms.CrossValidated(Ridge(), X, y, FOLDS),
        cross_val_score(Ridge(), X, y, cv=FOLDS),
    )
    assert objective._shortcut is None
    assert objective([True] * 7) == pytest.approx(truth.mean(), abs=1e-12)


def test_a_tie_that_decides_a_vote_is_left_to_the_estimator():
    X, y = table(2, HOSTILE_TABLES["tied distances"])
    assert fast_share(ms.CrossValidated(KNeighborsClassifier(), X, y), masks(7)[1:2]) == 0


@pytest.mark.parametrize(
    "file, name",
    [
        *((file, "lda") for file in ("sonar", "ionosphere", "dna", "musk", "spambase")),
        ("sonar", "scaled knn"),
        ("house_prices_213", "scaled linear"),
        ("house_prices_raw", "scaled linear"),
        ("house_prices_raw", "scaled ridge"),
    ],
)
def test_real_tables_seldom_need_the_estimator(public_data, file, name):
    frame = pd.read_csv(public_data / f"{file}.csv")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    X = X.fillna(dict.fromkeys(X.select_dtypes("str"), "(missing)"))
    chosen = masks(X.shape[1], count=30)[2:]
    assert fast_share(assert_agrees(MODELS[name][0], X, y, chosen[:2]), chosen) > 0.95
