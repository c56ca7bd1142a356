"""Awkward little tables, and `cross_val_score` as the judge of a fast path."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metasearch as ms
from metasearch.engine.bits import from_flags

ROWS = 90
FOLDS = KFold(3, shuffle=True, random_state=0)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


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
    if X.select_dtypes("number").shape == X.shape and X.notna().all(axis=None):
        return cross_val_score(model, X, y, cv=cv, scoring=scoring).mean()
    X, scores = pd.concat([pd.get_dummies(X[[name]], dtype=float) for name in X], axis=1), []
    for train, test in cv.split(X):
        whole = X.fillna(X.iloc[train].median()).to_numpy()
        scores += [*cross_val_score(model, whole, y, cv=[(train, test)], scoring=scoring)]
    return np.mean(scores)


def fast_share(objective, chosen):
    return np.mean(
        [np.isfinite(objective._shortcut.score_folds(from_flags(mask))) for mask in chosen]
    )


def assert_agrees(model, X, y, chosen, cv=FOLDS, scoring=None):
    objective = ms.CrossValidated(model, X, y, cv, scoring)
    for mask in chosen:
        truth = expected(model, X.loc[:, mask], y, cv, scoring)
        assert objective(mask) == pytest.approx(truth, rel=1e-8, abs=1e-8), X.columns[mask]
    return objective


def weighted(model, X, y, weights, scoring, cv=FOLDS):
    """`cross_val_score` of a bare estimator, with the weights in its fit and in the scorer."""
    with config_context(enable_metadata_routing=True):
        model = clone(model).set_fit_request(sample_weight=True)
        scorer = get_scorer(scoring).set_score_request(sample_weight=True)
        given = {"cv": cv, "scoring": scorer, "params": {"sample_weight": weights}}
        return cross_val_score(model, X, y, **given).mean()
