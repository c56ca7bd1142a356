"""Least squares on a subset of centred, unit-length columns. The target is the last column.

`gram` holds the columns' inner products. Row `j` of `root` is column `j` of their QR factor R,
which has the same inner products without their squared condition number.
"""

import numpy as np

from metasearch.objectives.cholesky import (
    Floats,
    Ints,
    chosen_columns,
    coefficients,
    dot,
    empty_block,
    gather,
    kernel,
    reduce_row,
    reduce_row_until,
    subtract,
)
from metasearch.objectives.simd import LANES

#: Residual sums of squares below this share of the total are rounding noise: an exact fit.
EXACT_FIT = 1e-20
_SMALL_PIVOT = 1e-7
_ROUNDING = 2.2e-16
#: The Gram matrix is trusted while it moves the log-likelihood by less than this.
_LIKELIHOOD_ERROR = 1e-8
#: In importances only: it lets dependent columns share theirs rather than all have none.
_RIDGE = 1e-3


@kernel
def fit(gram: Floats, root: Floats, noise: Floats, columns: Ints, n_rows: int) -> tuple[float, int]:
    """The residual sum of squares, as a share of the total, and the rank of the columns.

    A column is dependent when its residual is within the largest `noise` among the columns.
    """
    count = len(columns) - 1
    block = gather(gram, columns)
    rank = 0
    tolerance = 0.0
    for pivot in range(count):
        tolerance = max(tolerance, noise[columns[pivot]])
        reduce_row(block, pivot)
        if block[pivot, pivot] > _SMALL_PIVOT:
            rank += 1
        elif _residual(root, columns, coefficients(block, pivot, pivot)) <= tolerance**2:
            block[pivot, pivot] = 0.0
        else:
            return _fit_by_qr(root, noise, columns)
    reduce_row(block, count)
    rss = block[count, count]
    amplification = 1.0
    for weight in coefficients(block, count, count):
        amplification += weight * weight
    if n_rows * _ROUNDING * amplification > _LIKELIHOOD_ERROR * rss:
        return _fit_by_qr(root, noise, columns)
    return rss, rank


@kernel
def _residual(root: Floats, columns: Ints, weights: Floats) -> float:
    """What is left of the next column after `weights` times the earlier ones, squared."""
    column = columns[len(weights)]
    residual = root[column, : column + 1].copy()
    for position, weight in enumerate(weights):
        subtract(residual, root[columns[position]], weight)
    return dot(residual, residual)


@kernel
def _fit_by_qr(root: Floats, noise: Floats, columns: Ints) -> tuple[float, int]:
    vectors, rank = project_out(root, noise, columns, len(columns) - 1)
    rss = dot(vectors[-1], vectors[-1])
    return (rss if rss > noise[-1] ** 2 else EXACT_FIT), rank


@kernel
def project_out(root: Floats, noise: Floats, columns: Ints, count: int) -> tuple[Floats, int]:
    """The columns after the first `count`, less their fit on those; and the rank of those.

    Gram-Schmidt with pivoting: slower than Cholesky, but it tells near dependence from exact.
    """
    vectors = np.empty((len(columns), root.shape[1]))
    lengths = np.empty(len(columns))
    tolerance = 0.0
    for position, column in enumerate(columns):
        for row in range(root.shape[1]):
            vectors[position, row] = root[column, row]
        lengths[position] = dot(root[column], root[column])
        if position < count:
            tolerance = max(tolerance, noise[column])
    rank = 0
    while rank < count:
        pivot = 0
        for other in range(count):
            pivot = other if lengths[other] > lengths[pivot] else pivot
        length = lengths[pivot]
        if length <= tolerance**2:
            break
        lengths[pivot] = 0.0
        rank += 1
        for other in range(len(columns)):
            if lengths[other] > 0:
                vector = vectors[other]
                subtract(vector, vectors[pivot], dot(vector, vectors[pivot]) / length)
                lengths[other] = dot(vector, vector)
    return vectors[count:], rank


@kernel
def score(
    packed: bytes,
    gram: Floats,
    root: Floats,
    noise: Floats,
    starts: Ints,
    by_rank: Floats,
    n_rows: int,
    logarithmic: bool,
    costs: Floats | None,
) -> float:
    """An information criterion, or else adjusted R squared. `by_rank` holds what rank adds.

    It also fills `costs`, if given, as entering a kernel takes about as long as a fit.
    """
    columns = chosen_columns(packed, starts, 1)
    if costs is not None:
        _add_drop_costs(gram, columns, starts, costs)
    rss, rank = fit(gram, root, noise, columns, n_rows)
    return n_rows * np.log(rss) + by_rank[rank] if logarithmic else 1.0 - rss * by_rank[rank]


@kernel
def _add_drop_costs(gram: Floats, columns: Ints, starts: Ints, costs: Floats) -> None:
    """For each feature, the fit that is lost without one of its columns, on average."""
    count = len(columns) - 1
    # Reducing [gram, target, identity] leaves the inverse of the triangular factor on the right.
    middle = (count + LANES) & -LANES
    block = empty_block(count, middle + count)
    weights, variances = np.zeros(count), np.zeros(count)
    for row in range(count):
        at, source = np.uint64(row), np.uint64(columns[row])
        for column in range(at, np.uint64(count + 1)):
            block[at, column] = gram[source, np.uint64(columns[column])]
        block[row, row] += _RIDGE
        block[row, middle + row] = 1.0
    for row in range(count):
        at = np.uint64(row)
        reduce_row_until(block, row, middle + row)
        inverse, along = 1 / block[row, row], block[row, count]
        for column in range(np.uint64(row + 1)):
            factor = block[at, np.uint64(middle) + column]
            weights[column] += factor * along * inverse
            variances[column] += factor * factor * inverse
    feature = 0
    for position in range(count):
        while starts[feature + 1] <= columns[position]:
            feature += 1
        width = starts[feature + 1] - starts[feature]
        costs[feature] += weights[position] ** 2 / (variances[position] * width)
