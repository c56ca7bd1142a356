"""The loss of each family of generalised linear models, with its gradient and Hessian.

The optimisers know a family only through `workspace`, `evaluate` and `curvature`. Coefficients are
flat: those of `columns` for the first linear predictor, then those for the next.

A new family with one linear predictor and independent rows, say the negative binomial, adds three
things to this file:

1. A code beside `POISSON`, with a comment on what `y` holds.
2. A kernel like `_poisson_loss`, with the same arguments. On entry `slopes` holds each
   row's linear predictor. The kernel overwrites it with the weight times the first derivative of
   the row's loss by that predictor, fills `curvatures` with the weight times the second derivative,
   and returns the weighted sum of the rows' `losses`.
3. An `elif` in `evaluate` that calls it, above the `else`, which takes any other code for a
   multinomial.

The loss is the negative log-likelihood up to a term without coefficients. Choose that term so that
no row's loss is ever negative, as in half the deviance: branch and bound relies on it. The loss
must be convex in the predictor, and finite for any predictor, also in the padding rows, where `y`
and the weight are 0. Use the `exp` and `log` of `elementary`, which vectorise.

The optimisers fit only coefficients, and `GlmData` has no place for another parameter, such as the
negative binomial's dispersion. Unless that is a constant, add a member for it in `make_glm_data`,
and wherever the tuple is unpacked: here and in `likelihood.guided_fit`.

A family with several predictors or dependent rows also needs a branch in `curvature`, as
`CONTRASTS` and `COX` have. The rest of a family is in `metasearch/families/`.
"""

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, in_place, inlined, kernel
from metasearch.kernels.elementary import exp, exp_as_ratio, log
from metasearch.kernels.glm.survival import add_risk_gram, partial_loss
from metasearch.kernels.linalg.cholesky import aligned_rows, empty_block
from metasearch.kernels.linalg.products import add_combinations, add_gram, add_products
from metasearch.kernels.primitives import at_once, count_true, select, unsigned
from metasearch.kernels.vectors import dot

#: `y` is 0 or 1, and there is one predictor.
BINOMIAL = 0
#: `y` is the class's number, and each class but the last has a predictor.
CONTRASTS = 2
#: `y` is a count. The loss is half the deviance plus `y`, so that it is never tiny beside its
#: rounding error.
POISSON = 3
#: Rows and `y` are as `survival` describes them. The intercept has no effect, and no curvature.
COX = 4
#: Rows are padded to a multiple of this, since vector loops are slow on a remainder.
ROW_MULTIPLE = 32
#: How often a padded block of rows can be halved.
_HALVINGS = ROW_MULTIPLE.bit_length() - 1
#: Columns of a multiple of this length would compete for the same places in the cache.
_COLLIDING_ROWS = 256
#: A block of rows with so many numbers is still in the processor's cache for its second pass.
_CACHED_NUMBERS = 32_768

#: `(family, X, y, weights, offsets)`. `X` has one column of the table in each row, and the
#: intercept is a column of ones. Weights count as frequencies, so a row of weight 0 is padding. The
#: offsets are added to the first linear predictor.
GlmData = tuple[int, Floats, Floats, Floats, Floats]


def make_glm_data(
    family: int, X: Floats, y: np.ndarray, weights: Floats, offsets: Floats | float = 0.0
) -> GlmData:
    """Pack a table, with rows as rows, for the kernels. The intercept becomes its last column."""
    n_rows, n_columns = X.shape
    width = n_rows + -n_rows % ROW_MULTIPLE
    if width % _COLLIDING_ROWS == 0:
        width += ROW_MULTIPLE
    height = n_columns + 4
    table = aligned_rows.interpreted(np.zeros(height * width + LANES), height, width)
    table[:-4, :n_rows] = X.T
    for row, values in zip(table[-4:], (1, y, weights, offsets), strict=True):
        row[:n_rows] = values
    return family, table[:-3], table[-3], table[-2], table[-1]


@kernel
def workspace(data: GlmData, n_predictors: int) -> Floats:
    """Allocate the `work` array of `evaluate`, with a column for each row of the table.

    It has a row for each linear predictor, which ends up holding the loss's derivatives by that
    predictor, and two rows for the family's own use.
    """
    height = n_predictors + 2 + (data[0] == CONTRASTS)
    return empty_block(height, len(data[2]))[:height]


