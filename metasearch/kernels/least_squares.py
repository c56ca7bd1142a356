"""Fold scores of linear and ridge regression."""

import numpy as np

from metasearch.kernels.cholesky import chosen_columns
from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.systems import solve


@kernel
def fold_scores(packed: bytes, starts: Ints, test: Floats, metric: int, systems: tuple) -> Floats:
    columns = chosen_columns(packed, starts, 1)
    count, target = len(columns) - 1, columns[-1]
    scores = np.full(len(test), np.nan)
    for fold in range(len(test)):
        solutions, _ = solve(fold, columns, *systems)
        if not len(solutions):
            continue
        weights = solutions[0]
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
            scores[fold] = 1 - error if metric == 0 else -error if metric == 1 else -np.sqrt(error)
    return scores
