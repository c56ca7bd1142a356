"""The deviance and rank of a subset, for the information criteria of a generalised linear model.

Columns are centred and of unit length, and the intercept is the last.
"""

import numpy as np

from metasearch.kernels.cholesky import (
    chosen_columns,
    coefficients,
    dot,
    empty_block,
    gather,
    reduce_row,
)
from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm import Model
from metasearch.kernels.newton import CONVERGED, minimise, solve_reduced
from metasearch.kernels.products import add_combination, add_gram

SMALL_PIVOT = 1e-7
#: A combination of unit columns that is shorter than this is zero but for rounding.
DEPENDENT = 1e-10


@kernel
def fit(
    packed: bytes, starts: Ints, model: Model, gram: Floats, guide: Floats, full_rank: bool
) -> tuple[float, int]:
    """The deviance is NaN if columns are nearly, but not exactly, dependent.

    `gram` is the columns' inner products. `guide` is the Hessian at the fit of all columns, with
    one more row for its product with that fit. Both are empty for a wide table.
    """
    columns = chosen_columns(packed, starts, 1)
    if not full_rank:
        columns = _independent(model[1], gram, columns)
    if not len(columns):
        return np.nan, 0
    point, block = np.zeros(len(columns)), guide
    if len(guide):  # The start depends on the subset alone, so no call changes a later one.
        block = gather(guide, columns)
        for row in range(len(columns)):
            reduce_row(block, row)
            point[row] = guide[-1, columns[row]]
        solve_reduced(block, point)
    loss = minimise(model, columns, np.zeros(len(columns)), point, block, CONVERGED)
    return 2 * loss, len(columns) - 1


@kernel
def _independent(X: Floats, gram: Floats, columns: Ints) -> Ints:
    """Those that do not depend on earlier ones, or none if that is in doubt."""
    count = len(columns) - 1
    if len(gram):
        block = gather(gram, columns[:count])
    else:
        block = empty_block(count, count)
        add_gram(X, columns[:count], X[-1], block)
    kept, rank = columns.copy(), 0
    for pivot in range(count):
        reduce_row(block, pivot)
        if block[pivot, pivot] > SMALL_PIVOT:
            kept[rank] = columns[pivot]
            rank += 1
            continue
        block[pivot, pivot] = 0.0
        residual = X[columns[pivot]].copy()
        weights = coefficients(block, pivot, pivot)
        for earlier in range(pivot):
            weights[earlier] *= -1
        add_combination(X, columns[:pivot], weights, np.int64(0), residual)
        if dot(residual, residual) > DEPENDENT**2:
            return kept[:0]
    kept[rank] = columns[count]
    return kept[: rank + 1]
