"""k-nearest neighbours from matrix products."""

from numbers import Integral

import numpy as np

from metasearch.kernels.neighbours import predict
from metasearch.objectives.cv.shortcuts.base import EXACT, FoldByFold, Job, Unsupported
from metasearch.objectives.cv.shortcuts.scores import OF_LABELS

#: Past this, the estimator's trees and blocked kernels catch up with a full distance matrix.
_MOST_DISTANCES = 4_000_000
#: Squared distances this close, as a share of the squared lengths, may be ordered either way.
_TIE = 1e-12
#: So many distances stay in the processor's cache.
_BLOCK = 100_000


class Neighbours(FoldByFold):
    route = "compiled neighbours from matrix products"

    def __init__(self, job: Job) -> None:
        job.allow_only("n_neighbors", "n_jobs")
        k = job.model.n_neighbors
        if not isinstance(k, Integral) or not 0 < int(k) < min(len(t) for t, _ in job.splits):
            raise job.refusal("n_neighbors")
        if any(len(train) * len(test) > _MOST_DISTANCES for train, test in job.splits):
            raise Unsupported("with so many rows, its own search for neighbours is as quick")
        if job.classes is not None and job.metric not in OF_LABELS:
            raise Unsupported(f"no kernel computes {job.metric} for neighbours")
        super().__init__(job, decisions=False)
        self._k, self._y = int(k), job.y.astype(float)
        self._n_classes = 0 if job.classes is None else len(job.classes)

    def part(self, subset: int, index: int) -> float:
        X_train, X_test = self._job.data.fold(index, self.columns(subset))
        train, test = self._job.splits[index]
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
        votes = 1.0 * (predicted == np.arange(self._n_classes)[:, None])
        return self._scores[index](votes if self._n_classes else predicted[None], EXACT)[0]
