"""Least squares on a subset of centred, unit-length columns. The target is the last column.

`gram` holds the columns' inner products. Row `j` of `root` is column `j` of their QR factor R,
which has the same inner products without their squared condition number. `by_rank` holds what the
criterion makes of each rank.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, inlined, kernel
from metasearch.kernels.linalg.cholesky import (
    chosen_columns,
    coefficients,
    dot,
    empty_block,
    gather,
    reduce_row,
    reduce_row_beside_identity,
    subtract,
)
from metasearch.kernels.simd import LANES

#: Residual sums of squares below this share of the total are rounding noise: an exact fit.
EXACT_FIT = 1e-20
_SMALL_PIVOT = 1e-7
_ROUNDING = 2.2e-16
#: The Gram matrix is trusted while it moves the log-likelihood by less than this.
_LIKELIHOOD_ERROR = 1e-8
#: In importances only: it lets dependent columns share theirs rather than all have none.
_RIDGE = 1e-3


def empty_model(n_rows: float, logarithmic: bool, width: int, depth: int) -> Floats:
    """One array for all that scoring needs: passing several takes nearly as long as a small fit."""
    model = np.empty(4 + width * (width + depth + 2))
    model[:4] = n_rows, logarithmic, width, depth
    return model


@inlined
def parts_of(model: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Views of `gram`, `root`, `noise` and `by_rank`."""
    width, depth = int(model[2]), int(model[3])
    root_at = 4 + width * width
    noise_at = root_at + width * depth
    gram, root = model[4:root_at], model[root_at:noise_at]
    noise, by_rank = model[noise_at : noise_at + width], model[noise_at + width :]
    return gram.reshape(width, width), root.reshape(width, depth), noise, by_rank


@inlined
def _criterion(model: Floats, rss: float, of_rank: float) -> float:
    """An information criterion, or else adjusted R squared."""
    n_rows, logarithmic = model[0], model[1]
    return n_rows * np.log(rss) + of_rank if logarithmic else 1.0 - rss * of_rank


@kernel
def fit(
    gram: Floats, root: Floats, noise: Floats, columns: Ints, n_rows: float
) -> tuple[float, int]:
    """The residual sum of squares, as a share of the total, and the rank of the columns.

    A column is dependent when its residual is within the largest `noise` among the columns.
    """
    count = len(columns) - 1
    if count > root.shape[1]:  # More columns than rows: QR stops at the rank, Cholesky would not.
        return _fit_by_qr(root, noise, columns)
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
def score(packed: bytes, model: Floats, starts: Ints, costs: Floats | None) -> float:
    """The criterion. It also fills `costs`, if given, which saves entering a second kernel."""
    gram, root, noise, by_rank = parts_of(model)
    columns = chosen_columns(packed, starts, 1)
    if costs is not None:
        _add_drop_costs(gram, columns, starts, costs)
    rss, rank = fit(gram, root, noise, columns, int(model[0]))
    return _criterion(model, rss, by_rank[rank])


@kernel
def score_additions(packed: bytes, model: Floats, starts: Ints) -> Floats:
    """For each feature, the score of the subset with it added, all from one factorisation.

    NaN where that is in doubt, by the tests of `fit`, or the feature has several columns.
    """
    gram, _, _, by_rank = parts_of(model)
    columns = chosen_columns(packed, starts, 0)
    count, width = len(columns), len(gram)
    scores = np.full(len(starts) - 1, np.nan)
    block = empty_block(count, count + width)
    for row in range(count):
        for other in range(row, count):
            block[row, other] = gram[columns[row], columns[other]]
        for column in range(width):
            block[row, count + column] = gram[columns[row], column]
    for row in range(count):
        reduce_row(block, row)
        if not block[row, row] > _SMALL_PIVOT:
            return scores
    # What the subset leaves of each column: its length, and its inner product with the target.
    lengths, along = np.diag(gram), gram[-1].copy()
    weights = np.empty((count, width))
    for row in range(count - 1, -1, -1):
        reduced, inverse = block[row, count : count + width], 1 / block[row, row]
        subtract(along, reduced, reduced[-1] * inverse)
        for column in range(width):
            weights[row, column] = reduced[column] * inverse
            lengths[column] -= reduced[column] * weights[row, column]
        for later in range(row + 1, count):
            subtract(weights[row], weights[later], block[row, later] * inverse)
    for feature in range(len(scores)):
        column = starts[feature]
        if starts[feature + 1] == column + 1 and lengths[column] > _SMALL_PIVOT:
            slope = along[column] / lengths[column]
            rss, amplification = along[-1] - slope * along[column], 1 + slope * slope
            for row in range(count):
                amplification += (weights[row, -1] - slope * weights[row, column]) ** 2
            if model[0] * _ROUNDING * amplification <= _LIKELIHOOD_ERROR * rss:
                scores[feature] = _criterion(model, rss, by_rank[count + 1])
    return scores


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
        reduce_row_beside_identity(block, row, middle)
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
