"""The usual ways to choose features for LightGBM. Each is set to take about `seconds` of CPU."""

import time

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.feature_selection import RFECV
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

FOLDS = 5


def lightgbm(classes, **settings):
    kind = LGBMClassifier if classes else LGBMRegressor
    return kind(n_jobs=1, verbose=-1, importance_type="gain", **settings)


def held_out_loss(columns, X, y, X_test, y_test, classes):
    """The loss of the final model, which is the same for every method."""
    columns = sorted(columns)
    model = lightgbm(classes).fit(X[:, columns], y)
    if classes:
        return log_loss(y_test, model.predict_proba(X_test[:, columns]), labels=model.classes_)
    return mean_squared_error(y_test, model.predict(X_test[:, columns]))


def _folds(classes):
    return (StratifiedKFold if classes else KFold)(FOLDS, shuffle=True, random_state=0)


def _gains(X, y, classes):
    return lightgbm(classes).fit(X, y).feature_importances_


def _affordable_fits(X, y, classes, seconds):
    """The fits that `seconds` pay for, if they have half of the columns on average."""
    began = time.process_time()
    _gains(X[:, ::2], y, classes)
    return seconds / (time.process_time() - began)


def _best_first(gains):
    return np.argsort(-gains, kind="stable")


def gain(X, y, classes, seconds):
    """Rank by gain, averaged over refits on four fifths of the rows, and choose k by folds."""
    deadline, rng = time.process_time() + seconds, np.random.default_rng(0)
    sizes = np.unique(np.geomspace(1, X.shape[1], 14).round().astype(int))
    losses, gains = np.zeros(len(sizes)), _gains(X, y, classes)
    for train, test in _folds(classes).split(X, y):
        in_fold = _gains(X[train], y[train], classes)
        gains += in_fold
        rows = X[train], y[train], X[test], y[test], classes
        losses += [held_out_loss(_best_first(in_fold)[:size], *rows) for size in sizes]
    while time.process_time() < deadline:
        rows = rng.permutation(len(y))[: len(y) * 4 // 5]
        gains += _gains(X[rows], y[rows], classes)
    order = _best_first(gains).tolist()
    return {"order": order, "columns": order[: sizes[losses.argmin()]]}


def rfe(X, y, classes, seconds):
    """Eliminate by gain: one column a fit, or if time is short, more while many are left."""
    steps = int(_affordable_fits(X, y, classes, seconds))
    sizes = np.arange(X.shape[1] - 1, 0, -1)
    if steps < len(sizes):
        sizes = np.unique(np.geomspace(1, sizes[0], steps).round().astype(int))[::-1]
    order, alive = np.arange(X.shape[1]), X.shape[1]
    for size in sizes:
        order[:alive] = order[_best_first(_gains(X[:, order[:alive]], y, classes))]
        alive = size
    return {"order": order.tolist()}


def rfecv(X, y, classes, seconds):
    steps = _affordable_fits(X, y, classes, seconds) / (FOLDS + 0.5)
    search = RFECV(
        lightgbm(classes),
        step=max(1, round(X.shape[1] / steps)),
        cv=_folds(classes),
        scoring="neg_log_loss" if classes else "neg_mean_squared_error",
    )
    return {"columns": search.fit(X, y).get_support(indices=True).tolist()}


def boruta(X, y, classes, seconds):
    """Keep the confirmed and the tentative columns. It stops early once all are decided."""
    from boruta import BorutaPy

    search = BorutaPy(
        lightgbm(classes, max_depth=5),  # Its authors advise a depth of 3 to 7.
        n_estimators=100,
        max_iter=int(_affordable_fits(X, y, classes, seconds)),
        random_state=0,
    ).fit(X, y)
    kept = search.support_ | search.support_weak_
    return {
        "columns": np.flatnonzero(
            kept if kept.any() else search.ranking_ == search.ranking_.min()
        ).tolist()
    }


PEERS = {"gain": gain, "RFE": rfe, "RFECV": rfecv, "Boruta": boruta}
