"""Each fold's normal equations, solved for any subset as a truncated SVD would solve them."""

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.cholesky import coefficients, dot, gather, reduce_row, subtract

#: Below this eigenvalue of the correlations, a Gram matrix loses the eighth digit.
LEAST_EIGENVALUE = 1e-7
#: How far the predictions of a solution may be from the estimator's.
DOUBT = 1e-9
#: A combination of unit columns that is shorter than this is zero but for rounding.
_EXACT = 1e-11


@kernel
def solve_folds(
    columns: Ints,
    grams: Floats,
    roots: Floats,
    lengths: Floats,
    always_safe: NDArray[np.bool_],
    cutoff: float,
) -> tuple[Floats, Ints]:
    """Each fold's shortest solution for each side, and its rank.

    The rank is -1 where the estimator's solution could be another.
    """
    n_sides = grams.shape[1] - lengths.shape[1]
    count = len(columns) - n_sides
    solutions, ranks = np.zeros((len(grams), n_sides, count)), np.full(len(grams), -1)
    chosen, independent = columns[:count], np.empty(count, np.int64)
    for fold in range(len(grams)):
        gram, units = grams[fold], lengths[fold]
        block, rank = gather(gram, columns), 0
        for pivot in range(count):
            reduce_row(block, pivot)
            if block[pivot, pivot] > LEAST_EIGENVALUE:
                independent[rank] = chosen[pivot]
                rank += 1
            else:
                block[pivot, pivot] = 0
        if not (always_safe[fold] or is_safe(gram, independent[:rank], units, cutoff, chosen)):
            continue
        if rank == count:
            for side in range(n_sides):
                for position, weight in enumerate(coefficients(block, count, count + side)):
                    solutions[fold, side, position] = weight
        elif not _shortest(block, columns, gram, roots[fold], units, cutoff, solutions[fold]):
            continue
        ranks[fold] = rank
    return solutions, ranks


@kernel
def _trace(gram: Floats, columns: Ints, lengths: Floats) -> float:
    trace = 0.0
    for column in columns:
        trace += gram[column, column] * lengths[column] ** 2
    return trace


@kernel
def is_safe(gram: Floats, columns: Ints, lengths: Floats, cutoff: float, among: Ints) -> bool:
    """Well conditioned both as correlations, for us, and in its own units, for the estimator."""
    trace = _trace(gram, among, lengths)
    block = gather(gram, columns)
    for pivot, column in enumerate(columns):
        reduce_row(block, pivot)
        block[pivot, pivot] -= LEAST_EIGENVALUE + trace * (2 * cutoff / lengths[column]) ** 2
        if not block[pivot, pivot] > 0:
            return False
    return trace > 0


@kernel
def _shortest(
    block: Floats,
    columns: Ints,
    gram: Floats,
    root: Floats,
    lengths: Floats,
    cutoff: float,
    solutions: Floats,
) -> bool:
    """Fill in the pseudo-inverse's solutions, if some columns depend exactly on others."""
    n_sides = len(gram) - len(lengths)
    count = len(columns) - n_sides
    units = np.empty(count)
    for position in range(count):
        units[position] = lengths[columns[position]]
    truncated = (cutoff**2 / (4 * count) - 1e-28) * _trace(gram, columns[:count], lengths)
    dependent = 0
    for pivot in range(count):
        dependent += not block[pivot, pivot] > 0
    null, found = np.zeros((dependent, count)), 0  # Orthonormal in the estimator's units.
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
            return False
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
    return True


@kernel
def _project(vector: Floats, directions: Floats) -> None:
    """Take orthonormal directions out of a vector."""
    for row in range(len(directions)):
        subtract(vector, directions[row], dot(vector, directions[row]))
