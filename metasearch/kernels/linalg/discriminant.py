"""Each fold's decisions by linear discriminant analysis."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.products import add_combination
from metasearch.kernels.linalg.systems import DOUBT

#: The estimator drops a direction between the classes at a tenth of this share of the largest.
_LEAST_SEPARATION = 1e-7


@kernel
def decide(
    columns: Ints,
    solved: Floats,
    ranks: Ints,
    grams: Floats,
    priors: Floats,
    tests: Floats,
    ends: Ints,
) -> tuple[Floats, Floats]:
    """The outputs and doubts that `metrics` takes: each class's log odds against the first."""
    n_classes, count = priors.shape[1], solved.shape[2]
    decisions, doubts = np.zeros((n_classes, ends[-1])), np.full(len(priors), np.nan)
    for fold in range(len(priors)):
        solutions, rank = solved[fold], ranks[fold]
        if rank < 0:
            continue
        # The sides are the classes' distances from the first; these, their Mahalanobis products.
        gram, products = grams[fold], np.zeros((n_classes - 1, n_classes - 1))
        for row in range(n_classes - 1):
            for side, corner in enumerate(columns[count:]):
                for position in range(count):
                    products[row, side] += (
                        solutions[row, position] * gram[columns[position], corner]
                    )
        for label in range(1, n_classes):
            decision = decisions[label, ends[fold] : ends[fold + 1]]
            odds = priors[fold, label] / priors[fold, 0]
            decision[:] = np.log(odds) - products[label - 1, label - 1] / 2
            add_combination(tests, columns[:count], solutions[label - 1], ends[fold], decision)
        if _keeps_every_direction(products, rank, priors[fold]):
            doubts[fold] = DOUBT
    return decisions, doubts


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
