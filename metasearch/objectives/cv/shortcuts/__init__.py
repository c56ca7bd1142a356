"""Fold scores without fitting the estimator, for settings where they are the estimator's own.

A shortcut answers NaN for a fold that it cannot vouch for, and the estimator is fitted instead.
"""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.base import CLASS_METRICS, ERROR_METRICS, Shortcut
from metasearch.objectives.cv.shortcuts.discriminant import Discriminant
from metasearch.objectives.cv.shortcuts.least_squares import LeastSquares
from metasearch.objectives.cv.shortcuts.neighbours import Neighbours
from metasearch.objectives.cv.shortcuts.tree import Tree

_MOST_STORED_NUMBERS = 50_000_000
#: Past this, the estimator's trees and blocked kernels catch up with a full distance matrix.
_MOST_DISTANCES = 4_000_000


def choose(
    model: Any,
    metric: str,
    data: Prepared,
    splits: list[Split],
    y: NDArray,
    weights: NDArray | None,
) -> Shortcut | None:
    n_rows, n_columns = data.design.matrix.shape
    if y.ndim > 1 or min(len(test) for _, test in splits) < (2 if metric == "r2" else 1):
        return None
    if weights is not None and not all(weights[rows].any() for split in splits for rows in split):
        return None
    kind = type(model)
    if metric not in (CLASS_METRICS if is_classifier(model) else ERROR_METRICS):
        return None
    if kind in (DecisionTreeClassifier, DecisionTreeRegressor):
        plain = weights is None and not data.has_gaps and isinstance(model.random_state, int)
        return Tree(model, metric, data, splits, y) if plain else None
    if kind in (KNeighborsClassifier, KNeighborsRegressor):
        usable = isinstance(model.n_neighbors, int) and all(
            0 < model.n_neighbors < len(train) <= _MOST_DISTANCES / len(test)
            for train, test in splits
        )
        if usable and _changes_only(model, "n_neighbors", "n_jobs"):
            return Neighbours(model, metric, data, splits, y)
    if len(splits) * n_columns**2 > _MOST_STORED_NUMBERS:
        return None
    if kind is LinearRegression and _changes_only(model, "n_jobs", "tol"):
        return LeastSquares(0.0, model.tol, metric, data, splits, y, weights)
    if kind is Ridge and _changes_only(model, "alpha", "random_state"):
        usable = isinstance(model.alpha, int | float) and model.alpha > 0
        return LeastSquares(model.alpha, 0.0, metric, data, splits, y, weights) if usable else None
    if kind is LinearDiscriminantAnalysis and _changes_only(model):
        stored = sum(len(test) for _, test in splits) * n_columns
        every_class_trains = all(set(y[train]) == set(y) for train, _ in splits)
        if every_class_trains and stored <= max(_MOST_STORED_NUMBERS, n_rows * n_columns):
            return Discriminant(metric, data, splits, y)
    return None


def _changes_only(model: Any, *allowed: str) -> bool:
    """Whether every other setting is the default, including those of future versions."""
    defaults = type(model)().get_params()
    return all(
        name in allowed or (type(value) is type(defaults[name]) and value == defaults[name])
        for name, value in model.get_params().items()
    )
