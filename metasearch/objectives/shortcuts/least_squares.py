"""Linear and ridge regression from each fold's Gram matrices."""

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import Floats, Ints, chosen_columns, coefficients, kernel
from metasearch.objectives.fold_data import Prepared
from metasearch.objectives.folds import Split
from metasearch.objectives.shortcuts.base import (
    ERROR_METRICS,
    LEAST_EIGENVALUE,
    Shortcut,
    factorised,
    stays_definite,
)


class LeastSquares(Shortcut):
    """`cutoff` is the share of the largest singular value below which the estimator truncates."""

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
        self._cutoff = (2 * cutoff) ** 2
        weights = np.ones(len(y)) if weights is None else weights
        count = len(self._everything)
        self._train = np.empty((len(splits), count + 1, count + 1))
        self._test = np.empty_like(self._train)
        self._squares = np.empty((len(splits), count))
        self._always_safe = np.empty(len(splits), bool)
        for index, (train, test) in enumerate(splits):
            X_train, X_test = data.fold(index, self._everything)
            learn = np.column_stack([X_train, y[train]])
            origin = learn[0].copy()  # Measured from a row, a constant column is exactly zero.
            learn -= origin
            mean = np.average(learn, axis=0, weights=weights[train])
            learn = (learn - mean) * np.sqrt(weights[train, None])
            check = (np.column_stack([X_test, y[test]]) - origin - mean) * np.sqrt(
                weights[test, None]
            )
            gram = learn.T @ learn
            self._squares[index] = squares = np.diag(gram)[:-1] + alpha
            gram[self._everything, self._everything] = np.where(squares > 0, squares, 1)
            lengths = np.append(np.sqrt(np.diag(gram)[:-1]), 1)
            self._train[index] = gram / np.outer(lengths, lengths)
            centred = y[test] - np.average(y[test], weights=weights[test])
            total = weights[test] @ centred**2 if metric == "r2" else weights[test].sum()
            usable = metric != "r2" or np.ptp(y[test][weights[test] > 0]) > 0
            check /= lengths
            self._test[index] = check.T @ check / (total if usable else np.nan)
            self._always_safe[index] = squares.all() and _is_safe(
                self._train[index], self._everything, squares, self._cutoff
            )

    def parts(self, subset: int) -> list[float]:
        return _scores(
            subset.to_bytes(self._n_bytes, "little"),
            self._starts,
            self._train,
            self._test,
            self._squares,
            self._always_safe,
            self._cutoff,
            self._metric,
        ).tolist()


@kernel
def _is_safe(gram: Floats, columns: Ints, squares: Floats, cutoff: float) -> bool:
    """Well conditioned both as correlations, for us, and in its own units, for the estimator."""
    trace = 0.0
    for column in columns:
        trace += squares[column]
    shifts = np.empty(len(columns))
    for position, column in enumerate(columns):
        truncated = cutoff * trace / squares[column] if squares[column] > 0 else 0.0
        shifts[position] = LEAST_EIGENVALUE + truncated
    return trace > 0 and stays_definite(gram, columns, shifts)


@kernel
def _scores(
    packed: bytes,
    starts: Ints,
    train: Floats,
    test: Floats,
    squares: Floats,
    always_safe: NDArray[np.bool_],
    cutoff: float,
    metric: int,
) -> Floats:
    columns = chosen_columns(packed, starts, 1)
    count, target = len(columns) - 1, columns[-1]
    scores = np.empty(len(train))
    for fold in range(len(train)):
        scores[fold] = np.nan
        if not (always_safe[fold] or _is_safe(train[fold], columns[:count], squares[fold], cutoff)):
            continue
        weights = coefficients(factorised(train[fold], columns, count), count, count)
        error = magnitude = test[fold, target, target]
        for row in range(count):
            products = test[fold, columns[row]]
            across = -products[target]
            for column in range(np.uint64(row)):
                across += weights[column] * products[np.uint64(columns[column])]
            square = weights[row] ** 2 * products[columns[row]]
            error += square + 2 * weights[row] * across
            magnitude += square
        if error > 1e-6 * magnitude:  # Otherwise cancellation has taken too many digits.
            scores[fold] = 1 - error if metric == 0 else -error if metric == 1 else -np.sqrt(error)
    return scores
