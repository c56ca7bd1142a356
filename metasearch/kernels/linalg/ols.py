"""Ordinary least squares on a subset of centred, unit-length columns, with the target last.

- `gram` holds the columns' inner products.
- Row `j` of `root` is column `j` of their QR factor R. It has the same inner products, without
  their squared condition number.
- `noise` is the length below which each column's residual is rounding error.
- `by_rank` is the criterion's term for each rank: added to an information criterion, or multiplying
  the residual of adjusted R squared.
"""

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, inlined, kernel
from metasearch.kernels.linalg.cholesky import (
    chosen_columns,
    coefficients,
    empty_block,
    gather,
    reduce_row,
    reduce_row_beside_identity,
)
from metasearch.kernels.primitives import at_once, multiply_add, scalar_log, square, unsigned
from metasearch.kernels.vectors import dot, subtract

#: Residual sums of squares below this share of the total are rounding noise: an exact fit.
EXACT_FIT = 1e-20
#: A column with a smaller Cholesky pivot may depend on the earlier ones.
_SMALL_PIVOT = 1e-7
_ROUNDING = 2.2e-16
#: The Gram matrix is trusted while it moves the log-likelihood by less than this.
_LIKELIHOOD_ERROR = 1e-8
#: In importances only: it lets dependent columns share theirs rather than all have none.
_RIDGE = 1e-3


def empty_model(n_rows: float, logarithmic: bool, width: int, depth: int) -> Floats:
    """Allocate the one flat array that holds all that scoring needs; `parts_of` divides it.

    Passing several arrays to a kernel takes nearly as long as a small fit.
    """
    model = np.empty(4 + width * (width + depth + 2))
    model[:4] = n_rows, logarithmic, width, depth
    return model


