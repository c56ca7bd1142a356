"""Fold scores and predictions of linear and ridge regression, from what `solve_folds` gives."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.linalg.products import add_combination
from metasearch.kernels.linalg.systems import DOUBT
from metasearch.kernels.metrics import R2, ROOT_SQUARED


@kernel
def fold_scores(columns: Ints, solutions: Floats, ranks: Ints, test: Floats, metric: int) -> Floats:
    """Metrics of squared errors, which need only the test rows' Gram matrix."""
    count, target = len(columns) - 1, columns[-1]
    scores = np.full(len(test), np.nan)
    for fold in range(len(test)):
        if ranks[fold] < 0:
            continue
        weights = solutions[fold, 0]
        error = magnitude = test[fold, target, target]
        for row in range(count):
            products = test[fold, columns[row]]
            across = -products[target]
            for column in range(np.uint64(row)):
                across += weights[column] * products[np.uint64(columns[column])]
            square = weights[row] ** 2 * products[columns[row]]
            error += square + 2 * weights[row] * across
            magnitude += square
        if error > 1e-6 * magnitude:  # Otherwise cancellation has taken too many digits.
            scores[fold] = -np.sqrt(error) if metric == ROOT_SQUARED else (metric == R2) - error
    return scores


@kernel
def predict(
    columns: Ints, solutions: Floats, ranks: Ints, means: Floats, tests: Floats, ends: Ints
) -> tuple[Floats, Floats]:
    """The outputs and doubts that `metrics` takes. Outputs that have no system come first, as 0."""
    n_outputs, (n_folds, n_sides, count) = means.shape[1], solutions.shape
    outputs, doubts = np.zeros((n_outputs, ends[-1])), np.full(n_folds, np.nan)
    for fold in range(n_folds):
        for side in range(n_sides * (ranks[fold] >= 0)):
            output = outputs[n_outputs - n_sides + side, ends[fold] : ends[fold + 1]]
            output[:] = means[fold, n_outputs - n_sides + side]
            add_combination(tests, columns[:count], solutions[fold, side], ends[fold], output)
            doubts[fold] = DOUBT
    return outputs, doubts
