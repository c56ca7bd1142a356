"""k-nearest neighbours from matrix products."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.neighbours import predict
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.base import CLASS_METRICS, Shortcut, score_of

#: Squared distances this close, as a share of the squared lengths, may be ordered either way.
_TIE = 1e-12
#: So many distances stay in the processor's cache.
_BLOCK = 100_000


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
            if not predict(distances, ties[rows], y, self._k, self._n_classes, predicted[rows]):
                return np.nan
        return score_of(self._metric, self._y[test], predicted)
