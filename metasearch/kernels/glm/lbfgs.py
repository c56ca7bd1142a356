"""L-BFGS (Nocedal 1980) with the constants and stopping rules that `LogisticRegression` uses.

That estimator stops well short of the optimum, so only the same steps give the same score.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, in_place, kernel
from metasearch.kernels.glm.folds import Folds, evaluate_folds
from metasearch.kernels.glm.line_search import next_length
from metasearch.kernels.primitives import at_once, count_true
from metasearch.kernels.vectors import dot, subtract

#: The number of past steps that approximate the Hessian.
_MEMORY = 10
_MOST_TRIES = 20
_MOST_EVALUATIONS = 15_000
_EPSILON = 2.0**-52
#: Wolfe's conditions: the share of the first slope to be gained, and the share that may remain.
_SUFFICIENT_DECREASE, _CURVATURE_CONDITION = 1e-3, 0.9
#: In place of a fold's number of steps: it goes on, or its line search or evaluations ran out.
RUNNING, FAILED = -2, -1


@kernel
def minimise(
    folds: Folds,
    columns: Ints,
    ridges: Floats,
    coefs: Floats,
    steps: Ints,
    tolerance: float,
    max_steps: int,
) -> None:
    """Move each fold's `coefs` by L-BFGS until no entry of its gradient exceeds `tolerance`.

    The folds whose `steps` are `RUNNING` move together, and end with their number of steps there,
    or `FAILED`. A step has its length from a line search for the strong Wolfe conditions.
    """
    n_folds, count = coefs.shape
    gradients, directions, origins = (
        np.empty(coefs.shape),
        np.empty(coefs.shape),
        np.empty(coefs.shape),
    )
    moves, changes = np.empty((n_folds, _MEMORY, count)), np.empty((n_folds, _MEMORY, count))
    curvatures, brackets = np.empty((n_folds, _MEMORY)), np.empty((n_folds, 12))
    losses, first_losses = np.empty(n_folds), np.empty(n_folds)
    lengths, first_slopes, alphas = np.empty(n_folds), np.empty(n_folds), np.empty(_MEMORY)
    evaluations, is_searching = np.ones(n_folds, np.int64), np.zeros(n_folds, np.int64)
    evaluate_folds(folds, columns, _where(steps, RUNNING), ridges, coefs, gradients, losses)
    for n_steps in range(max_steps):
        k, running = n_steps % _MEMORY, _where(steps, RUNNING)
        if not len(running):
            return
        for fold in running:
            gradient, direction, n_steep = gradients[fold], directions[fold], 0
            for i in at_once(count):
                direction[i], origins[fold, i] = -gradient[i], coefs[fold, i]
                n_steep += count_true(abs(gradient[i]) > tolerance)
            if not n_steep:
                steps[fold] = n_steps
                continue
            _turn(direction, moves[fold], changes[fold], curvatures[fold], alphas, n_steps)
            for i in at_once(count):
                changes[fold, k, i] = -gradient[i]
            first_losses[fold], first_slopes[fold] = losses[fold], dot(gradient, direction)
            lengths[fold] = 1.0 if n_steps else 1 / np.sqrt(dot(direction, direction))
            is_searching[fold] = 1

        for tries in range(_MOST_TRIES + 1):
            for fold in _where(is_searching, 1):
                evaluations[fold] += 1
                is_spent = tries == _MOST_TRIES or evaluations[fold] > _MOST_EVALUATIONS
                if is_spent or not lengths[fold] > 0 > first_slopes[fold]:
                    steps[fold], is_searching[fold] = FAILED, 0
                    continue
                for i in at_once(count):
                    coefs[fold, i] = origins[fold, i] + lengths[fold] * directions[fold, i]
            searching = _where(is_searching, 1)
            if not len(searching):
                break
            evaluate_folds(folds, columns, searching, ridges, coefs, gradients, losses)
            for fold in searching:
                first_loss, first_slope = first_losses[fold], first_slopes[fold]
                length, loss = lengths[fold], losses[fold]
                slope = dot(gradients[fold], directions[fold])
                required = _SUFFICIENT_DECREASE * first_slope
                is_low = loss <= first_loss + length * required
                if not (is_low and abs(slope) <= -_CURVATURE_CONDITION * first_slope):
                    first, trial = (0.0, first_loss, first_slope), (length, loss, slope)
                    lengths[fold] = next_length(brackets[fold], tries == 0, first, trial, required)
                    continue
                curvatures[fold, k], is_searching[fold] = (slope - first_slope) * length, 0
                for i in at_once(count):
                    moves[fold, k, i] = length * directions[fold, i]
                    changes[fold, k, i] += gradients[fold, i]
                if first_loss - loss <= 64 * _EPSILON * max(first_loss, 1.0):
                    steps[fold] = n_steps + 1
    for fold in _where(steps, RUNNING):
        steps[fold] = max_steps


@kernel
def _where(values: Ints, wanted: int) -> Ints:
    places, count = np.empty(len(values), np.int64), 0
    for place in range(len(values)):
        places[count] = place
        count += values[place] == wanted
    return places[:count]


@in_place
def _turn(
    step: Floats, moves: Floats, changes: Floats, curvatures: Floats, alphas: Floats, n_steps: int
) -> None:
    """Turn the negative gradient into the quasi-Newton direction, by the two-loop recursion.

    `moves` and `changes` pair the last steps with their changes of the gradient.
    """
    oldest = max(0, n_steps - _MEMORY)
    for age in range(n_steps - 1, oldest - 1, -1):
        k = age % _MEMORY
        alphas[k] = dot(moves[k], step) / curvatures[k]
        subtract(step, changes[k], alphas[k])
    if n_steps:
        k = (n_steps - 1) % _MEMORY
        scale = curvatures[k] / dot(changes[k], changes[k])
        for i in at_once(len(step)):
            step[i] *= scale
    for age in range(oldest, n_steps):
        k = age % _MEMORY
        subtract(step, moves[k], dot(changes[k], step) / curvatures[k] - alphas[k])
