"""Linear discriminant analysis from each fold's class means and pooled covariance."""

import numpy as np
from numpy.typing import NDArray

from metasearch.objectives.cholesky import Floats, Ints, chosen_columns, coefficients, kernel
from metasearch.objectives.fold_data import Prepared
from metasearch.objectives.folds import Split
from metasearch.objectives.shortcuts.base import (
    LEAST_EIGENVALUE,
    Shortcut,
    factorised,
    row_weights,
    stays_definite,
)

#: A row whose two best classes are closer than this could go either way.
_TOO_CLOSE = 1e-7
#: The estimator drops a direction between the classes at a tenth of this share of the largest.
_LEAST_SEPARATION = 1e-7


class Discriminant(Shortcut):
    def __init__(self, metric: str, data: Prepared, splits: list[Split], y: NDArray) -> None:
        super().__init__(data)
        classes, codes = np.unique(y, return_inverse=True)
        count, size = len(self._everything), len(self._everything) + len(classes) - 1
        # Within-class correlations, then a column for each class's distance from the first.
        self._grams = np.zeros((len(splits), size, size))
        self._priors = np.empty((len(splits), len(classes)))
        self._always_safe = np.empty(len(splits), bool)
        tests = []
        for index, (train, _) in enumerate(splits):
            X_train, X_test = data.fold(index, self._everything)
            means = np.array([X_train[codes[train] == k].mean(axis=0) for k in range(len(classes))])
            within = X_train - means[codes[train]]
            spread = within.std(axis=0)
            # The estimator ignores a column of zeros. Other flat columns are left for it to judge.
            spread[spread <= 1e-7 * np.abs(means).max(axis=0)] = np.inf
            within /= spread
            gram = self._grams[index]
            gram[:count, :count] = within.T @ within / len(train) + np.diag(~X_train.any(axis=0))
            gram[:count, count:] = ((means[1:] - means[0]) / spread).T
            self._priors[index] = np.bincount(codes[train]) / len(train)
            self._always_safe[index] = X_train.any(axis=0).all() and _is_safe(
                gram, self._everything
            )
            tests.append(((X_test - means[0]) / spread).T)
        self._tests = np.ascontiguousarray(np.hstack(tests))
        self._ends = np.cumsum([0, *(len(test) for _, test in splits)])
        self._truth = np.concatenate([codes[test] for _, test in splits])
        self._weights = np.concatenate([row_weights(metric, codes[test]) for _, test in splits])

    def parts(self, subset: int) -> list[float]:
        return _scores(
            subset.to_bytes(self._n_bytes, "little"),
            self._starts,
            self._grams,
            self._priors,
            self._always_safe,
            self._tests,
            self._ends,
            self._truth,
            self._weights,
        ).tolist()


@kernel
def _is_safe(gram: Floats, columns: Ints) -> bool:
    return stays_definite(gram, columns, np.full(len(columns), LEAST_EIGENVALUE))


@kernel
def _scores(
    packed: bytes,
    starts: Ints,
    grams: Floats,
    priors: Floats,
    always_safe: NDArray[np.bool_],
    tests: Floats,
    ends: Ints,
    truth: Ints,
    weights: Floats,
) -> Floats:
    n_classes = priors.shape[1]
    columns = chosen_columns(packed, starts, n_classes - 1)
    count = len(columns) - n_classes + 1
    scores = np.full(len(grams), np.nan)
    for fold in range(len(grams)):
        if not (always_safe[fold] or _is_safe(grams[fold], columns[:count])):
            continue
        # Elimination leaves minus the Mahalanobis products of the class distances in the corner.
        block = factorised(grams[fold], columns, count)
        if not _keeps_every_direction(block, count, priors[fold]):
            continue
        first, last = ends[fold], ends[fold + 1]
        decisions = np.zeros((n_classes, last - first))
        for label in range(1, n_classes):
            corner = count + label - 1
            decision = decisions[label]
            decision[:] = block[corner, corner] / 2 + np.log(priors[fold, label] / priors[fold, 0])
            for position, weight in enumerate(coefficients(block, count, corner)):
                values = tests[columns[position], first:last]
                for row in range(len(values)):
                    decision[row] += weight * values[row]
        scores[fold] = _accuracy(decisions, truth[first:last], weights[first:last])
    return scores


@kernel
def _keeps_every_direction(block: Floats, count: int, priors: Floats) -> bool:
    """Whether the classes' means span as many dimensions as they can, none of them barely."""
    n_others = len(priors) - 1
    if n_others == 1:
        return block[count, count] < 0
    products = np.empty((n_others, n_others))
    for row in range(n_others):
        for column in range(n_others):
            products[row, column] = -block[count + min(row, column), count + max(row, column)]
    # Pivots of these unweighted products only bound the estimator's values, hence the allowance.
    least = 0.0
    for row in range(n_others):
        least += products[row, row] * _LEAST_SEPARATION * n_others / min(priors)
    for _ in range(min(count, n_others)):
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
