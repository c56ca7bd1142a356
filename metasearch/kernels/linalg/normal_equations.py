"""Each fold's normal equations, solved for any subset as a truncated SVD would solve them.

- `grams[fold]` holds the inner products of unit-length columns, then a column for each right-hand
  side.
- `lengths[fold]` holds the columns' lengths in the estimator's own units.
- `roots[fold]` holds their QR factor, which tells exact dependence from near.
- `cutoff` is the share of the largest singular value below which the estimator truncates.
"""

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.cholesky import coefficients, gather, reduce_row, solve_reduced
from metasearch.kernels.primitives import at_once, square
from metasearch.kernels.vectors import dot, subtract

#: Below this eigenvalue of the correlations, a Gram matrix loses the eighth digit.
LEAST_EIGENVALUE = 1e-7
#: How far the predictions of a solution may be from the estimator's.
ERROR_BOUND = 1e-9
#: A combination of unit columns that is shorter than this is zero but for rounding.
_EXACT = 1e-11
#: A singular value this many times the cutoff is kept, however the estimator rounds.
_MARGIN = 1.01


@kernel
def solve_folds(
    columns: Ints,
    grams: Floats,
    roots: Floats,
    lengths: Floats,
    always_safe: NDArray[np.bool_],
    cutoff: float,
) -> tuple[Floats, Ints]:
    """Return each fold's minimum-norm solution for each right-hand side, and its rank.

    `columns` ends with those of the right-hand sides. The rank is -1 where the estimator's solution
    could be another. `always_safe` flags the folds in which no subset needs that check.
    """
    n_rhs = grams.shape[1] - lengths.shape[1]
    count = len(columns) - n_rhs
    solutions, ranks = np.zeros((len(grams), n_rhs, count)), np.full(len(grams), -1)
    chosen, independent = columns[:count], np.empty(count, np.int64)
    for fold in range(len(grams)):
        gram, scales = grams[fold], lengths[fold]
        block, rank = gather(gram, columns), 0
        for pivot in range(count):
            reduce_row(block, pivot)
            if block[pivot, pivot] > LEAST_EIGENVALUE:
                independent[rank] = chosen[pivot]
                rank += 1
            else:
                block[pivot, pivot] = 0
        if not (always_safe[fold] or is_safe(gram, independent[:rank], scales, cutoff, chosen)):
            continue
        if rank == count:
            for rhs in range(n_rhs):
                weights = coefficients(block, count, count + rhs)
                for position in at_once(count):
                    solutions[fold, rhs, position] = weights[position]
        elif not _minimum_norm_solutions(
            block, columns, gram, roots[fold], scales, cutoff, solutions[fold]
        ):
            continue
        ranks[fold] = rank
    return solutions, ranks


@kernel
def _trace(gram: Floats, columns: Ints, lengths: Floats) -> float:
    """Return the trace of these columns' Gram matrix, in the estimator's units."""
    trace = 0.0
    for column in columns:
        trace += gram[column, column] * square(lengths[column])
    return trace


@kernel
def is_safe(gram: Floats, columns: Ints, lengths: Floats, cutoff: float, among: Ints) -> bool:
    """Tell whether columns are well conditioned, both as correlations and in their own units.

    Our solution needs the first, and the estimator's the second. The test is whether the Gram
    matrix stays positive definite when its diagonal is lowered. The trace of the columns `among`
    bounds the largest eigenvalue.
    """
    trace = _trace(gram, among, lengths)
    block = gather(gram, columns)
    for pivot, column in enumerate(columns):
        reduce_row(block, pivot)
        block[pivot, pivot] -= LEAST_EIGENVALUE + trace * square(_MARGIN * cutoff / lengths[column])
        if not block[pivot, pivot] > 0:
            return False
    return trace > 0


@kernel
def _minimum_norm_solutions(
    block: Floats,
    columns: Ints,
    gram: Floats,
    root: Floats,
    lengths: Floats,
    cutoff: float,
    solutions: Floats,
) -> bool:
    """Fill in the pseudo-inverse's solutions, for columns of which some depend on others.

    It builds a basis of the null space, and projects that out of the right-hand sides and of the
    solutions. Returns False if a dependence is not exact, or the estimator might not truncate it.
    """
    n_rhs = len(gram) - len(lengths)
    count = len(columns) - n_rhs
    scales = np.empty(count)
    for position in range(count):
        scales[position] = lengths[columns[position]]
    truncated = (square(cutoff) / (4 * count) - 1e-28) * _trace(gram, columns[:count], lengths)
    n_dependent = 0
    for pivot in range(count):
        n_dependent += not block[pivot, pivot] > 0
    null_basis, n_null = np.zeros((n_dependent, count)), 0  # Orthonormal in the estimator's units.
    for pivot in range(count):
        if block[pivot, pivot] > 0:
            continue
        vector = null_basis[n_null]
        vector[pivot] = -1 / scales[pivot]
        for position, weight in enumerate(coefficients(block, pivot, pivot)):
            vector[position] = weight / scales[position]
        _project_away(vector, null_basis[:n_null])
        n_null += 1
        length, scaled, combination = np.sqrt(dot(vector, vector)), 0.0, np.zeros(root.shape[1])
        for position in range(pivot + 1):
            vector[position] /= length
            weight = vector[position] * scales[position]
            scaled += square(weight)
            subtract(combination, root[columns[position]], weight)
        if not dot(combination, combination) < min(truncated, square(_EXACT) * scaled):
            return False
    for rhs in range(n_rhs):
        values = solutions[rhs]
        for position in range(count):
            values[position] = gram[columns[position], columns[count + rhs]] * scales[position]
        _project_away(values, null_basis[:n_null])
        for position in at_once(count):
            values[position] /= scales[position]
        solve_reduced(block, values)
        for position in at_once(count):
            values[position] /= scales[position]
        _project_away(values, null_basis[:n_null])
        for position in range(count):
            values[position] *= scales[position]
    return True


@kernel
def _project_away(vector: Floats, directions: Floats) -> None:
    """Remove from `vector`, in place, its components along some orthonormal directions."""
    for row in range(len(directions)):
        subtract(vector, directions[row], dot(vector, directions[row]))
