"""Newton's method for the models of `glm`."""

import numpy as np

from metasearch.kernels.cholesky import dot, reduce_row, subtract
from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm import Model, curvature, evaluate, workspace

_MOST_STEPS = 300
_MOST_HALVINGS = 60
#: The fit ends when a step promises less than this. Where it started then no longer shows.
CONVERGED = 1e-10
#: A Hessian is kept, with secant corrections, while each promise is this share of the last.
_QUICK_ENOUGH = 0.1
_MOST_CORRECTIONS = 8
#: Under separation the Hessian tends to a singular one.
_DAMPING = 1e-14


@kernel
def minimise(model: Model, columns: Ints, ridge: Floats, point: Floats) -> float:
    """Move `point` to the optimum and return the loss there, or NaN if it was not reached.

    The columns must be independent, or `ridge` positive. Under separation, where there is no
    optimum, the loss is the limit that it tends to.
    """
    count, work = len(point), workspace(model, len(point) // len(columns))
    gradient, before, step = np.empty(count), np.empty(count), np.empty(count)
    moves, changes = np.empty((_MOST_CORRECTIONS, count)), np.empty((_MOST_CORRECTIONS, count))
    loss = evaluate(model, columns, ridge, point, gradient, work)
    factor, promise, kept = moves, 0.0, np.int64(_MOST_CORRECTIONS)
    for _ in range(_MOST_STEPS):
        last, promise = promise, np.inf
        if kept < _MOST_CORRECTIONS:
            promise = _descend(factor, moves[:kept], changes[:kept], gradient, step)
        if not 0 <= promise < _QUICK_ENOUGH * last:
            factor, kept = curvature(model, columns, ridge, work), np.int64(0)
            for row in range(count):
                factor[row, row] *= 1 + _DAMPING
            for row in range(count):
                reduce_row(factor, row)
            promise = _descend(factor, moves[:kept], changes[:kept], gradient, step)
        # An old Hessian can be too steep along a direction of separation, and promise too little.
        if promise < CONVERGED * (1e-3 if kept else 1.0):
            return loss
        for at in range(count):
            before[at], moves[kept, at] = gradient[at], point[at]
        length, reached = 1.0, np.inf
        for _ in range(_MOST_HALVINGS):
            for at in range(count):
                point[at] = moves[kept, at] - length * step[at]
            reached = evaluate(model, columns, ridge, point, gradient, work)
            if reached <= loss * (1 + 1e-13) + 1e-13:
                break
            length /= 2
        else:
            return np.nan
        if not kept and loss - reached < CONVERGED / 100 and promise < 1e3 * CONVERGED:
            return reached  # What is still promised is rounding noise.
        for at in range(count):
            moves[kept, at], changes[kept, at] = -length * step[at], gradient[at] - before[at]
        usable = length == 1 and dot(moves[kept], changes[kept]) > 0
        loss, kept = reached, kept + 1 if usable else _MOST_CORRECTIONS
    return np.nan


@kernel
def _descend(
    factor: Floats, moves: Floats, changes: Floats, gradient: Floats, step: Floats
) -> float:
    """Fill in the step, to be subtracted, by BFGS's two loops. Returns the gain it promises."""
    shares = np.empty(len(moves))
    for at in range(len(step)):
        step[at] = gradient[at]
    for k in range(len(moves) - 1, -1, -1):
        shares[k] = dot(moves[k], step) / dot(moves[k], changes[k])
        subtract(step, changes[k], shares[k])
    solve_reduced(factor, step)
    for k in range(len(moves)):
        subtract(step, moves[k], dot(changes[k], step) / dot(moves[k], changes[k]) - shares[k])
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
        row = np.uint64(back)
        rest = side[row]
        for later in range(row + np.uint64(1), count):
            rest -= block[row, later] * side[later]
        side[row] = rest / block[row, row] if block[row, row] > 0 else 0.0
