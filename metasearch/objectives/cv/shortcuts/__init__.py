"""Fast paths: fold scores that equal the estimator's own, computed by kernels without fitting it.

A shortcut answers NaN for a fold that it cannot vouch for, and the estimator is fitted instead. To
add one, derive from `base.Shortcut` and list it in `_BY_MODEL`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.objectives.cv.fold_data import EncodedFoldData, RawFoldData
from metasearch.objectives.cv.shortcuts import compiled_metric
from metasearch.objectives.cv.shortcuts.base import CvSetup, Shortcut, Unsupported
from metasearch.objectives.cv.shortcuts.discriminant import DiscriminantShortcut
from metasearch.objectives.cv.shortcuts.least_squares import least_squares_shortcut
from metasearch.objectives.cv.shortcuts.logistic import LogisticShortcut
from metasearch.objectives.cv.shortcuts.neighbours import NeighboursShortcut
from metasearch.objectives.cv.shortcuts.restricted import Restricted
from metasearch.objectives.cv.shortcuts.tree import tree_shortcut
from metasearch.support.arrays import Split
from metasearch.support.errors import MetasearchError

_BY_MODEL: dict[type, Any] = {
    LinearRegression: least_squares_shortcut,
    Ridge: least_squares_shortcut,
    RidgeClassifier: least_squares_shortcut,
    LinearDiscriminantAnalysis: DiscriminantShortcut,
    LogisticRegression: LogisticShortcut,
    KNeighborsClassifier: NeighboursShortcut,
    KNeighborsRegressor: NeighboursShortcut,
    DecisionTreeClassifier: tree_shortcut,
    DecisionTreeRegressor: tree_shortcut,
}


def choose(
    model: Any,
    metric: str,
    data: RawFoldData | EncodedFoldData,
    splits: list[Split],
    y: NDArray,
    weights: NDArray | None,
) -> Shortcut:
    """Build the shortcut for this model and metric, or raise `Unsupported` with the reason."""
    if type(model) not in _BY_MODEL:
        raise Unsupported(f"there is no kernel for {type(model).__name__}")
    if isinstance(data, RawFoldData):
        raise Unsupported(data.reason)
    if y.ndim > 1 or y.dtype.names:
        raise Unsupported("there are several targets")
    classes = None
    if is_classifier(model):
        classes, y = np.unique(y, return_inverse=True)
    if metric == "score":
        raise Unsupported("the scorer is not given by name")
    if not compiled_metric.supported(metric, classes):
        raise Unsupported(f"no kernel computes {metric} for this target")
    weights = np.ones(len(y)) if weights is None else weights
    if not all(weights[rows].any() for split in splits for rows in split):
        raise Unsupported("a fold has no weight")
    setup = CvSetup(model, metric, data, splits, y, classes, weights)
    build = _BY_MODEL[type(model)]
    try:
        shortcut = build(setup)
    except MetasearchError:
        raise
    except (TypeError, ValueError) as error:  # The estimator's own fit will say which.
        raise Unsupported("a setting is not valid") from error
    # A tree works in single precision whatever it is given; a scaler before it does not.
    if data.plain.singles and (data.scales or build is not tree_shortcut):
        which = "subsets that it rounds to single precision (convert the table to float64)"
        return Restricted(setup, shortcut, data.plain.in_single_precision, which)
    return shortcut
