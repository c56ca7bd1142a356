"""Generalised linear models: each family's loss and derivatives, for any optimiser.

A model is `(family, X, y, weights)`. `X` has one column of the table in each row, and an intercept
is a column of ones. Weights count as frequencies, so a row of weight 0 is padding. Coefficients
are flat: those of `columns` for the first linear predictor, then for the next.

A family has a branch in `evaluate`, and one in `curvature` unless it has one predictor and
independent rows. No loss is ever negative.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.elementary import exp, log
from metasearch.kernels.glm.survival import add_risk_gram, partial_loss
from metasearch.kernels.linalg.cholesky import empty_block
from metasearch.kernels.linalg.products import add_combination, add_gram, add_products

#: `y` is 0 or 1, and there is one predictor.
BINOMIAL = 0
#: `y` is the class's number, and each class has a predictor.
MULTINOMIAL = 1
#: The same model without its redundancy: the last class has no predictor.
CONTRASTS = 2
#: `y` is a count. The loss is half the deviance plus `y`, whose size sets that of its rounding.
POISSON = 3
#: Rows and `y` are as `survival` describes them. The intercept has no effect, and no curvature.
COX = 4
#: Vector loops take rows by so many, and are slow on what is left over.
_WHOLE_ROWS = 32
#: A block of rows with so many is still in the processor's cache for its second pass.
_CACHED_NUMBERS = 32_768

Model = tuple[int, Floats, Floats, Floats]


def model_of(family: int, X: Floats, y: np.ndarray, weights: Floats) -> Model:
    """From a table with rows as rows. The intercept becomes its last column."""
    n_rows, n_columns = X.shape
    width = n_rows + -n_rows % _WHOLE_ROWS
    storage = np.zeros((n_columns + 3) * width + 8)
    offset = -storage.ctypes.data // 8 % 8
    table = storage[offset : offset + (n_columns + 3) * width].reshape(-1, width)
    table[:-3, :n_rows] = X.T
    table[-3, :n_rows], table[-2, :n_rows], table[-1, :n_rows] = 1, y, weights
    return family, table[:-2], table[-2], table[-1]


@kernel
def workspace(model: Model, n_predictors: int) -> Floats:
    """For `evaluate`: each predictor's slope in each row, and two rows for the family's own use."""
    height = n_predictors + 2 + (model[0] == CONTRASTS)
    return empty_block(height, len(model[2]))[:height]


@kernel
def evaluate(
    model: Model, columns: Ints, ridge: Floats, point: Floats, gradient: Floats, work: Floats
) -> float:
    """The negative log-likelihood plus `ridge * point**2 / 2`. Fills in its gradient."""
    family, X, y, weights = model
    count, n_predictors = len(columns), len(work) - 2
    # Only differences between classes matter, so the last class needs no pass over the table.
    n_free = n_predictors - (family in (MULTINOMIAL, CONTRASTS))
    free, loss = point.copy(), 0.0
    for at in range(len(point)):
        gradient[at] = 0.0
        if family == MULTINOMIAL:
            free[at] -= point[n_free * count + at % count]
    step = len(y) if family == COX else max(256, _CACHED_NUMBERS // count & -_WHOLE_ROWS)
    for first in range(0, len(y), step):
        rows = slice(first, first + step)
        for k in range(n_predictors):
            work[k, rows] = 0.0
        for k in range(n_free):
            add_combination(X, columns, free[k * count :], first, work[k, rows])
        if family == BINOMIAL:
            loss += _binomial(y[rows], weights[rows], work[0, rows], work[1, rows])
        elif family == POISSON:
            loss += _poisson(y[rows], weights[rows], work[0, rows], work[1, rows])
        elif family == COX:
            loss += partial_loss(y, weights, work)
        else:
            loss += _multinomial(y[rows], weights[rows], work, first)
        if family == CONTRASTS:
            _balance(y[rows], work, first)
        for k in range(n_free):
            add_products(X, columns, work[k, rows], first, gradient[k * count :])
    for at in range(n_free * count * (family == MULTINOMIAL)):
        gradient[n_free * count + at % count] -= gradient[at]
    for at in range(len(point)):
        gradient[at] += ridge[at] * point[at]
        loss += ridge[at] * point[at] * point[at] / 2
    return loss


@kernel
def curvature(model: Model, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    """The Hessian where `evaluate` last left `work`, as a block for `reduce_row`."""
    block = empty_block(len(ridge), len(ridge))
    if model[0] == COX:
        add_risk_gram(model[1], columns, work, block)
    elif model[0] == CONTRASTS:
        _add_class_grams(model, columns, work, block)
    else:
        add_gram(model[1], columns, work[1], block)
    for at in range(len(ridge)):
        block[at, at] += ridge[at]
    return block


@kernel
def _add_class_grams(model: Model, columns: Ints, work: Floats, block: Floats) -> None:
    """No chance is taken from 1, or rounding would make the Hessian indefinite near separation."""
    _, X, y, weights = model
    count, bends, n_classes = len(columns), np.empty(len(y)), len(work) - 2
    chances = np.empty((n_classes, len(y)))
    for k in range(n_classes):
        for row in range(len(y)):
            chance = work[k, row] / weights[row] + (y[row] == k)
            chances[k, row] = chance if chance > 0 else 0.0
    for k in range(n_classes - 1):
        for other in range(k, n_classes - 1):
            for row in range(len(y)):
                bends[row] = 0.0 if k == other else -chances[other, row]
            for rest in range(n_classes * (k == other)):
                for row in range(len(y) * (rest != k)):
                    bends[row] += chances[rest, row]
            for row in range(len(y)):
                bends[row] *= weights[row] * chances[k, row]
            part = empty_block(count, count)
            add_gram(X, columns, bends, part)
            for a in range(count):
                for b in range(count):
                    block[k * count + a, other * count + b] = part[min(a, b), max(a, b)]


@kernel
def _balance(y: Floats, work: Floats, first: int) -> None:
    """A row's own class gets the slope that offsets the others, which stay exact when tiny."""
    for row in range(len(y)):
        total = 0.0
        for k in range(len(work) - 2):
            total += work[k, first + row] * (k != y[row])
        work[int(y[row]), first + row] = -total


