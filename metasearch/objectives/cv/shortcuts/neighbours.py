"""k-nearest neighbours from matrix products."""

from numbers import Integral

import numpy as np

from metasearch.kernels.neighbours import predict
from metasearch.objectives.cv.shortcuts.base import NO_ERROR, CvSetup, FoldByFold, Unsupported
from metasearch.objectives.cv.shortcuts.compiled_metric import OF_LABELS

#: Past this, the estimator's trees and blocked kernels catch up with a full distance matrix.
_MOST_DISTANCES = 4_000_000
#: Squared distances this close, as a share of the squared lengths, may be ordered either way.
_TIE = 1e-12
#: So many distances stay in the processor's cache.
_BLOCK = 100_000


class NeighboursShortcut(FoldByFold):
    """The shortcut for `KNeighborsClassifier` and `KNeighborsRegressor`."""

    route = "compiled neighbours from matrix products"

    def __init__(self, setup: CvSetup) -> None:
        setup.allow_only("n_neighbors", "n_jobs")
        k = setup.model.n_neighbors
        if not isinstance(k, Integral) or not 0 < int(k) < min(len(t) for t, _ in setup.splits):
            raise setup.refusal("n_neighbors")
        if any(len(train) * len(test) > _MOST_DISTANCES for train, test in setup.splits):
            raise Unsupported("with so many rows, its own search for neighbours is as quick")
        if setup.classes is not None and setup.metric not in OF_LABELS:
            raise Unsupported(f"no kernel computes {setup.metric} for neighbours")
        super().__init__(setup, decisions=False)
        self._k, self._y = int(k), setup.y.astype(float)
        self._n_classes = 0 if setup.classes is None else len(setup.classes)

    def score_fold(self, subset: int, index: int) -> float:
        X_train, X_test = self._setup.data.fold(index, self.columns(subset))
        train, test = self._setup.splits[index]
        lengths = np.einsum("ij,ij->i", X_train, X_train)
        tolerances = _TIE * (lengths.max() + np.einsum("ij,ij->i", X_test, X_test))
        # Their products are the squared distances, up to a constant of each test row.
        train_terms = np.vstack([-2 * X_train.T, lengths])
        test_terms = np.column_stack([X_test, np.ones(len(test))])
        y, predicted = self._y[train], np.empty(len(test))
        step = max(16, _BLOCK // len(train))
        for rows in (slice(first, first + step) for first in range(0, len(test), step)):
            distances = test_terms[rows] @ train_terms
            if not predict(
                distances, tolerances[rows], y, self._k, self._n_classes, predicted[rows]
            ):
                return np.nan
        votes = 1.0 * (predicted == np.arange(self._n_classes)[:, None])
        return self._metrics[index](votes if self._n_classes else predicted[None], NO_ERROR)[0]
