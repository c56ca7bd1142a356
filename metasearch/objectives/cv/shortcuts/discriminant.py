"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np

from metasearch.kernels.linalg.discriminant import decision_values
from metasearch.objectives.absorbing import Widths, check_levels
from metasearch.objectives.cv.shortcuts.base import Job, Ranked, Shortcut
from metasearch.objectives.cv.shortcuts.systems import Systems

#: The estimator's own cutoff lies between this and the least eigenvalue that `Systems` accepts.
_CUTOFF = 1e-8


class Discriminant(Shortcut):
    route = "compiled LDA on each fold's class means and covariance"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        check_levels(self._starts)
        job.allow_only("store_covariance")
        job.need_every_class()
        widths = Widths(self._starts)
        self.cheap = not widths.features
        self._scores = job.scores(job.splits, decisions=True)
        splits, codes, ends = job.splits, job.y, self._scores.ends
        count, n_classes = len(self._everything), int(codes.max()) + 1
        job.need_room(len(splits) * count**2)
        job.need_room(int(ends[-1]) * count)
        self._systems = Systems(len(splits), widths, n_classes - 1, _CUTOFF)
        self._priors = np.empty((len(splits), n_classes))
        self._variances = np.empty((len(splits), count))
        self._tests = np.empty((count, ends[-1]))
        for index, (train, _) in enumerate(splits):
            within, X_test = job.data.fold(index, self._everything)
            variances = within.var(axis=0)
            means = np.array([within[codes[train] == k].mean(axis=0) for k in range(n_classes)])
            for k, own in enumerate(means):
                np.subtract(within, own, out=within, where=(codes[train] == k)[:, None])
            spread = within.std(axis=0)
            # The estimator ignores a flat column of whole numbers, whose means are exact. In any
            # other it may take rounding errors for a signal, so those are left to it.
            flat = np.flatnonzero(spread <= 1e-7 * np.abs(means).max(axis=0))
            exact = (spread[flat] == 0) & (means[:, flat] % 1 == 0).all(axis=0)
            spread[flat] = np.where(exact, np.inf, np.nan)
            within /= spread * np.sqrt(len(train))
            self._systems.set(index, within, ((means[1:] - means[0]) / spread).T)
            self._priors[index] = np.bincount(codes[train]) / len(train)
            self._variances[index] = variances / spread**2
            self._tests[:, ends[index] : ends[index + 1]] = ((X_test - means[0]) / spread).T

    def ranking(self, subset: int) -> list[Ranked]:
        columns = self.columns(subset, self._priors.shape[1] - 1)
        weights, ranks = self._systems.solve(subset, columns)
        if weights.shape[1] > 1:  # Then the estimator measures each class from the overall mean.
            centre = self._priors[:, None, 1:] @ weights
            weights = np.concatenate([0 * centre, weights], axis=1) - centre
        importances = (weights**2).sum(axis=1) * self._variances[:, columns[: weights.shape[2]]]
        return [
            (None, own if rank >= 0 else None) for own, rank in zip(importances, ranks, strict=True)
        ]

    def parts(self, subset: int) -> list[float]:
        columns, systems = self.columns(subset, self._priors.shape[1] - 1), self._systems
        solved, ends = systems.solve(subset, columns), self._scores.ends
        outputs, doubts = decision_values(
            columns, *solved, systems.grams, self._priors, self._tests, ends
        )
        return self._scores(outputs, doubts, self._tests, columns[: solved[0].shape[2]])
