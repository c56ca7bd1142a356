"""k-nearest neighbours from matrix products."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import Floats, kernel
from metasearch.objectives.fold_data import Prepared
from metasearch.objectives.folds import Split
from metasearch.objectives.shortcuts.base import CLASS_METRICS, Shortcut, score_of

#: Squared distances this close, as a share of the squared lengths, may be ordered either way.
_TIE = 1e-12
#: So many distances stay in the processor's cache.
_BLOCK = 100_000
_STRIDE = 32


class Neighbours(Shortcut):
    cheap = False

    def __init__(self, model: Any, metric: str, data: Prepared, splits: list[Split], y: NDArray):
        super().__init__(data)
        self._k, self._metric, self._data, self._splits = model.n_neighbors, metric, data, splits
        self._n_classes = 0
        if metric in CLASS_METRICS:
            classes, y = np.unique(y, return_inverse=True)
            self._n_classes = len(classes)
        self._y = y.astype(float)

    def parts(self, subset: int) -> list[float]:
        return [self.part(subset, index) for index in range(len(self._splits))]

    def part(self, subset: int, index: int) -> float:
        columns = self.columns(subset)
        X_train, X_test = self._data.fold(index, columns)
        train, test = self._splits[index]
        lengths = np.einsum("ij,ij->i", X_train, X_train)
        ties = _TIE * (lengths.max() + np.einsum("ij,ij->i", X_test, X_test))
        # Their products are the squared distances, up to a constant of each test row.
        learnt = np.vstack([-2 * X_train.T, lengths])
        asked = np.column_stack([X_test, np.ones(len(test))])
        y, predicted = self._y[train], np.empty(len(test))
        step = max(16, _BLOCK // len(train))
        for rows in (slice(first, first + step) for first in range(0, len(test), step)):
            distances = asked[rows] @ learnt
            if not _predict(distances, ties[rows], y, self._k, self._n_classes, predicted[rows]):
                return np.nan
        return score_of(self._metric, self._y[test], predicted)


@kernel
def _predict(
    block: Floats, ties: Floats, y: Floats, k: int, n_classes: int, predicted: Floats
) -> bool:
    """False if some prediction depends on how the estimator breaks a tie between distances."""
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
        tied = nearest[k] - nearest[k - 1] <= ties[row]
        if tied and _tie_matters(
            distances, y, nearest[k - 1], ties[row], k, predicted[row], n_classes
        ):
            return False
    return True


@kernel
def _find_nearest(distances: Floats, y: Floats, nearest: Floats, targets: Floats) -> None:
    nearest[:] = edge = np.inf
    for first in range(0, len(y), _STRIDE):
        stride = range(np.uint64(first), np.uint64(min(first + _STRIDE, len(y))))
        closer = 0
        for other in stride:  # Counting is vectorised, and most strides have nothing closer.
            closer += distances[other] < edge
        if not closer:
            continue
        for other in stride:
            if distances[other] < edge:
                place = len(nearest) - 1
                while place and distances[other] < nearest[place - 1]:
                    nearest[place], targets[place] = nearest[place - 1], targets[place - 1]
                    place -= 1
                nearest[place], targets[place] = distances[other], y[other]
                edge = nearest[-1]


@kernel
def _tie_matters(
    distances: Floats, y: Floats, edge: float, tie: float, k: int, predicted: float, n_classes: int
) -> bool:
    """For classes, a majority that no choice among the tied rows can undo is safe."""
    dissent = places = tied_dissent = 0
    lowest, highest = np.inf, -np.inf
    for other in range(len(y)):
        if distances[other] < edge - tie:
            places += 1
            dissent += y[other] != predicted
        elif distances[other] <= edge + tie:
            tied_dissent += y[other] != predicted
            lowest, highest = min(lowest, y[other]), max(highest, y[other])
    if lowest == highest:
        return False
    return n_classes == 0 or 2 * (dissent + min(tied_dissent, k - places)) >= k
