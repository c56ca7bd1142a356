"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np

from metasearch.kernels.compiling import Floats
from metasearch.kernels.discriminant import decide
from metasearch.kernels.systems import solve
from metasearch.objectives.cv.shortcuts.base import Job, Shortcut
from metasearch.objectives.cv.shortcuts.systems import Systems

#: The estimator's own cutoff lies between this and the least eigenvalue that `Systems` accepts.
_CUTOFF = 1e-8


class Discriminant(Shortcut):
    route = "compiled LDA on each fold's class means and covariance"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        job.allow_only("store_covariance")
        job.need_every_class()
        self._scores = job.scores(job.splits, decisions=True)
        splits, codes, ends = job.splits, job.y, self._scores.ends
        count, n_classes = len(self._everything), int(codes.max()) + 1
        job.need_room(len(splits) * count**2)
        job.need_room(int(ends[-1]) * count)
        systems = Systems(len(splits), count, n_classes - 1, _CUTOFF)
        self._priors = np.empty((len(splits), n_classes))
        self._variances = np.empty((len(splits), count))
        self._tests = np.empty((count, ends[-1]))
        for index, (train, _) in enumerate(splits):
            within, X_test = job.data.fold(index, self._everything)
            variances = within.var(axis=0)
            means = np.array([within[codes[train] == k].mean(axis=0) for k in range(n_classes)])
            within -= means[codes[train]]
            spread = within.std(axis=0)
            # The estimator ignores a flat column of whole numbers, whose means are exact. In any
            # other it may take rounding errors for a signal, so those are left to it.
            flat = np.flatnonzero(spread <= 1e-7 * np.abs(means).max(axis=0))
            exact = (spread[flat] == 0) & (means[:, flat] % 1 == 0).all(axis=0)
            spread[flat] = np.where(exact, np.inf, np.nan)
            within /= spread * np.sqrt(len(train))
            systems.set(index, within, ((means[1:] - means[0]) / spread).T)
            self._priors[index] = np.bincount(codes[train]) / len(train)
            self._variances[index] = variances / spread**2
            self._tests[:, ends[index] : ends[index + 1]] = ((X_test - means[0]) / spread).T
        self._systems = systems.arguments()

    def ranked(self, subset: int, index: int) -> tuple[None, Floats] | None:
        priors = self._priors[index]
        columns = self.columns(subset, len(priors) - 1)
        weights, _ = solve(index, columns, *self._systems)
        if not len(weights):
            return None
        if len(priors) > 2:  # Then the estimator measures each class from the overall mean.
            weights = np.vstack([0 * weights[0], weights]) - priors[1:] @ weights
        return None, (weights**2).sum(axis=0) * self._variances[index, columns[: weights.shape[1]]]

    def parts(self, subset: int) -> list[float]:
        packed, scores = subset.to_bytes(self._n_bytes, "little"), self._scores
        outputs = decide(packed, self._starts, self._priors, self._tests, scores.ends, self._systems)
        return self._score_outputs(scores, outputs, self._tests, subset)