@inlined
def parts_of(model: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return views of the model's `gram`, `root`, `noise` and `by_rank`."""
    width, depth = int(model[2]), int(model[3])
    root_at = 4 + width * width
    noise_at = root_at + width * depth
    gram, root = model[4:root_at], model[root_at:noise_at]
    noise, by_rank = model[noise_at : noise_at + width], model[noise_at + width :]
    return gram.reshape(width, width), root.reshape(width, depth), noise, by_rank


@inlined
def _criterion(model: Floats, rss: float, rank_term: float) -> float:
    """Turn a residual sum of squares into an information criterion, or adjusted R squared."""
    n_rows, logarithmic = model[0], model[1]
    if logarithmic:
        return multiply_add(n_rows, scalar_log(rss), rank_term)
    return multiply_add(-rss, rank_term, 1.0)


@kernel
def fit(
    gram: Floats, root: Floats, noise: Floats, columns: Ints, n_rows: float
) -> tuple[float, int]:
    """Return the residual sum of squares, as a share of the total, and the rank of the columns.

    It solves the normal equations by Cholesky, and falls back to QR if a column is nearly dependent
    or rounding could show in the likelihood. A column counts as exactly dependent when its residual
    is within the largest `noise` among the columns.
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
        elif _squared_residual(root, columns, coefficients(block, pivot, pivot)) <= square(
            tolerance
        ):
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
def _squared_residual(root: Floats, columns: Ints, weights: Floats) -> float:
    """Return the squared length of the next column less `weights` times the earlier ones."""
    column = columns[len(weights)]
    residual = root[column, : column + 1].copy()
    for position, weight in enumerate(weights):
        subtract(residual, root[columns[position]], weight)
    return dot(residual, residual)


@kernel
def _fit_by_qr(root: Floats, noise: Floats, columns: Ints) -> tuple[float, int]:
    """Do `fit` by a pivoted QR factorisation."""
    vectors, rank = project_out(root, noise, columns, len(columns) - 1)
    rss = dot(vectors[-1], vectors[-1])
    return (rss if rss > square(noise[-1]) else EXACT_FIT), rank


@kernel
def project_out(root: Floats, noise: Floats, columns: Ints, count: int) -> tuple[Floats, int]:
    """Regress the later columns on the first `count`. Return their residuals, and that rank.

    This is modified Gram-Schmidt with column pivoting: slower than Cholesky, but it tells near
    dependence from exact.
    """
    vectors = np.empty((len(columns), root.shape[1]))
    squared_norms = np.empty(len(columns))
    tolerance = 0.0
    for position, column in enumerate(columns):
        for row in at_once(root.shape[1]):
            vectors[position, row] = root[column, row]
        squared_norms[position] = dot(root[column], root[column])
        if position < count:
            tolerance = max(tolerance, noise[column])
    rank = 0
    while rank < count:
        pivot = 0
        for other in range(count):
            pivot = other if squared_norms[other] > squared_norms[pivot] else pivot
        squared_norm = squared_norms[pivot]
        if squared_norm <= square(tolerance):
            break
        squared_norms[pivot] = 0.0
        rank += 1
        for other in range(len(columns)):
            if squared_norms[other] > 0:
                vector = vectors[other]
                subtract(vector, vectors[pivot], dot(vector, vectors[pivot]) / squared_norm)
                squared_norms[other] = dot(vector, vector)
    return vectors[count:], rank


@kernel
def score(packed: bytes, model: Floats, starts: Ints, costs: Floats | None) -> float:
    """Return a subset's criterion.

    If `costs` is given, `_add_drop_costs` fills it too, which saves entering a second kernel.
    """
    gram, root, noise, by_rank = parts_of(model)
    columns = chosen_columns(packed, starts, 1)
    if costs is not None:
        _add_drop_costs(gram, columns, starts, costs)
    rss, rank = fit(gram, root, noise, columns, int(model[0]))
    return _criterion(model, rss, by_rank[rank])


@kernel
def score_additions(packed: bytes, model: Floats, starts: Ints) -> Floats:
    """Score the subset plus each feature in turn, all from one factorisation.

    This is the step of forward selection: a column lowers the residual by its squared partial
    covariance with the target, over its partial variance. A score is NaN if the feature has several
    columns, or if `fit` would not trust the Gram matrix.
    """
    gram, _, _, by_rank = parts_of(model)
    columns = chosen_columns(packed, starts, 0)
    count, width = len(columns), len(gram)
    scores = np.full(len(starts) - 1, np.nan)
    block = empty_block(count, count + width)
    for row in range(count):
        for other in at_once(row, count):
            block[row, other] = gram[columns[row], columns[other]]
        for column in at_once(width):
            block[row, count + column] = gram[columns[row], column]
    for row in range(count):
        reduce_row(block, row)
        if not block[row, row] > _SMALL_PIVOT:
            return scores
    # Of each column's residual on the subset: its squared norm, and its product with the target.
    squared_norms, with_target = np.empty(width), gram[-1].copy()
    for column in at_once(width):
        squared_norms[column] = gram[column, column]
    weights = np.empty((count, width))
    for row in range(count - 1, -1, -1):
        reduced, inverse = block[row, count : count + width], 1 / block[row, row]
        subtract(with_target, reduced, reduced[-1] * inverse)
        for column in at_once(width):
            weights[row, column] = reduced[column] * inverse
            squared_norms[column] -= reduced[column] * weights[row, column]
        for later in range(row + 1, count):
            subtract(weights[row], weights[later], block[row, later] * inverse)
    for feature in range(len(scores)):
        column = starts[feature]
        if starts[feature + 1] == column + 1 and squared_norms[column] > _SMALL_PIVOT:
            slope = with_target[column] / squared_norms[column]
            rss, amplification = with_target[-1] - slope * with_target[column], 1 + slope * slope
            for row in range(count):
                amplification += square(weights[row, -1] - slope * weights[row, column])
            if model[0] * _ROUNDING * amplification <= _LIKELIHOOD_ERROR * rss:
                scores[feature] = _criterion(model, rss, by_rank[count + 1])
    return scores


@kernel
def _add_drop_costs(gram: Floats, columns: Ints, starts: Ints, costs: Floats) -> None:
    """Add to `costs` how much the residual grows without a feature's column, on average.

    For one column that is its squared coefficient over its entry on the diagonal of the inverse
    Gram matrix, which is proportional to its squared t statistic.
    """
    count = len(columns) - 1
    # Reducing [gram, target, identity] leaves the inverse of the triangular factor on the right.
    middle = (count + LANES) & -LANES
    block = empty_block(count, middle + count)
    weights, variances = np.zeros(count), np.zeros(count)
    for row in range(count):
        unsigned_row, source = unsigned(row), unsigned(columns[row])
        for column in at_once(unsigned_row, unsigned(count + 1)):
            block[unsigned_row, column] = gram[source, unsigned(columns[column])]
        block[row, row] += _RIDGE
        block[row, middle + row] = 1.0
    for row in range(count):
        unsigned_row = unsigned(row)
        reduce_row_beside_identity(block, row, middle)
        inverse, with_target = 1 / block[row, row], block[row, count]
        for column in at_once(unsigned(row + 1)):
            factor = block[unsigned_row, unsigned(middle) + column]
            weights[column] = multiply_add(factor, with_target * inverse, weights[column])
            variances[column] = multiply_add(factor * factor, inverse, variances[column])
    feature = 0
    for position in range(count):
        while starts[feature + 1] <= columns[position]:
            feature += 1
        width = starts[feature + 1] - starts[feature]
        costs[feature] += square(weights[position]) / (variances[position] * width)
