"""Fold scores without fitting the estimator, for settings where they are the estimator's own.

A shortcut answers NaN for a fold that it cannot vouch for, and the estimator is fitted instead.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.objectives.cv.fold_data import AsGiven, Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts import scores
from metasearch.objectives.cv.shortcuts.base import Job, Shortcut, Unsupported
from metasearch.objectives.cv.shortcuts.discriminant import Discriminant
from metasearch.objectives.cv.shortcuts.least_squares import least_squares
from metasearch.objectives.cv.shortcuts.logistic import LogisticFits
from metasearch.objectives.cv.shortcuts.neighbours import Neighbours
from metasearch.objectives.cv.shortcuts.tree import tree

_BY_MODEL: dict[type, Any] = {
    LinearRegression: least_squares,
    Ridge: least_squares,
    RidgeClassifier: least_squares,
    LinearDiscriminantAnalysis: Discriminant,
    LogisticRegression: LogisticFits,
    KNeighborsClassifier: Neighbours,
    KNeighborsRegressor: Neighbours,
    DecisionTreeClassifier: tree,
    DecisionTreeRegressor: tree,
}


def choose(
    model: Any,
    metric: str,
    data: AsGiven | Prepared,
    splits: list[Split],
    y: NDArray,
    weights: NDArray | None,
) -> Shortcut:
    """Raises `Unsupported`, with the reason, if there is none."""
    if type(model) not in _BY_MODEL:
        raise Unsupported(f"there is no kernel for {type(model).__name__}")
    if isinstance(data, AsGiven):
        raise Unsupported(data.reason)
    if y.ndim > 1 or y.dtype.names:
        raise Unsupported("there are several targets")
    classes = None
    if is_classifier(model):
        classes, y = np.unique(y, return_inverse=True)
    if metric == "score":
        raise Unsupported("the scorer is not given by name")
    if not scores.supported(metric, classes):
        raise Unsupported(f"no kernel computes {metric} for this target")
    weights = np.ones(len(y)) if weights is None else weights
    if not all(weights[rows].any() for split in splits for rows in split):
        raise Unsupported("a fold has no weight")
    return _BY_MODEL[type(model)](Job(model, metric, data, splits, y, classes, weights))
