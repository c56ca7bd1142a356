"""Newton's method for generalised linear models, with BFGS updates between fresh Hessians."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, in_place, kernel
from metasearch.kernels.glm.losses import GlmData, curvature, evaluate, workspace
from metasearch.kernels.linalg.cholesky import reduce_row, solve_reduced
from metasearch.kernels.vectors import dot, subtract

_MOST_STEPS = 500
_MOST_BACKTRACKS = 60
#: A smaller decrease of the loss cannot be seen in a criterion, so nor can where a fit began.
CONVERGED = 1e-9
#: A Hessian costs as much as several steps, so it is reused for so many, with BFGS corrections.
_PATIENCE = 6
#: After those, it is reused while each predicted decrease is under this share of the last.
_QUICK_ENOUGH = 0.3
_MOST_CORRECTIONS = 24
#: Under separation the Hessian tends to a singular one.
_DAMPING = 1e-14

#: A Hessian costs about one evaluation for so many of its columns.
COLUMNS_PER_EVALUATION = 8

#: Stands for no warm start, in place of a factorised Hessian or a guide.
COLD = np.empty((0, 0))


@kernel
def minimise(
    data: GlmData, columns: Ints, ridge: Floats, coef: Floats, factor: Floats, tolerance: float
) -> float:
    """Move `coef` to the optimum and return the loss there, or NaN if it was not reached.

    The columns must be independent, or `ridge` positive. Under separation, where there is no
    optimum, the loss is the limit that it tends to. `factor` is the factorised Hessian of a warm
    start, or `COLD`. The fit ends when a step is predicted to lower the loss by less than
    `tolerance`.
    """
    gradient, work = np.empty(len(coef)), workspace(data, len(coef) // len(columns))
    loss = evaluate(data, columns, ridge, coef, gradient, work)
    return iterate(data, columns, ridge, coef, factor, tolerance, -np.inf, loss, gradient, work)[0]


@kernel
def iterate(
    data: GlmData,
    columns: Ints,
    ridge: Floats,
    coef: Floats,
    factor: Floats,
    tolerance: float,
    goal: float,
    loss: float,
    gradient: Floats,
    work: Floats,
) -> tuple[float, int]:
    """Take damped Newton steps from coefficients that `evaluate` has been called on already.

    A step reuses the last Hessian, with BFGS corrections, for as long as that converges quickly,
    and backtracks until the loss does not rise. `gradient` and `work` follow `coef`. It ends as
    `minimise` does, or once the loss is below `goal`. Returns the loss and the cost in evaluations.
    """
    count, alphas = len(coef), np.empty(_MOST_CORRECTIONS)
    last_gradient, step = np.empty(count), np.empty(count)
    moves, changes = (np.empty((_MOST_CORRECTIONS, count)), np.empty((_MOST_CORRECTIONS, count)))
    decrement, n_pairs = np.inf, np.int64(0 if len(factor) else _MOST_CORRECTIONS)
    evaluations = 0
    for _ in range(_MOST_STEPS):
        if loss < goal:
            return loss, evaluations
        previous, decrement = decrement, np.inf
        if n_pairs < _MOST_CORRECTIONS:
            decrement = _bfgs_direction(factor, moves[:n_pairs], changes, alphas, gradient, step)
        fresh = not 0 <= decrement < (np.inf if n_pairs < _PATIENCE else _QUICK_ENOUGH * previous)
        if fresh:
            factor, n_pairs = _factorise_hessian(data, columns, ridge, work), np.int64(0)
            evaluations += 1 + count // COLUMNS_PER_EVALUATION
            decrement = _bfgs_direction(factor, moves[:n_pairs], changes, alphas, gradient, step)
        # An old Hessian can be too steep along a direction of separation, and predict too little.
        if decrement < tolerance * (1.0 if fresh else 0.1):
            return loss - decrement, evaluations
        for i in range(count):
            last_gradient[i], moves[n_pairs, i] = gradient[i], coef[i]
        length, new_loss = 1.0, np.inf
        for _ in range(_MOST_BACKTRACKS):
            for i in range(count):
                coef[i] = moves[n_pairs, i] - length * step[i]
            new_loss = evaluate(data, columns, ridge, coef, gradient, work)
            evaluations += 1
            if new_loss <= loss * (1 + 1e-13) + 1e-13:
                break
            # Backtrack to the minimum of an interpolating parabola, within bounds.
            shrinkage = decrement * length / (new_loss - loss + 2 * decrement * length)
            length *= min(shrinkage, 0.5) if shrinkage > 0.05 else 0.05
        else:
            return np.nan, evaluations
        if fresh and loss - new_loss < CONVERGED / 1000 and decrement < 100 * CONVERGED:
            return new_loss, evaluations  # The rest is rounding noise.
        for i in range(count):
            moves[n_pairs, i], changes[n_pairs, i] = (
                -length * step[i],
                gradient[i] - last_gradient[i],
            )
        secant_product = dot(moves[n_pairs], changes[n_pairs])
        usable, scale = length > 0.01 and secant_product > 0, 1 / np.sqrt(secant_product)
        for i in range(count):  # Now each pair's product is 1.
            moves[n_pairs, i] *= scale
            changes[n_pairs, i] *= scale
        loss, n_pairs = new_loss, np.int64(n_pairs + 1 if usable else _MOST_CORRECTIONS)
    return np.nan, evaluations


@kernel
def _factorise_hessian(data: GlmData, columns: Ints, ridge: Floats, work: Floats) -> Floats:
    """Compute the Hessian and factorise it, with a slightly inflated diagonal.

    A pivot that rounding made negative would hide what is left to gain, so the damping then grows.
    """
    damping, sound = _DAMPING, False
    while not sound:
        factor, sound = curvature(data, columns, ridge, work), True
        for row in range(len(ridge)):
            factor[row, row] *= 1 + damping
        for row in range(len(ridge)):
            reduce_row(factor, row)
            sound &= not factor[row, row] < 0 or damping > 1e-7
        damping *= 100
    return factor


@in_place
def _bfgs_direction(
    factor: Floats, moves: Floats, changes: Floats, alphas: Floats, gradient: Floats, step: Floats
) -> float:
    """Fill in the step, to be subtracted, by the two-loop recursion around the factored Hessian.

    `moves` and `changes` pair each step since that Hessian with its change of the gradient. Returns
    the predicted decrease of the loss: half the squared Newton decrement.
    """
    for i in range(len(step)):
        step[i] = gradient[i]
    for k in range(len(moves) - 1, -1, -1):
        alphas[k] = dot(moves[k], step)
        subtract(step, changes[k], alphas[k])
    solve_reduced(factor, step)
    for k in range(len(moves)):
        subtract(step, moves[k], dot(changes[k], step) - alphas[k])
    return dot(gradient, step) / 2
