"""Fold scores and predictions of linear and ridge regression, from what `solve_folds` gives."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.normal_equations import ERROR_BOUND
from metasearch.kernels.linalg.products import add_combination
from metasearch.kernels.metrics import R2, ROOT_SQUARED
from metasearch.kernels.primitives import at_once, square, unsigned
from metasearch.kernels.vectors import dot


@kernel
def fold_scores(
    columns: Ints, solutions: Floats, ranks: Ints, test_grams: Floats, metric: int
) -> Floats:
    """Score each fold by R squared, MSE or RMSE, from the Gram matrix of its test rows alone.

    The squared error is the quadratic form y'y - 2 b'X'y + b'X'X b. `test_grams` is already divided
    by the metric's denominator.
    """
    count, target = len(columns) - 1, columns[-1]
    scores, cross_terms = np.full(len(test_grams), np.nan), np.empty(count)
    for fold in range(len(test_grams)):
        if ranks[fold] < 0:
            continue
        weights = solutions[fold, 0]
        magnitude = test_grams[fold, target, target]
        for row in range(count):
            products = test_grams[fold, columns[row]]
            for column in at_once(unsigned(row)):
                cross_terms[column] += weights[row] * products[unsigned(columns[column])]
            cross_terms[row] = -products[target]
            magnitude += square(weights[row]) * products[columns[row]]
        error = magnitude + 2 * dot(cross_terms, weights)
        if error > 1e-6 * magnitude:  # Otherwise cancellation has taken too many digits.
            scores[fold] = -np.sqrt(error) if metric == ROOT_SQUARED else (metric == R2) - error
    return scores


@kernel
def predict(
    columns: Ints, solutions: Floats, ranks: Ints, means: Floats, X_test: Floats, ends: Ints
) -> tuple[Floats, Floats]:
    """Predict the test rows of every fold, as the outputs and error bounds that `metrics` takes.

    An output without a right-hand side, which is the first of two classes, stays 0.
    """
    n_outputs, (n_folds, n_rhs, count) = means.shape[1], solutions.shape
    outputs, error_bounds = np.zeros((n_outputs, ends[-1])), np.full(n_folds, np.nan)
    for fold in range(n_folds):
        for rhs in range(n_rhs * (ranks[fold] >= 0)):
            output = outputs[n_outputs - n_rhs + rhs, ends[fold] : ends[fold + 1]]
            output[:] = means[fold, n_outputs - n_rhs + rhs]
            add_combination(X_test, columns[:count], solutions[fold, rhs], ends[fold], output)
            error_bounds[fold] = ERROR_BOUND
    return outputs, error_bounds