@kernel
def _poisson(y: Floats, weights: Floats, slopes: Floats, bends: Floats) -> float:
    """`slopes` comes holding the predictor."""
    loss = 0.0
    for row in range(len(y)):
        linear = slopes[row] if slopes[row] < 300.0 else 300.0
        mean = exp(linear)
        loss += weights[row] * (mean + y[row] * (log(y[row] + 1e-300) - linear))
        slopes[row], bends[row] = weights[row] * (mean - y[row]), weights[row] * mean
    return loss


@kernel
def _binomial(y: Floats, weights: Floats, slopes: Floats, bends: Floats) -> float:
    """`slopes` comes holding the predictor."""
    loss = 0.0
    for row in range(len(y)):
        sign = 1 - 2 * y[row]
        against = sign * slopes[row]
        odds = exp(-abs(against))
        likelier = 1 / (1 + odds)
        loss += weights[row] * ((against if against > 0 else 0.0) + log(1 + odds))
        slopes[row] = weights[row] * sign * likelier * (1.0 if against > 0 else odds)
        bends[row] = weights[row] * odds * likelier * likelier
    return loss


@kernel
def _multinomial(y: Floats, weights: Floats, work: Floats, first: int) -> float:
    n_classes, loss, rows = len(work) - 2, 0.0, slice(first, first + len(y))
    largest, totals = work[n_classes, rows], work[n_classes + 1, rows]
    largest[:], totals[:] = -np.inf, 0.0
    for k in range(n_classes):
        own = work[k, rows]
        for row in range(len(y)):
            largest[row] = own[row] if own[row] > largest[row] else largest[row]
    for k in range(n_classes):
        own = work[k, rows]
        for row in range(len(y)):
            below = own[row] - largest[row]
            loss -= weights[row] * below * (y[row] == k)
            own[row] = exp(below)
            totals[row] += own[row]
    for row in range(len(y)):
        loss += weights[row] * log(totals[row])
        totals[row] = 1 / totals[row]
    for k in range(n_classes):
        own = work[k, rows]
        for row in range(len(y)):
            own[row] = weights[row] * (own[row] * totals[row] - (y[row] == k))
    return loss
