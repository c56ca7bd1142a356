"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np

from metasearch.kernels.linalg.discriminant import decision_values
from metasearch.objectives.absorbing import WideCategoricals, check_levels
from metasearch.objectives.cv.shortcuts.base import CvSetup, ScoreAndImportances, Shortcut
from metasearch.objectives.cv.shortcuts.normal_equations import NormalEquations

#: The estimator's own cutoff lies between this and the least eigenvalue that the kernel accepts.
_CUTOFF = 1e-8


class DiscriminantShortcut(Shortcut):
    """The shortcut for `LinearDiscriminantAnalysis`.

    Each fold's normal equations are those of the pooled covariance, with the class means'
    differences from the first as right-hand sides.
    """

    route = "compiled LDA on each fold's class means and covariance"

    def __init__(self, setup: CvSetup) -> None:
        super().__init__(setup)
        check_levels(self._starts)
        setup.allow_only("store_covariance")
        setup.require_every_class()
        wide = WideCategoricals(self._starts)
        self.cheap = not wide.features
        self._metric = setup.compile_metric(setup.splits, decisions=True)
        splits, codes, ends = setup.splits, setup.y, self._metric.ends
        count, n_classes = len(self._all_columns), int(codes.max()) + 1
        setup.require_room(len(splits) * count**2)
        setup.require_room(int(ends[-1]) * count)
        self._equations = NormalEquations(len(splits), wide, n_classes - 1, _CUTOFF)
        self._priors = np.empty((len(splits), n_classes))
        self._variances = np.empty((len(splits), count))
        self._X_test = np.empty((count, ends[-1]))
        for index, (train, _) in enumerate(splits):
            within, X_test = setup.data.fold(index, self._all_columns)
            variances = within.var(axis=0)
            means = np.array([within[codes[train] == k].mean(axis=0) for k in range(n_classes)])
            for k, class_mean in enumerate(means):
                np.subtract(within, class_mean, out=within, where=(codes[train] == k)[:, None])
            spread = within.std(axis=0)
            # The estimator ignores a flat column of whole numbers, whose means are exact. In any
            # other it may take rounding errors for a signal, so those are left to it.
            flat = np.flatnonzero(spread <= 1e-7 * np.abs(means).max(axis=0))
            exact = (spread[flat] == 0) & (means[:, flat] % 1 == 0).all(axis=0)
            spread[flat] = np.where(exact, np.inf, np.nan)
            within /= spread * np.sqrt(len(train))
            self._equations.set(index, within, ((means[1:] - means[0]) / spread).T)
            self._priors[index] = np.bincount(codes[train]) / len(train)
            self._variances[index] = variances / spread**2
            self._X_test[:, ends[index] : ends[index + 1]] = ((X_test - means[0]) / spread).T

    def importances_by_fold(self, subset: int) -> list[ScoreAndImportances]:
        columns = self.columns(subset, self._priors.shape[1] - 1)
        weights, ranks = self._equations.solve(subset, columns)
        if weights.shape[1] > 1:  # Then the estimator measures each class from the overall mean.
            centre = self._priors[:, None, 1:] @ weights
            weights = np.concatenate([0 * centre, weights], axis=1) - centre
        importances = (weights**2).sum(axis=1) * self._variances[:, columns[: weights.shape[2]]]
        return [
            (None, by_column if rank >= 0 else None)
            for by_column, rank in zip(importances, ranks, strict=True)
        ]

    def score_folds(self, subset: int) -> list[float]:
        columns, equations = self.columns(subset, self._priors.shape[1] - 1), self._equations
        solved, ends = equations.solve(subset, columns), self._metric.ends
        outputs, error_bounds = decision_values(
            columns, *solved, equations.grams, self._priors, self._X_test, ends
        )
        return self._metric(outputs, error_bounds, self._X_test, columns[: solved[0].shape[2]])
