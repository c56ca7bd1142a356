"""Newton's method for the models of `glm`."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.losses import Model, curvature, evaluate, workspace
from metasearch.kernels.linalg.cholesky import dot, reduce_row, subtract

_MOST_STEPS = 500
_MOST_RETREATS = 60
#: A step that promises less than this cannot be seen in a criterion, so nor can where a fit began.
CONVERGED = 1e-9
#: A Hessian costs several steps, so it serves for so many, with secant corrections,
_PATIENCE = 6
#: and then while each promise is under this share of the last.
_QUICK_ENOUGH = 0.3
_MOST_CORRECTIONS = 24
#: Under separation the Hessian tends to a singular one.
_DAMPING = 1e-14

#: A Hessian costs about one evaluation for so many of its columns.
COLUMNS_PER_EVALUATION = 8

COLD = np.empty((0, 0))


@kernel
def minimise(
    model: Model, columns: Ints, ridge: Floats, point: Floats, factor: Floats, enough: float
) -> float:
    """Move `point` to the optimum and return the loss there, or NaN if it was not reached.

    The columns must be independent, or `ridge` positive. Under separation, where there is no
    optimum, the loss is the limit that it tends to. `factor` is the reduced Hessian of a warm
    start, or `COLD`. The fit ends when a step promises to gain less than `enough`.
    """
    gradient, work = np.empty(len(point)), workspace(model, len(point) // len(columns))
    loss = evaluate(model, columns, ridge, point, gradient, work)
    return iterate(model, columns, ridge, point, factor, enough, -np.inf, loss, gradient, work)[0]


@kernel
def iterate(
    model: Model,
    columns: Ints,
    ridge: Floats,
    point: Floats,
    factor: Floats,
    enough: float,
    goal: float,
    loss: float,
    gradient: Floats,
    work: Floats,
) -> tuple[float, int]:
    """`minimise` from a point that is evaluated already. `gradient` and `work` follow the point.

    It also ends once the loss is below `goal`. Returns that and its effort, in evaluations.
    """
    count, shares = len(point), np.empty(_MOST_CORRECTIONS)
    before, step = np.empty(count), np.empty(count)
    moves, changes = np.empty((_MOST_CORRECTIONS, count)), np.empty((_MOST_CORRECTIONS, count))
    promise, kept = np.inf, np.int64(0 if len(factor) else _MOST_CORRECTIONS)
    effort = 0
    for _ in range(_MOST_STEPS):
        if loss < goal:
            return loss, effort
        last, promise = promise, np.inf
        if kept < _MOST_CORRECTIONS:
            promise = _descend(factor, moves[:kept], changes, shares, gradient, step)
        fresh = not 0 <= promise < (np.inf if kept < _PATIENCE else _QUICK_ENOUGH * last)
        if fresh:
            factor, kept = _factorised(model, columns, ridge, work), np.int64(0)
            effort += 1 + count // COLUMNS_PER_EVALUATION
            promise = _descend(factor, moves[:kept], changes, shares, gradient, step)
        # An old Hessian can be too steep along a direction of separation, and promise too little.
        if promise < enough * (1.0 if fresh else 0.1):
            return loss - promise, effort
        for at in range(count):
            before[at], moves[kept, at] = gradient[at], point[at]
        length, reached = 1.0, np.inf
        for _ in range(_MOST_RETREATS):
            for at in range(count):
                point[at] = moves[kept, at] - length * step[at]
            reached = evaluate(model, columns, ridge, point, gradient, work)
            effort += 1
            if reached <= loss * (1 + 1e-13) + 1e-13:
                break
            # To the lowest point of a parabola, within bounds.
            share = promise * length / (reached - loss + 2 * promise * length)
            length *= min(share, 0.5) if share > 0.05 else 0.05
        else:
            return np.nan, effort
        if fresh and loss - reached < CONVERGED / 1000 and promise < 100 * CONVERGED:
            return reached, effort  # What is still promised is rounding noise.
        for at in range(count):
            moves[kept, at], changes[kept, at] = -length * step[at], gradient[at] - before[at]
        bend = dot(moves[kept], changes[kept])
        usable, scale = length > 0.01 and bend > 0, 1 / np.sqrt(bend)
        for at in range(count):  # Now each pair's product is 1.
            moves[kept, at] *= scale
            changes[kept, at] *= scale
        loss, kept = reached, np.int64(kept + 1 if usable else _MOST_CORRECTIONS)
    return np.nan, effort


@kernel
def _factorised(model: Model, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    """A pivot that rounding made negative would hide what is left to gain, so it is damped more."""
    damping, sound = _DAMPING, False
    while not sound:
        factor, sound = curvature(model, columns, ridge, work), True
        for row in range(len(ridge)):
            factor[row, row] *= 1 + damping
        for row in range(len(ridge)):
            reduce_row(factor, row)
            sound &= not factor[row, row] < 0 or damping > 1e-7
        damping *= 100
    return factor


@kernel
def _descend(
    factor: Floats, moves: Floats, changes: Floats, shares: Floats, gradient: Floats, step: Floats
) -> float:
    """Fill in the step, to be subtracted, by BFGS's two loops. Returns the gain it promises."""
    for at in range(len(step)):
        step[at] = gradient[at]
    for k in range(len(moves) - 1, -1, -1):
        shares[k] = dot(moves[k], step)
        subtract(step, changes[k], shares[k])
    solve_reduced(factor, step)
    for k in range(len(moves)):
        subtract(step, moves[k], dot(changes[k], step) - shares[k])
    return dot(gradient, step) / 2


@kernel
def solve_reduced(block: Floats, side: Floats) -> None:
    """In place, with a block whose rows are reduced. A pivot that is not positive is left out."""
    count = np.uint64(len(side))
    for row in range(count):
        weight = side[row] / block[row, row] if block[row, row] > 0 else 0.0
        for later in range(row + np.uint64(1), count):
            side[later] -= weight * block[row, later]
    for back in range(len(side) - 1, -1, -1):
        at = np.uint64(back)
        rest = side[at]
        for later in range(at + np.uint64(1), count):
            rest -= block[at, later] * side[later]
        side[at] = rest / block[at, at] if block[at, at] > 0 else 0.0
