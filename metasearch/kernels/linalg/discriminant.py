"""Each fold's decision values by linear discriminant analysis."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.normal_equations import ERROR_BOUND
from metasearch.kernels.linalg.products import add_combination
from metasearch.kernels.primitives import scalar_log

#: The estimator drops a direction between the classes at a tenth of this share of the largest.
_LEAST_SEPARATION = 1e-7


@kernel
def decision_values(
    columns: Ints,
    all_solutions: Floats,
    ranks: Ints,
    grams: Floats,
    priors: Floats,
    X_test: Floats,
    ends: Ints,
) -> tuple[Floats, Floats]:
    """Compute each class's log odds against the first, on the test rows of every fold.

    `all_solutions` and `ranks` come from `solve_folds`: the inverse pooled covariance times each
    class mean's difference from the first. Returns the outputs and error bounds that `metrics`
    takes.
    """
    n_classes, count = priors.shape[1], all_solutions.shape[2]
    decisions, error_bounds = np.zeros((n_classes, ends[-1])), np.full(len(priors), np.nan)
    for fold in range(len(priors)):
        solutions, rank = all_solutions[fold], ranks[fold]
        if rank < 0:
            continue
        # The Mahalanobis inner products of the class means' differences from the first.
        gram, products = grams[fold], np.zeros((n_classes - 1, n_classes - 1))
        for row in range(n_classes - 1):
            for rhs, rhs_column in enumerate(columns[count:]):
                for position in range(count):
                    products[row, rhs] += (
                        solutions[row, position] * gram[columns[position], rhs_column]
                    )
        for label in range(1, n_classes):
            decision = decisions[label, ends[fold] : ends[fold + 1]]
            odds = priors[fold, label] / priors[fold, 0]
            decision[:] = scalar_log(odds) - products[label - 1, label - 1] / 2
            add_combination(X_test, columns[:count], solutions[label - 1], ends[fold], decision)
        if _keeps_every_direction(products, rank, priors[fold]):
            error_bounds[fold] = ERROR_BOUND
    return decisions, error_bounds


@kernel
def _keeps_every_direction(products: Floats, rank: int, priors: Floats) -> bool:
    """Tell whether the class means span as many dimensions as they can, none of them barely.

    The test is a pivoted Cholesky factorisation, which overwrites `products`.
    """
    n_others = len(priors) - 1
    # Pivots of these unweighted products only bound the estimator's values, hence the allowance.
    smallest_pivot = 0.0
    for row in range(n_others):
        smallest_pivot += products[row, row] * _LEAST_SEPARATION * n_others / min(priors)
    for _ in range(min(rank, n_others)):
        pivot = 0
        for row in range(n_others):
            pivot = row if products[row, row] > products[pivot, pivot] else pivot
        pivot_row = products[pivot].copy()
        if not pivot_row[pivot] > smallest_pivot:
            return False
        for row in range(n_others):
            for column in range(n_others):
                products[row, column] -= pivot_row[row] * pivot_row[column] / pivot_row[pivot]
    return True
