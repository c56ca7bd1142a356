"""Each fold's normal equations, solved for any subset as a truncated SVD would solve them."""

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import (
    Floats,
    Ints,
    coefficients,
    dot,
    gather,
    kernel,
    reduce_row,
    subtract,
)

#: Below this eigenvalue of the correlations, a Gram matrix loses the eighth digit.
_LEAST_EIGENVALUE = 1e-7
#: A combination of unit columns that is shorter than this is zero but for rounding.
_EXACT = 1e-11


class Systems:
    """`cutoff` is the share of the largest singular value below which the estimator truncates."""

    def __init__(self, n_folds: int, n_columns: int, n_sides: int, cutoff: float) -> None:
        self._cutoff = float(cutoff)
        #: Correlations, then a column for each right-hand side.
        self._grams = np.zeros((n_folds, n_columns + n_sides, n_columns + n_sides))
        #: The columns in few coordinates. Unlike correlations, they tell zero from nearly zero.
        self._roots = np.zeros((n_folds, n_columns, 0))
        self._lengths = np.ones((n_folds, n_columns))
        self._always_safe = np.zeros(n_folds, bool)

    def set(self, fold: int, X: Floats, sides: Floats, ridge: float = 0.0) -> Floats:
        """Pose `(X'X + ridge) w = sides`. Solutions will be `w` times the lengths returned."""
        count, gram, lengths = X.shape[1], self._grams[fold], self._lengths[fold]
        products = X.T @ X + ridge * np.eye(count)
        np.sqrt(np.diag(products), out=lengths, where=np.diag(products) > 0)
        gram[:count, :count] = products / np.outer(lengths, lengths)
        gram[:count, count:] = sides / lengths[:, None]
        everything = np.arange(count)
        self._always_safe[fold] = _is_safe(gram, everything, lengths, self._cutoff, everything)
        if self._cutoff and not self._always_safe[fold]:
            root = np.transpose(np.linalg.qr(np.nan_to_num(X) / lengths, mode="r"))
            if (missing := root.shape[1] - self._roots.shape[2]) > 0:
                self._roots = np.pad(self._roots, ((0, 0), (0, 0), (0, missing)))
            self._roots[fold, :, : root.shape[1]] = root
        return lengths

    def arguments(self) -> tuple:
        """What `solve` takes after the fold and the columns."""
        return self._grams, self._roots, self._lengths, self._always_safe, self._cutoff


@kernel
def solve(
    fold: int,
    columns: Ints,
    grams: Floats,
    roots: Floats,
    lengths: Floats,
    always_safe: NDArray[np.bool_],
    cutoff: float,
) -> tuple[Floats, int]:
    """Each side's shortest solution (none if the estimator's could be another), and the rank."""
    n_sides = grams.shape[1] - lengths.shape[1]
    count = len(columns) - n_sides
    chosen, solutions = columns[:count], np.empty((n_sides, count))
    block, independent, rank = gather(grams[fold], columns), np.empty(count, np.int64), 0
    for pivot in range(count):
        reduce_row(block, pivot)
        if block[pivot, pivot] > _LEAST_EIGENVALUE:
            independent[rank] = chosen[pivot]
            rank += 1
        else:
            block[pivot, pivot] = 0
    if not always_safe[fold]:
        if not _is_safe(grams[fold], independent[:rank], lengths[fold], cutoff, chosen):
            return solutions[:0], 0
        if rank < count:
            return _shortest(block, columns, grams[fold], roots[fold], lengths[fold], cutoff), rank
    for side in range(n_sides):
        for position, weight in enumerate(coefficients(block, count, count + side)):
            solutions[side, position] = weight
    return solutions, count


@kernel
def _trace(gram: Floats, columns: Ints, lengths: Floats) -> float:
    trace = 0.0
    for column in columns:
        trace += gram[column, column] * lengths[column] ** 2
    return trace


@kernel
def _is_safe(gram: Floats, columns: Ints, lengths: Floats, cutoff: float, among: Ints) -> bool:
    """Well conditioned both as correlations, for us, and in its own units, for the estimator."""
    trace = _trace(gram, among, lengths)
    block = gather(gram, columns)
    for pivot, column in enumerate(columns):
        reduce_row(block, pivot)
        block[pivot, pivot] -= _LEAST_EIGENVALUE + trace * (2 * cutoff / lengths[column]) ** 2
        if not block[pivot, pivot] > 0:
            return False
    return trace > 0


@kernel
def _shortest(
    block: Floats, columns: Ints, gram: Floats, root: Floats, lengths: Floats, cutoff: float
) -> Floats:
    """The pseudo-inverse's solutions, where some columns depend on others, as all levels do."""
    n_sides = len(gram) - len(lengths)
    count = len(columns) - n_sides
    units, solutions = np.empty(count), np.empty((n_sides, count))
    for position in range(count):
        units[position] = lengths[columns[position]]
    truncated = (cutoff**2 / (4 * count) - 1e-28) * _trace(gram, columns[:count], lengths)
    null, found = np.zeros((count, count)), 0  # Orthonormal in the estimator's units.
    for pivot in range(count):
        if block[pivot, pivot] > 0:
            continue
        vector = null[found]
        vector[pivot] = -1 / units[pivot]
        for position, weight in enumerate(coefficients(block, pivot, pivot)):
            vector[position] = weight / units[position]
        _project(vector, null[:found])
        found += 1
        length, scaled, combination = np.sqrt(dot(vector, vector)), 0.0, np.zeros(root.shape[1])
        for position in range(pivot + 1):
            vector[position] /= length
            weight = vector[position] * units[position]
            scaled += weight**2
            subtract(combination, root[columns[position]], weight)
        if not dot(combination, combination) < min(truncated, _EXACT**2 * scaled):
            return solutions[:0]
    for side in range(n_sides):
        values = solutions[side]
        for position in range(count):
            values[position] = gram[columns[position], columns[count + side]] * units[position]
        _project(values, null[:found])
        for pivot in range(count):  # The projected side goes through the elimination again.
            value = values[pivot] / units[pivot]
            for earlier in range(pivot):
                if block[earlier, earlier] > 0:
                    value -= block[earlier, pivot] * block[earlier, count] / block[earlier, earlier]
            block[pivot, count] = value
        for position, weight in enumerate(coefficients(block, count, count)):
            values[position] = weight / units[position]
        _project(values, null[:found])
        for position in range(count):
            values[position] *= units[position]
    return solutions


@kernel
def _project(vector: Floats, directions: Floats) -> None:
    """Take orthonormal directions out of a vector."""
    for row in range(len(directions)):
        subtract(vector, directions[row], dot(vector, directions[row]))
