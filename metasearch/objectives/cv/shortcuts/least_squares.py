"""Linear and ridge regression from each fold's Gram matrices."""

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats
from metasearch.kernels.least_squares import fold_scores
from metasearch.kernels.systems import solve
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.base import ERROR_METRICS, Shortcut
from metasearch.objectives.cv.shortcuts.systems import Systems


class LeastSquares(Shortcut):
    def __init__(
        self,
        alpha: float,
        cutoff: float,
        metric: str,
        data: Prepared,
        splits: list[Split],
        y: NDArray,
        weights: NDArray | None,
    ) -> None:
        super().__init__(data)
        self._metric = ERROR_METRICS.index(metric)
        weights = np.ones(len(y)) if weights is None else weights
        count = len(self._everything)
        systems = Systems(len(splits), count, 1, cutoff)
        self._test = np.empty((len(splits), count + 1, count + 1))
        self._variances = np.empty((len(splits), count))
        for index, (train, test) in enumerate(splits):
            X_train, X_test = data.fold(index, self._everything)
            learn, check = np.column_stack([X_train, y[train]]), np.column_stack([X_test, y[test]])
            # Measured from a row, a constant column is exactly zero.
            origin = learn[weights[train].argmax()].copy()
            mean = np.average(learn - origin, axis=0, weights=weights[train])
            for values, rows in (learn, train), (check, test):
                values -= origin
                values -= mean
                values *= np.sqrt(weights[rows, None])
            X, target = learn[:, :-1], learn[:, -1:]
            lengths = systems.set(index, X, X.T @ target, alpha)
            check[:, :-1] /= lengths
            self._variances[index] = X_train.var(axis=0) / lengths**2
            centred = y[test] - np.average(y[test], weights=weights[test])
            total = weights[test] @ centred**2 if metric == "r2" else weights[test].sum()
            usable = metric != "r2" or np.ptp(y[test][weights[test] > 0]) > 0
            self._test[index] = check.T @ check / (total if usable else np.nan)
        self._systems = systems.arguments()

    def importances(self, subset: int, index: int) -> Floats | None:
        columns = self.columns(subset, 1)
        solutions, _ = solve(index, columns, *self._systems)
        return solutions[0] ** 2 * self._variances[index, columns[:-1]] if len(solutions) else None

    def parts(self, subset: int) -> list[float]:
        packed = subset.to_bytes(self._n_bytes, "little")
        return fold_scores(packed, self._starts, self._test, self._metric, self._systems).tolist()
