"""The choice of trial steps in the line search of Moré and Thuente (1994)."""

import numpy as np

from metasearch.kernels.compiling import Floats, kernel

#: A step's length, and the loss and slope there.
TrialStep = tuple[float, float, float]
#: What is kept between trials: the best trial, the interval's other end, and then these.
_BEST, _OTHER, _ENCLOSED, _TILTING, _WIDTH, _EARLIER_WIDTH, _LOW, _HIGH = 0, 3, 6, 7, 8, 9, 10, 11
_SHRINKAGE = 0.66
_LONGEST = 1e10


@kernel
def next_length(
    state: Floats, first_try: bool, first: TrialStep, trial: TrialStep, required_slope: float
) -> float:
    """Propose the next step length, after a trial that failed the Wolfe conditions.

    `first` is the trial of length 0, and `required_slope` that of the line of sufficient decrease.
    `state` keeps the interval of uncertainty between calls. Returns NaN if that has become too
    narrow.
    """
    length, loss, slope = trial
    if first_try:
        for k in range(3):
            state[_BEST + k] = state[_OTHER + k] = first[k]
        state[_ENCLOSED], state[_TILTING] = 0.0, 1.0
        state[_WIDTH], state[_EARLIER_WIDTH] = _LONGEST, 2 * _LONGEST
        state[_LOW], state[_HIGH] = 0.0, 5 * length
    decreased_enough = loss <= first[1] + length * required_slope
    if decreased_enough and slope >= 0:
        state[_TILTING] = 0.0
    # Until a step has gained enough, losses are measured from the line of sufficient decrease.
    tilt = (
        required_slope
        if state[_TILTING] and not decreased_enough and loss <= state[_BEST + 1]
        else 0.0
    )
    best = state[0], state[1] - tilt * state[0], state[2] - tilt
    other = state[3], state[4] - tilt * state[3], state[5] - tilt
    tilted = length, loss - tilt * length, slope - tilt
    proposal = _interpolate(best, other, tilted, state[_ENCLOSED] > 0, state[_LOW], state[_HIGH])

    worse, turned = tilted[1] > best[1], tilted[2] * best[2] < 0
    for k in range(3):
        if worse:
            state[_OTHER + k] = trial[k]
        else:
            state[_OTHER + k] = state[_BEST + k] if turned else state[_OTHER + k]
            state[_BEST + k] = trial[k]
    best_length, other_length = state[_BEST], state[_OTHER]
    if not (worse or turned or state[_ENCLOSED]):
        state[_LOW] = proposal + 1.1 * (proposal - best_length)
        state[_HIGH] = proposal + 4 * (proposal - best_length)
        return proposal if proposal < _LONGEST else np.nan
    width, low, high = (
        abs(other_length - best_length),
        min(best_length, other_length),
        max(best_length, other_length),
    )
    if width >= _SHRINKAGE * state[_EARLIER_WIDTH]:
        proposal = (best_length + other_length) / 2
    state[_ENCLOSED], state[_EARLIER_WIDTH], state[_WIDTH] = 1.0, state[_WIDTH], width
    return proposal if low < proposal < high and width > 0.1 * high else np.nan


@kernel
def _interpolate(
    best: TrialStep, other: TrialStep, trial: TrialStep, enclosed: bool, low: float, high: float
) -> float:
    """Choose among the cubic, quadratic and secant steps, by the paper's four cases."""
    (start, start_loss, start_slope), (length, loss, slope) = best, trial
    span = length - start
    if loss > start_loss:
        cubic = start + _cubic_minimum(best, trial) * span
        parabola = start + start_slope / ((start_loss - loss) / span + start_slope) / 2 * span
        return cubic if abs(cubic - start) < abs(parabola - start) else (cubic + parabola) / 2
    fraction, secant = _cubic_minimum(trial, best), length - slope / (slope - start_slope) * span
    cubic, limit = length - fraction * span, high if span > 0 else low
    if slope * start_slope < 0:
        return cubic if abs(cubic - length) > abs(secant - length) else secant
    if abs(slope) >= abs(start_slope):
        return length + _cubic_minimum(trial, other) * (other[0] - length) if enclosed else limit
    if not fraction < 0:
        cubic = (max(start, other[0]) if span > 0 else min(start, other[0])) if enclosed else limit
    nearer = abs(cubic - length) < abs(secant - length)
    if not enclosed:
        return max(low, min(high, secant if nearer else cubic))
    chosen, farthest = cubic if nearer else secant, length + _SHRINKAGE * (other[0] - length)
    return min(farthest, chosen) if span > 0 else max(farthest, chosen)


@kernel
def _cubic_minimum(origin: TrialStep, end: TrialStep) -> float:
    """Locate the minimum of the cubic through two trials, as a fraction of the way; NaN if none."""
    theta = 3 * (origin[1] - end[1]) / (end[0] - origin[0]) + origin[2] + end[2]
    gamma = np.sqrt(theta * theta - origin[2] * end[2]) * (1 if end[0] > origin[0] else -1)
    return (gamma - origin[2] + theta) / (2 * gamma - origin[2] + end[2])
