"""Linear and ridge regression, and the ridge classifier, from each fold's Gram matrices."""

from numbers import Real

import numpy as np
from sklearn.linear_model import LinearRegression

from metasearch.kernels.linalg.least_squares import fold_scores, predict
from metasearch.objectives.absorbing import WideCategoricals, check_levels
from metasearch.objectives.cv import inspection
from metasearch.objectives.cv.shortcuts.base import CvSetup, ScoreAndImportances, Shortcut
from metasearch.objectives.cv.shortcuts.compiled_metric import OF_SQUARES
from metasearch.objectives.cv.shortcuts.normal_equations import NormalEquations
from metasearch.support.arrays import Floats


def least_squares_shortcut(setup: CvSetup) -> Shortcut:
    """Build the shortcut for `LinearRegression`, `Ridge` or `RidgeClassifier`."""
    model = setup.model
    if type(model) is LinearRegression:
        setup.allow_only("n_jobs", "tol")
        alpha, cutoff = 0.0, model.tol
    else:
        setup.allow_only("alpha", "random_state", "solver")
        if not (isinstance(model.alpha, Real) and model.alpha > 0):  # type: ignore[operator]
            raise setup.refusal("alpha")
        if model.solver not in ("auto", "cholesky", "svd"):
            raise setup.refusal("solver")
        alpha, cutoff = float(model.alpha), 0.0
    check_levels(setup.data.design.starts)
    setup.require_room(len(setup.splits) * int(setup.data.design.starts[-1]) ** 2)
    setup.require_every_class()
    return (_FromSquares if setup.metric in OF_SQUARES else _FromPredictions)(setup, alpha, cutoff)


class _LeastSquares(Shortcut):
    """Each training fold's centred normal equations. A subclass scores their solutions."""

    route = "compiled least squares on each fold's Gram matrix"

    def __init__(self, setup: CvSetup, alpha: float, cutoff: float) -> None:
        super().__init__(setup)
        count, targets = len(self._all_columns), setup.y[:, None]
        if setup.classes is not None:  # Each class is 1 against -1; of two, only the second.
            first = 1 if len(setup.classes) == 2 else 0
            targets = 2.0 * (targets == np.arange(first, len(setup.classes))) - 1
        self._n_rhs = targets.shape[1]
        wide = WideCategoricals(self._starts)
        self.cheap = not wide.features
        self._equations = equations = NormalEquations(len(setup.splits), wide, self._n_rhs, cutoff)
        self._variances = np.empty((len(setup.splits), count))
        for index, (train, test) in enumerate(setup.splits):
            X_train, X_test = setup.data.fold(index, self._all_columns)
            weights = setup.weights[train]
            variances = inspection.variances(X_train, weights)
            _centre(X_train, X_test, weights)
            y_train, y_test = targets[train], targets[test]
            means = _centre(y_train, y_test, weights)
            X_train *= np.sqrt(weights[:, None])
            lengths = equations.set(
                index, X_train, X_train.T @ (y_train * np.sqrt(weights[:, None])), alpha
            )
            self._variances[index] = variances / lengths**2
            X_test /= lengths
            self._keep_tests(index, X_test, y_test, means)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        """Store what scoring needs of a fold's test rows. `means` are the training targets'."""
        raise NotImplementedError

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        columns = self.columns(subset, self._n_rhs)
        solutions, ranks = self._equations.solve(subset, columns)
        importances = (solutions**2).sum(axis=1) * self._variances[:, columns[: -self._n_rhs]]
        return [
            (None, by_column if rank >= 0 else None)
            for by_column, rank in zip(importances, ranks, strict=True)
        ]


def _centre(train: Floats, test: Floats, weights: Floats) -> Floats:
    """Centre both arrays in place on the training rows' weighted mean, and return that mean.

    A row is subtracted first, so that a constant column becomes exactly zero.
    """
    origin = train[weights.argmax()].copy()
    train -= origin
    test -= origin
    mean = weights @ train / weights.sum()
    train -= mean
    test -= mean
    return origin + mean


class _FromSquares(_LeastSquares):
    """Scores squared errors from the test rows' Gram matrix, at a cost independent of the rows."""

    def __init__(self, setup: CvSetup, alpha: float, cutoff: float) -> None:
        self._kind, width = OF_SQUARES[setup.metric], setup.data.design.starts[-1] + 1
        self._test_grams = np.empty((len(setup.splits), width, width))
        super().__init__(setup, alpha, cutoff)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        setup, test = self._setup, self._setup.splits[index][1]
        y, weights = setup.y[test], setup.weights[test]
        total = weights.sum()
        if setup.metric == "r2":
            spread = weights @ (y - np.average(y, weights=weights)) ** 2
            total = spread if np.ptp(y[weights > 0]) > 0 else np.nan
        weighted = np.hstack([X, targets]) * np.sqrt(weights[:, None])
        self._test_grams[index] = weighted.T @ weighted / total

    def score_folds(self, subset: int) -> list[float]:
        columns = self.columns(subset, 1)
        solved = self._equations.solve(subset, columns)
        return fold_scores(columns, *solved, self._test_grams, self._kind).tolist()


class _FromPredictions(_LeastSquares):
    """Scores any metric by predicting the test rows."""

    def __init__(self, setup: CvSetup, alpha: float, cutoff: float) -> None:
        self._metric = setup.compile_metric(setup.splits, decisions=True)
        shape = int(setup.data.design.starts[-1]), int(self._metric.ends[-1])
        setup.require_room(shape[0] * shape[1])
        self._X_test = np.empty(shape)
        n_outputs = 1 if setup.classes is None else len(setup.classes)
        self._means = np.zeros((len(setup.splits), n_outputs))
        super().__init__(setup, alpha, cutoff)

    def _keep_tests(self, index: int, X: Floats, targets: Floats, means: Floats) -> None:
        self._X_test[:, slice(*self._metric.ends[index : index + 2])] = X.T
        self._means[index, -len(means) :] = means

    def score_folds(self, subset: int) -> list[float]:
        columns = self.columns(subset, self._n_rhs)
        solved = self._equations.solve(subset, columns)
        outputs, error_bounds = predict(
            columns, *solved, self._means, self._X_test, self._metric.ends
        )
        return self._metric(outputs, error_bounds, self._X_test, columns[: -self._n_rhs])