@kernel
def evaluate(
    data: GlmData, columns: Ints, ridge: Floats, coef: Floats, gradient: Floats, work: Floats
) -> float:
    """Return the negative log-likelihood plus `ridge * coef**2 / 2`, and fill in its gradient.

    For each block of rows it computes the linear predictors X b plus the offsets, has the family
    turn them into slopes, and adds X' times those to the gradient.
    """
    family, X, y, weights, offsets = data
    count, n_predictors = len(columns), len(work) - 2
    n_free = n_predictors - (family == CONTRASTS)  # The last class's predictor is 0.
    lines, by_predictor = np.arange(n_free), (n_free, count)
    for i in at_once(len(coef)):
        gradient[i] = ridge[i] * coef[i]
    loss = dot(gradient, coef) / 2
    block_rows = len(y) if family == COX else max(256, _CACHED_NUMBERS // count & -ROW_MULTIPLE)
    for first in range(0, len(y), block_rows):
        end = min(first + block_rows, len(y))
        rows = slice(first, end)
        _copy(offsets[rows], work[0, rows])
        for k in range(1, n_predictors):
            work[k, rows] = 0.0
        add_combinations(X, columns, coef.reshape(by_predictor), lines, first, end, work)
        if family == BINOMIAL:
            loss += binomial_loss(
                y[rows], weights[rows], work[0, rows], work[1, rows], work[2, rows]
            )
        elif family == POISSON:
            loss += _poisson_loss(
                y[rows], weights[rows], work[0, rows], work[1, rows], work[2, rows]
            )
        elif family == COX:
            loss += partial_loss(y, weights, work)
        else:
            loss += multinomial_loss(y[rows], weights[rows], work, first)
            _balance_slopes(y[rows], work, first)
        add_products(X, columns, work, lines, first, end, gradient.reshape(by_predictor))
    return loss


@inlined
def _copy(source: Floats, target: Floats) -> None:
    """Copy by a plain loop, since numba is slow to compile and run an assignment of arrays."""
    for row in at_once(len(source)):
        target[row] = source[row]


@kernel
def curvature(data: GlmData, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    """Return the Hessian where `evaluate` last left `work`, as a block for `reduce_row`.

    For most families that is X'WX plus the ridge, as in iteratively reweighted least squares.
    """
    block = empty_block(len(ridge), len(ridge))
    if data[0] == COX:
        add_risk_gram(data[1], columns, work, block)
    elif data[0] == CONTRASTS:
        _add_class_grams(data, columns, work, block)
    else:
        add_gram(data[1], columns, work[1], block)
    for i in range(len(ridge)):
        block[i, i] += ridge[i]
    return block


@kernel
def _add_class_grams(data: GlmData, columns: Ints, work: Floats, block: Floats) -> None:
    """Fill in the multinomial Hessian: X'WX for each two classes, with W = p_k ([k = j] - p_j).

    1 - p_k is summed from the other classes' probabilities. If it were subtracted, rounding would
    make the Hessian indefinite near separation.
    """
    _, X, y, weights, _ = data
    count, curvatures, n_classes = len(columns), np.empty(len(y)), len(work) - 2
    probabilities = np.empty((n_classes, len(y)))
    for k in range(n_classes):
        for row in at_once(len(y)):
            probability = work[k, row] / weights[row] + (y[row] == k)
            probabilities[k, row] = select(probability > 0, probability, 0.0)
    for k in range(n_classes - 1):
        for other in range(k, n_classes - 1):
            for row in at_once(len(y)):
                curvatures[row] = 0.0 if k == other else -probabilities[other, row]
            for rest in range(n_classes * (k == other)):
                for row in at_once(len(y) * (rest != k)):
                    curvatures[row] += probabilities[rest, row]
            for row in at_once(len(y)):
                curvatures[row] *= weights[row] * probabilities[k, row]
            part = empty_block(count, count)
            add_gram(X, columns, curvatures, part)
            for a in range(count):
                for b in range(count):
                    block[k * count + a, other * count + b] = part[min(a, b), max(a, b)]


@kernel
def _balance_slopes(y: Floats, work: Floats, first: int) -> None:
    """Set the slope of each row's own class to minus the sum of the other classes' slopes.

    Those stay exact when they are tiny, whereas p - 1 does not.
    """
    totals, rows = np.zeros(len(y)), slice(first, first + len(y))
    for k in range(len(work) - 2):
        slopes = work[k, rows]
        for row in at_once(len(y)):
            totals[row] += select(y[row] == k, 0.0, slopes[row])
    for k in range(len(work) - 2):
        slopes = work[k, rows]
        for row in at_once(len(y)):
            slopes[row] = select(y[row] == k, -totals[row], slopes[row])


@in_place
def _poisson_loss(
    y: Floats, weights: Floats, slopes: Floats, curvatures: Floats, losses: Floats
) -> float:
    """Return the Poisson loss with a log link, and fill in each row's two derivatives.

    On entry `slopes` holds the linear predictor.
    """
    for row in at_once(len(y)):
        losses[row] = log(y[row] + 1e-300)
    for row in at_once(len(y)):
        linear = select(slopes[row] < 300.0, slopes[row], 300.0)
        mean = exp(linear)
        losses[row] = mean + y[row] * (losses[row] - linear)
        slopes[row], curvatures[row] = weights[row] * (mean - y[row]), weights[row] * mean
    return dot(weights, losses)


@in_place
def binomial_loss(
    y: Floats, weights: Floats, slopes: Floats, curvatures: Floats, larger: Floats
) -> float:
    """Return the logistic loss, and fill in each row's two derivatives.

    On entry `slopes` holds the linear predictor. A row's loss is its log odds of being wrong, if
    those are positive, less the logarithm of the larger of its two probabilities.
    """
    for row in at_once(len(y)):
        wrong_log_odds = (1 - 2 * y[row]) * slopes[row]
        larger[row] = select(wrong_log_odds > 0, wrong_log_odds, 0.0)
    excess = dot(weights, larger)
    for row in at_once(len(y)):  # Short loops, since each is bound by the wait for its results.
        numerator, denominator = exp_as_ratio(-abs(slopes[row]))
        share = 1 / (numerator + denominator)
        curvatures[row], larger[row] = numerator * share, denominator * share
    for row in at_once(len(y)):
        p_smaller, p_larger, sign = curvatures[row], larger[row], 1 - 2 * y[row]
        is_wrong = sign * slopes[row] > 0
        slopes[row] = weights[row] * sign * select(is_wrong, p_larger, p_smaller)
        curvatures[row] = weights[row] * p_smaller * p_larger
    return excess - _sum_of_logs(weights, larger)


@in_place
def _sum_of_logs(weights: Floats, values: Floats) -> float:
    """Return the weighted sum of the logarithms of values from 1e-9 to 1e9, and overwrite them.

    Where rows weigh alike, one logarithm of their product does for them all.
    """
    first, n_others, total = 0, 0, 0.0
    while first < len(weights) - 1 and not weights[first] > 0:
        first += 1
    weight = weights[first]
    for row in at_once(len(values)):
        values[row] = select(weights[row] > 0, values[row], 1.0)
        n_others += count_true((weights[row] > 0) & (weights[row] != weight))
    count = unsigned(len(values))
    for _ in range(_HALVINGS * (n_others == 0)):
        count = count >> unsigned(1)
        for row in at_once(count):
            values[row] *= values[count + row]
    for row in at_once(count):
        values[row] = log(values[row])
    if n_others:
        return dot(weights, values)
    for row in range(count):
        total += values[row]
    return weight * total


@in_place
def multinomial_loss(y: Floats, weights: Floats, work: Floats, first: int) -> float:
    """Return the softmax cross-entropy, and turn each class's predictor in `work` into slopes."""
    n_classes, rows = len(work) - 2, slice(first, first + len(y))
    largest, totals = work[n_classes, rows], work[n_classes + 1, rows]
    for row in at_once(len(y)):
        largest[row] = -np.inf
    for k in range(n_classes):
        class_row = work[k, rows]
        for row in at_once(len(y)):
            largest[row] = select(class_row[row] > largest[row], class_row[row], largest[row])
            totals[row] = select(y[row] == k, class_row[row], totals[row])
    for row in at_once(len(y)):  # For now, how far the row's own class is behind.
        totals[row] = largest[row] - totals[row]
    excess = dot(weights, totals)
    for row in at_once(len(y)):
        totals[row] = 0.0
    for k in range(n_classes):
        class_row = work[k, rows]
        for row in at_once(len(y)):
            class_row[row] = exp(class_row[row] - largest[row])
            totals[row] += class_row[row]
    for row in at_once(len(y)):
        totals[row] = 1 / totals[row]
    for k in range(n_classes):
        class_row = work[k, rows]
        for row in at_once(len(y)):
            class_row[row] = weights[row] * (class_row[row] * totals[row] - (y[row] == k))
    return excess - _sum_of_logs(weights, totals)
