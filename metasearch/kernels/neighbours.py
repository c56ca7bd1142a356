"""Predictions of k-nearest neighbours from a block of distances."""

import numpy as np

from metasearch.kernels.compiling import Floats, always_compiled

#: Distances are screened so many at a time.
_STRIDE = 32


@always_compiled
def predict(
    block: Floats, tolerances: Floats, y: Floats, k: int, n_classes: int, predicted: Floats
) -> bool:
    """Fill `predicted` with the majority class, or mean target, of each row's k nearest.

    `block` has a row of distances for each test row. `n_classes` is 0 for a regression. Returns
    False if some prediction depends on how the estimator breaks a tie between distances.
    """
    nearest, targets = np.empty(k + 1), np.empty(k + 1)
    votes = np.empty(n_classes)
    for row in range(len(block)):
        distances = block[row]
        _find_nearest(distances, y, nearest, targets)
        votes[:] = 0
        total = 0.0
        for target in targets[:k]:
            total += target
            if n_classes:
                votes[int(target)] += 1
        predicted[row] = np.argmax(votes) if n_classes else total / k
        tied = nearest[k] - nearest[k - 1] <= tolerances[row]
        if tied and _tie_matters(
            distances, y, nearest[k - 1], tolerances[row], k, predicted[row], n_classes
        ):
            return False
    return True


@always_compiled
def _find_nearest(distances: Floats, y: Floats, nearest: Floats, targets: Floats) -> None:
    """Fill `nearest` with the smallest distances, by insertion sort, and `targets` with their y."""
    nearest[:] = radius = np.inf
    for first in range(0, len(y), _STRIDE):
        stride = range(np.uint64(first), np.uint64(min(first + _STRIDE, len(y))))
        closer = 0
        for other in stride:  # Counting is vectorised, and most strides have nothing closer.
            closer += distances[other] < radius
        if not closer:
            continue
        for other in stride:
            if distances[other] < radius:
                place = len(nearest) - 1
                while place and distances[other] < nearest[place - 1]:
                    nearest[place], targets[place] = nearest[place - 1], targets[place - 1]
                    place -= 1
                nearest[place], targets[place] = distances[other], y[other]
                radius = nearest[-1]


@always_compiled
def _tie_matters(
    distances: Floats,
    y: Floats,
    radius: float,
    tolerance: float,
    k: int,
    predicted: float,
    n_classes: int,
) -> bool:
    """Tell whether the choice among rows tied at the k-th distance could change the prediction.

    For classes, a majority that no choice among the tied rows can undo is safe.
    """
    dissent = n_inside = tied_dissent = 0
    lowest, highest = np.inf, -np.inf
    for other in range(len(y)):
        if distances[other] < radius - tolerance:
            n_inside += 1
            dissent += y[other] != predicted
        elif distances[other] <= radius + tolerance:
            tied_dissent += y[other] != predicted
            lowest, highest = min(lowest, y[other]), max(highest, y[other])
    if lowest == highest:
        return False
    return n_classes == 0 or 2 * (dissent + min(tied_dissent, k - n_inside)) >= k
