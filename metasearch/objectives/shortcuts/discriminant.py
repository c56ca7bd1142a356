"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import Floats, Ints, chosen_columns, kernel
from metasearch.objectives.fold_data import Prepared
from metasearch.objectives.folds import Split
from metasearch.objectives.shortcuts.base import Shortcut, row_weights
from metasearch.objectives.shortcuts.systems import Systems, solve

#: A row whose two best classes are closer than this could go either way.
_TOO_CLOSE = 1e-7
#: The estimator drops a direction between the classes at a tenth of this share of the largest.
_LEAST_SEPARATION = 1e-7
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
        return _scores(
            subset.to_bytes(self._n_bytes, "little"),
            self._starts,
            self._priors,
            self._tests,
            self._ends,
            self._truth,
            self._weights,
            self._systems,
        ).tolist()


@kernel
def _scores(
    packed: bytes,
    starts: Ints,
    priors: Floats,
    tests: Floats,
    ends: Ints,
    truth: Ints,
    weights: Floats,
    systems: tuple,
) -> Floats:
    n_classes = priors.shape[1]
    columns = chosen_columns(packed, starts, n_classes - 1)
    count = len(columns) - n_classes + 1
    scores = np.full(len(priors), np.nan)
    for fold in range(len(priors)):
        solutions, rank = solve(fold, columns, *systems)
        if not len(solutions):
            continue
        # The sides are the classes' distances from the first; these, their Mahalanobis products.
        gram, products = systems[0][fold], np.zeros((n_classes - 1, n_classes - 1))
        for row in range(n_classes - 1):
            for side, corner in enumerate(columns[count:]):
                for position in range(count):
                    products[row, side] += (
                        solutions[row, position] * gram[columns[position], corner]
                    )
        first, last = ends[fold], ends[fold + 1]
        decisions = np.zeros((n_classes, last - first))
        for label in range(1, n_classes):
            decision, odds = decisions[label], priors[fold, label] / priors[fold, 0]
            decision[:] = np.log(odds) - products[label - 1, label - 1] / 2
            for position, weight in enumerate(solutions[label - 1]):
                values = tests[columns[position], first:last]
                for row in range(len(values)):
                    decision[row] += weight * values[row]
        if _keeps_every_direction(products, rank, priors[fold]):
            scores[fold] = _accuracy(decisions, truth[first:last], weights[first:last])
    return scores


@kernel
def _keeps_every_direction(products: Floats, rank: int, priors: Floats) -> bool:
    """Whether the classes' means span as many dimensions as they can, none of them barely."""
    n_others = len(priors) - 1
    # Pivots of these unweighted products only bound the estimator's values, hence the allowance.
    least = 0.0
    for row in range(n_others):
        least += products[row, row] * _LEAST_SEPARATION * n_others / min(priors)
    for _ in range(min(rank, n_others)):
        pivot = 0
        for row in range(n_others):
            pivot = row if products[row, row] > products[pivot, pivot] else pivot
        taken = products[pivot].copy()
        if not taken[pivot] > least:
            return False
        for row in range(n_others):
            for column in range(n_others):
                products[row, column] -= taken[row] * taken[column] / taken[pivot]
    return True


@kernel
def _accuracy(decisions: Floats, truth: Ints, weights: Floats) -> float:
    right = total = 0.0
    for row in range(len(truth)):
        own, rival = decisions[truth[row], row], -np.inf
        for label in range(len(decisions)):
            rival = max(rival, decisions[label, row] if label != truth[row] else -np.inf)
        if not abs(own - rival) > _TOO_CLOSE * (1 + abs(own)):
            return np.nan
        right += weights[row] * (own > rival)
        total += weights[row]
    return right / total
