"""L-BFGS (Nocedal 1980) with the constants and stopping rules that `LogisticRegression` uses.

That estimator stops well short of the optimum, so only the same steps give the same score.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.line_search import next_length
from metasearch.kernels.glm.losses import GlmData, evaluate, workspace
from metasearch.kernels.linalg.cholesky import dot, subtract

#: The number of past steps that approximate the Hessian.
_MEMORY = 10
_MOST_TRIES = 20
_MOST_EVALUATIONS = 15_000
_EPSILON = 2.0**-52
#: Wolfe's conditions: the share of the first slope to be gained, and the share that may remain.
_SUFFICIENT_DECREASE, _CURVATURE_CONDITION = 1e-3, 0.9


@kernel
def minimise(
    data: GlmData, columns: Ints, ridge: Floats, coef: Floats, tolerance: float, max_steps: int
) -> int:
    """Move `coef` by L-BFGS until no entry of the gradient exceeds `tolerance`.

    Each step takes its direction from the two-loop recursion, and its length from a line search for
    the strong Wolfe conditions. Returns the number of steps, or -1 if a line search failed or the
    evaluations ran out.
    """
    count, work = len(coef), workspace(data, len(coef) // len(columns))
    gradient, step, origin = np.empty(count), np.empty(count), np.empty(count)
    moves, gradient_changes = np.empty((_MEMORY, count)), np.empty((_MEMORY, count))
    curvatures, alphas, bracket = np.empty(_MEMORY), np.empty(_MEMORY), np.empty(12)
    loss, evaluations = evaluate(data, columns, ridge, coef, gradient, work), 1
    for n_steps in range(max_steps):
        largest_slope = 0.0
        for i in range(count):
            step[i], origin[i] = -gradient[i], coef[i]
            largest_slope = max(largest_slope, abs(gradient[i]))
        if largest_slope <= tolerance:
            return n_steps
        # The two-loop recursion turns the negative gradient into the quasi-Newton direction.
        oldest = max(0, n_steps - _MEMORY)
        for age in range(n_steps - 1, oldest - 1, -1):
            k = age % _MEMORY
            alphas[k] = dot(moves[k], step) / curvatures[k]
            subtract(step, gradient_changes[k], alphas[k])
        if n_steps:
            k = (n_steps - 1) % _MEMORY
            scale = curvatures[k] / dot(gradient_changes[k], gradient_changes[k])
            for i in range(count):
                step[i] *= scale
        for age in range(oldest, n_steps):
            k = age % _MEMORY
            subtract(step, moves[k], dot(gradient_changes[k], step) / curvatures[k] - alphas[k])

        # The line search.
        k, first_loss, first_slope = n_steps % _MEMORY, loss, dot(gradient, step)
        for i in range(count):
            gradient_changes[k, i] = -gradient[i]
        length, required_slope = (
            1.0 if n_steps else 1 / np.sqrt(dot(step, step)),
            _SUFFICIENT_DECREASE * first_slope,
        )
        for tries in range(_MOST_TRIES + 1):
            evaluations += 1
            if (
                tries == _MOST_TRIES
                or evaluations > _MOST_EVALUATIONS
                or not length > 0 > required_slope
            ):
                return -1
            for i in range(count):
                coef[i] = origin[i] + length * step[i]
            loss = evaluate(data, columns, ridge, coef, gradient, work)
            slope = dot(gradient, step)
            if (
                loss <= first_loss + length * required_slope
                and abs(slope) <= -_CURVATURE_CONDITION * first_slope
            ):
                curvatures[k] = (slope - first_slope) * length
                break
            first, trial = (0.0, first_loss, first_slope), (length, loss, slope)
            length = next_length(bracket, tries == 0, first, trial, required_slope)
        if first_loss - loss <= 64 * _EPSILON * max(first_loss, 1.0):
            return n_steps + 1
        for i in range(count):
            moves[k, i] = length * step[i]
            gradient_changes[k, i] += gradient[i]
    return max_steps
