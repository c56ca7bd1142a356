"""L-BFGS (Nocedal 1980) with the constants and stopping rules that `LogisticRegression` uses.

That estimator stops well short of the optimum, so its score is only met by taking the same steps.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.line_search import next_length
from metasearch.kernels.glm.losses import Model, evaluate, workspace
from metasearch.kernels.linalg.cholesky import dot, subtract

_MEMORY = 10
_MOST_TRIES = 20
_MOST_EVALUATIONS = 15_000
_EPSILON = 2.0**-52
#: Wolfe's conditions: the share of the first slope to be gained, and the share that may remain.
_ENOUGH_GAIN, _FLAT_ENOUGH = 1e-3, 0.9


@kernel
def minimise(
    model: Model, columns: Ints, ridge: Floats, point: Floats, tolerance: float, most_steps: int
) -> int:
    """Move `point` until no slope exceeds `tolerance`. The steps taken, or -1 after a mishap."""
    count, work = len(point), workspace(model, len(point) // len(columns))
    gradient, step, origin = np.empty(count), np.empty(count), np.empty(count)
    moves, changes = np.empty((_MEMORY, count)), np.empty((_MEMORY, count))
    bends, shares, bracket = np.empty(_MEMORY), np.empty(_MEMORY), np.empty(12)
    loss, evaluations = evaluate(model, columns, ridge, point, gradient, work), 1
    for taken in range(most_steps):
        steepest = 0.0
        for at in range(count):
            step[at], origin[at] = -gradient[at], point[at]
            steepest = max(steepest, abs(gradient[at]))
        if steepest <= tolerance:
            return taken
        oldest = max(0, taken - _MEMORY)
        for age in range(taken - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = dot(moves[k], step) / bends[k]
            subtract(step, changes[k], shares[k])
        if taken:
            k = (taken - 1) % _MEMORY
            scale = bends[k] / dot(changes[k], changes[k])
            for at in range(count):
                step[at] *= scale
        for age in range(oldest, taken):
            k = age % _MEMORY
            subtract(step, moves[k], dot(changes[k], step) / bends[k] - shares[k])

        k, first_loss, first_slope = taken % _MEMORY, loss, dot(gradient, step)
        for at in range(count):
            changes[k, at] = -gradient[at]
        length, gain = 1.0 if taken else 1 / np.sqrt(dot(step, step)), _ENOUGH_GAIN * first_slope
        for tries in range(_MOST_TRIES + 1):
            evaluations += 1
            if tries == _MOST_TRIES or evaluations > _MOST_EVALUATIONS or not length > 0 > gain:
                return -1
            for at in range(count):
                point[at] = origin[at] + length * step[at]
            loss = evaluate(model, columns, ridge, point, gradient, work)
            slope = dot(gradient, step)
            if loss <= first_loss + length * gain and abs(slope) <= -_FLAT_ENOUGH * first_slope:
                bends[k] = (slope - first_slope) * length
                break
            first, trial = (0.0, first_loss, first_slope), (length, loss, slope)
            length = next_length(bracket, tries == 0, first, trial, gain)
        if first_loss - loss <= 64 * _EPSILON * max(first_loss, 1.0):
            return taken + 1
        for at in range(count):
            moves[k, at] = length * step[at]
            changes[k, at] += gradient[at]
    return most_steps
