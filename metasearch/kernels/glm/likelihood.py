"""The deviance and rank of a subset, for the information criteria of a generalised linear model.

Columns are centred and of unit length, and the intercept is the last.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.losses import Model, evaluate, workspace
from metasearch.kernels.glm.newton import iterate, solve_reduced
from metasearch.kernels.linalg.cholesky import (
    chosen_columns,
    coefficients,
    dot,
    empty_block,
    gather,
    reduce_row,
)
from metasearch.kernels.linalg.products import add_combination, add_gram

SMALL_PIVOT = 1e-7
#: A combination of unit columns that is shorter than this is zero but for rounding.
DEPENDENT = 1e-10
#: A warm start with this much loss for each unit of weight is worse than none.
_HOPELESS = 20.0
#: A converged fit's squared slopes are below this share of their columns' largest curvature.
_FLAT = 1e-6


@kernel
def fit(
    packed: bytes,
    starts: Ints,
    model: Model,
    n_predictors: int,
    gram: Floats,
    guide: Floats,
    full_rank: bool,
    enough: float,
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
    # The start depends on the subset alone, so no call changes a later one.
    work = workspace(model, n_predictors)
    loss = guided_fit(model, columns, n_predictors, guide, enough, -np.inf, work)[0]
    return 2 * loss, len(columns) - 1


@kernel
def places_in_guide(columns: Ints, n_predictors: int, width: int) -> Ints:
    places = np.empty(n_predictors * len(columns), np.int64)
    for at in range(len(places)):
        places[at] = at // len(columns) * width + columns[at % len(columns)]
    return places


@kernel
def guided_fit(
    model: Model,
    columns: Ints,
    n_predictors: int,
    guide: Floats,
    enough: float,
    goal: float,
    work: Floats,
) -> tuple[float, Floats, int]:
    """The least loss, or NaN; its coefficients, where `work` is left; and the evaluations made."""
    places = places_in_guide(columns, n_predictors, len(model[1]))
    count = len(places)
    point, gradient, ridge = np.zeros(count), np.empty(count), np.zeros(count)
    loss, block = np.nan, guide
    if len(guide):
        block = gather(guide, places)
        for row in range(count):
            reduce_row(block, row)
            point[row] = guide[-1, places[row]]
        solve_reduced(block, point)
    _, X, y, weights = model
    total, largest, effort = 0.0, 0.0, 0
    for row in range(len(y)):
        total += weights[row]
        largest += (weights[row] * (1 + y[row])) ** 2
    for _ in range(1 + (len(guide) > 0)):
        loss, effort = evaluate(model, columns, ridge, point, gradient, work), effort + 1
        if len(block) == 0 or loss < _HOPELESS * total:
            loss, more = iterate(
                model, columns, ridge, point, block, enough, goal, loss, gradient, work
            )
            # A start far out can leave rows without curvature, and so promise nothing.
            flat, effort = not np.isnan(loss), effort + more
            for at in range(count):
                intercept = columns[at % len(columns)] == len(X) - 1
                flat &= gradient[at] ** 2 < _FLAT * (total if intercept else np.sqrt(largest))
            if flat or loss < goal:
                return loss, point, effort
        point, block = np.zeros(count), guide[:0]
    evaluate(model, columns, ridge, point, gradient, work)
    return np.nan, point, effort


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
