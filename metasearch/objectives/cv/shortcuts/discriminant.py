"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np
from numpy.typing import NDArray

from metasearch.kernels.compiling import Floats
from metasearch.kernels.discriminant import fold_scores
from metasearch.kernels.systems import solve
from metasearch.objectives.cv.fold_data import Prepared
from metasearch.objectives.cv.folds import Split
from metasearch.objectives.cv.shortcuts.base import Shortcut, row_weights
from metasearch.objectives.cv.shortcuts.systems import Systems

#: The estimator's own cutoff lies between this and the least eigenvalue that `Systems` accepts.
_CUTOFF = 1e-8


class Discriminant(Shortcut):
    def __init__(self, metric: str, data: Prepared, splits: list[Split], y: NDArray) -> None:
        super().__init__(data)
        classes, codes = np.unique(y, return_inverse=True)
        systems = Systems(len(splits), len(self._everything), len(classes) - 1, _CUTOFF)
        self._priors = np.empty((len(splits), len(classes)))
        self._variances = np.empty((len(splits), len(self._everything)))
        tests = []
        for index, (train, _) in enumerate(splits):
            X_train, X_test = data.fold(index, self._everything)
            means = np.array([X_train[codes[train] == k].mean(axis=0) for k in range(len(classes))])
            within = X_train - means[codes[train]]
            spread = within.std(axis=0)
            # The estimator ignores a flat column of whole numbers, whose means are exact. In any
            # other it may take rounding errors for a signal, so those are left to it.
            flat = np.flatnonzero(spread <= 1e-7 * np.abs(means).max(axis=0))
            exact = (spread[flat] == 0) & (means[:, flat] % 1 == 0).all(axis=0)
            spread[flat] = np.where(exact, np.inf, np.nan)
            within /= spread * np.sqrt(len(train))
            systems.set(index, within, ((means[1:] - means[0]) / spread).T)
            self._priors[index] = np.bincount(codes[train]) / len(train)
            self._variances[index] = X_train.var(axis=0) / spread**2
            tests.append(((X_test - means[0]) / spread).T)
        self._systems = systems.arguments()
        self._tests = np.ascontiguousarray(np.hstack(tests))
        self._ends = np.cumsum([0, *(len(test) for _, test in splits)])
        self._truth = np.concatenate([codes[test] for _, test in splits])
        self._weights = np.concatenate([row_weights(metric, codes[test]) for _, test in splits])

    def importances(self, subset: int, index: int) -> Floats | None:
        priors = self._priors[index]
        columns = self.columns(subset, len(priors) - 1)
        weights, _ = solve(index, columns, *self._systems)
        if not len(weights):
            return None
        if len(priors) > 2:  # Then the estimator measures each class from the overall mean.
            weights = np.vstack([0 * weights[0], weights]) - priors[1:] @ weights
        return (weights**2).sum(axis=0) * self._variances[index, columns[: weights.shape[1]]]

    def parts(self, subset: int) -> list[float]:
        return fold_scores(
            subset.to_bytes(self._n_bytes, "little"),
            self._starts,
            self._priors,
            self._tests,
            self._ends,
            self._truth,
            self._weights,
            self._systems,
        ).tolist()
