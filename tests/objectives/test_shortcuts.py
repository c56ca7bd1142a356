"""Every fast path against `cross_val_score`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import metasearch as ms
from metasearch.engine.bits import from_flags

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = 90
FOLDS = KFold(3, shuffle=True, random_state=0)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


#: Each model, and its number of classes.
MODELS = {
    "linear": (LinearRegression(), 0),
    "scaled linear": (scaled(LinearRegression()), 0),
    "ridge": (Ridge(0.3), 0),
    "scaled ridge": (scaled(Ridge(10)), 0),
    "lda": (LDA(), 2),
    "lda of four": (LDA(), 4),
    "scaled lda": (scaled(LDA()), 3),
    "knn": (KNeighborsClassifier(4), 3),
    "scaled knn": (scaled(KNeighborsClassifier()), 2),
    "knn regressor": (scaled(KNeighborsRegressor(3)), 0),
}
#: Each changes the first columns of a plain table.
TABLES = {
    "plain": lambda X, rng: {},
    "gaps": lambda X, rng: {"a": X.a.mask(rng.random(ROWS) < 0.2), "b": X.b.mask(X.c > 1)},
    "categories": lambda X, rng: {
        "a": np.where(X.a > 0, "high", "low"),
        "b": rng.choice(list("pqrs"), ROWS),
    },
    "rare levels": lambda X, rng: {
        "a": ["only", *rng.choice(list("pq"), ROWS - 1)],
        "b": ["once", "twice", "twice", *rng.choice(list("pqr"), ROWS - 3)],
    },
    "constant": lambda X, rng: {"a": 0.0, "b": 7.0},
    "duplicates": lambda X, rng: {"a": X.d, "b": 2 * X.c - X.e},
    "units": lambda X, rng: {"a": X.a * 300 + 1e4, "b": X.b / 30},
}
#: Here the estimator itself may have to answer.
HOSTILE_TABLES = {
    "inexact constant": lambda X, rng: {"a": 0.1},
    "nearly duplicate": lambda X, rng: {"a": X.d + 1e-5 * X.a, "b": X.e + 3e-8 * X.b},
    "single precision sum": lambda X, rng: {"a": (X.c + X.d).astype("f4").astype(float)},
    "extreme units": lambda X, rng: {"a": X.a * 1e7, "b": X.b * 1e-7, "c": X.c + 1e6},
    "tied distances": lambda X, rng: dict(X.round()),
}


def table(n_classes, change=TABLES["plain"], seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(ROWS, 7)), columns=list("abcdefg"))
    y = X.to_numpy() @ rng.normal(size=7) + rng.normal(size=ROWS)
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 0.9, n_classes + 1)[1:-1]))
    return X.assign(**change(X, rng)), y


def masks(width, seed=0, count=3):
    drawn = np.random.default_rng(seed).random((count, width)) < 0.5
    return [np.ones(width, bool), np.arange(width) == 4, *drawn[drawn.any(axis=1)]]


def expected(model, X, y, cv, scoring=None):
    """`cross_val_score`, with levels as columns and each training fold's medians in the gaps."""
    X, scores = pd.concat([pd.get_dummies(X[[name]], dtype=float) for name in X], axis=1), []
    for train, test in cv.split(X):
        whole = X.fillna(X.iloc[train].median()).to_numpy()
        scores += [*cross_val_score(model, whole, y, cv=[(train, test)], scoring=scoring)]
    return np.mean(scores)


def fast_share(objective, chosen):
    return np.mean([np.isfinite(objective._shortcut.parts(from_flags(mask))) for mask in chosen])


def assert_agrees(model, X, y, chosen, cv=FOLDS, scoring=None):
    objective = ms.CrossValidated(model, X, y, cv, scoring)
    for mask in chosen:
        truth = expected(model, X.loc[:, mask], y, cv, scoring)
        assert objective(mask) == pytest.approx(truth, rel=1e-8, abs=1e-8), X.columns[mask]
    return objective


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


@pytest.mark.parametrize("kind", ["plain", "categories"])
@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(max_features=2, class_weight="balanced", random_state=1),
        DecisionTreeRegressor(max_depth=3, random_state=0),
    ],
    ids=repr,
)
def test_a_bare_tree_skips_checks_and_scores_the_same(model, kind):
    X, y = table(3 * is_classifier(model), TABLES[kind])
    y = np.array(["ant", "bee", "cat"])[y] if is_classifier(model) else y
    assert fast_share(assert_agrees(model, X, y, masks(7)), masks(7)) == 1


@pytest.mark.parametrize("kind", ["units", "rare levels"])
@pytest.mark.parametrize("name", ["linear", "scaled ridge", "lda", "lda of four"])
def test_quick_importances_are_the_estimators(name, kind):
    model, n_classes = MODELS[name]
    objective = ms.CrossValidated(model, *table(n_classes, TABLES[kind]), FOLDS)
    assert objective._shortcut.importances(0b1101011, 0) is not None
    quick = objective._ranking(0b1101011)
    objective._shortcut = None
    for ours, theirs in zip(quick, objective._ranking(0b1101011), strict=True):
        assert ours == pytest.approx(theirs)


class Shrunk(Ridge):
    def predict(self, X):
        return super().predict(X) / 2


@pytest.mark.parametrize(
    "model, scoring",
    [
        (LinearRegression(fit_intercept=False), None),
        (LinearRegression(positive=True), None),
        (LinearRegression(), "neg_mean_absolute_error"),
        (scaled(LinearRegression()), lambda model, X, y: model[-1].coef_[0]),
        (Ridge(solver="lsqr", tol=0.1), None),
        (Ridge(0), None),
        (Shrunk(), None),
        (make_pipeline(MinMaxScaler(), Ridge()), None),
        (make_pipeline(StandardScaler(with_std=False), Ridge()), None),
        (LDA(solver="lsqr", shrinkage=0.5), None),
        (LDA(priors=[0.9, 0.1]), None),
        (LDA(tol=0.9), None),
        (LDA(), "roc_auc"),
        (KNeighborsClassifier(weights="distance"), None),
        (KNeighborsRegressor(p=1), None),
    ],
)
def test_other_settings_and_scorers_fit_the_estimator(model, scoring):
    X, y = table(2 * is_classifier(model))
    assert assert_agrees(model, X, y, masks(7, count=0), scoring=scoring)._shortcut is None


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
