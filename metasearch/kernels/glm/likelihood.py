"""The deviance and rank of a subset, for the information criteria of a generalised linear model.

Columns are centred and of unit length, and the intercept is the last.

A `guide` gives warm starts. It is the Hessian H at the fit b of a larger model, with H b as one
more row. Minimising that quadratic approximation over a subset's columns lands near the subset's
own fit (Lawless and Singhal 1978).
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.losses import GlmData, evaluate, workspace
from metasearch.kernels.glm.newton import iterate
from metasearch.kernels.linalg.cholesky import (
    chosen_columns,
    coefficients,
    empty_block,
    gather,
    reduce_row,
    solve_reduced,
)
from metasearch.kernels.linalg.products import add_combination, add_gram
from metasearch.kernels.primitives import at_once, square
from metasearch.kernels.vectors import dot

#: A column with a smaller Cholesky pivot may depend on the earlier ones.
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
    data: GlmData,
    n_predictors: int,
    gram: Floats,
    guide: Floats,
    full_rank: bool,
    tolerance: float,
) -> tuple[float, int]:
    """Fit a subset by maximum likelihood, and return its deviance and rank.

    The deviance is NaN if columns are nearly, but not exactly, dependent, or the fit fails. `gram`
    holds the columns' inner products, and `guide` is from the fit of all columns. Both are empty
    for a wide table.
    """
    columns = chosen_columns(packed, starts, 1)
    if not full_rank:
        columns = _independent_columns(data[1], gram, columns)
    if not len(columns):
        return np.nan, 0
    # The start depends on the subset alone, so no call changes a later one.
    work = workspace(data, n_predictors)
    loss = guided_fit(data, columns, n_predictors, guide, tolerance, -np.inf, work)[0]
    return 2 * loss, len(columns) - 1


@kernel
def places_in_guide(columns: Ints, n_predictors: int, width: int) -> Ints:
    """List the guide's rows for these columns' coefficients, predictor by predictor."""
    places = np.empty(n_predictors * len(columns), np.int64)
    for i in range(len(places)):
        places[i] = i // len(columns) * width + columns[i % len(columns)]
    return places


@kernel
def guided_fit(
    data: GlmData,
    columns: Ints,
    n_predictors: int,
    guide: Floats,
    tolerance: float,
    goal: float,
    work: Floats,
) -> tuple[float, Floats, int]:
    """Fit some columns by Newton's method, from the guide's warm start and failing that from 0.

    It may stop early once the loss is below `goal`. Returns the least loss (NaN if neither start
    converged), its coefficients, and the cost in evaluations. `work` is left at those coefficients.
    """
    places = places_in_guide(columns, n_predictors, len(data[1]))
    count = len(places)
    coef, gradient, ridge = np.zeros(count), np.empty(count), np.zeros(count)
    loss, block = np.nan, guide
    if len(guide):
        block = gather(guide, places)
        for row in range(count):
            reduce_row(block, row)
            coef[row] = guide[-1, places[row]]
        solve_reduced(block, coef)
    _, X, y, weights, _ = data
    scales = work[-1]
    for row in at_once(len(y)):
        scales[row] = weights[row] * (1 + y[row])
    total_weight, largest, evaluations = dot(weights, X[-1]), dot(scales, scales), 0
    for _ in range(1 + (len(guide) > 0)):
        loss, evaluations = evaluate(data, columns, ridge, coef, gradient, work), evaluations + 1
        if len(block) == 0 or loss < _HOPELESS * total_weight:
            loss, further = iterate(
                data, columns, ridge, coef, block, tolerance, goal, loss, gradient, work
            )
            # A start far out can leave rows without curvature and fake convergence: check slopes.
            converged, evaluations = not np.isnan(loss), evaluations + further
            for i in range(count):
                intercept = columns[i % len(columns)] == len(X) - 1
                converged &= square(gradient[i]) < _FLAT * (
                    total_weight if intercept else np.sqrt(largest)
                )
            if converged or loss < goal:
                return loss, coef, evaluations
        coef, block = np.zeros(count), guide[:0]
    evaluate(data, columns, ridge, coef, gradient, work)
    return np.nan, coef, evaluations


@kernel
def _independent_columns(X: Floats, gram: Floats, columns: Ints) -> Ints:
    """List the columns that do not depend on earlier ones, or none if one nearly does."""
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
        if dot(residual, residual) > square(DEPENDENT):
            return kept[:0]
    kept[rank] = columns[count]
    return kept[: rank + 1]
