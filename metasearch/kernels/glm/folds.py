"""The logistic losses of several folds that share one table, as `LogisticRegression` has them.

A fit is bound by reading the table, so one pass serves all folds. Each has its own weights, which
are 0 on its test rows, and its own scaling of the columns, which is applied to the coefficients.
"""

from typing import NamedTuple, Self

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, in_place, kernel
from metasearch.kernels.glm.losses import ROW_MULTIPLE, binomial_loss, multinomial_loss
from metasearch.kernels.linalg.cholesky import aligned_rows, empty_block
from metasearch.kernels.linalg.products import LINES_AT_ONCE, add_combinations, add_products
from metasearch.kernels.primitives import at_once, unsigned
from metasearch.kernels.vectors import dot

#: A few folds' predictors for so many rows stay in the nearest cache. At 512 they would collide.
_MOST_ROWS_IN_A_BLOCK = 480


class Folds(NamedTuple):
    """A table in blocks of rows. Fold `k` sees `(X - centres[k]) * scales[k]`."""

    #: By block, column and row. The last column is the intercept's.
    X: Floats
    #: By block and row, and by fold before that.
    y: Floats
    weights: Floats
    #: By fold and column. Without an intercept, its scale is 0.
    centres: Floats
    scales: Floats

    @classmethod
    def of(cls, X: Floats, y: np.ndarray, weights: Floats, centres: Floats, scales: Floats) -> Self:
        """Pack a table that has rows as rows, and no column for the intercept."""
        n_blocks = -(-len(y) // _MOST_ROWS_IN_A_BLOCK)
        height = -(-len(y) // (n_blocks * ROW_MULTIPLE)) * ROW_MULTIPLE

        def in_blocks(values: np.ndarray) -> Floats:
            padded = np.zeros((*values.shape[:-1], n_blocks * height))
            padded[..., : len(y)] = values
            return padded.reshape(*values.shape[:-1], n_blocks, height)

        lines = n_blocks * (X.shape[1] + 1)
        storage = np.ones(lines * height + LANES)
        table = aligned_rows.interpreted(storage, lines, height).reshape(n_blocks, -1, height)
        table[:, :-1] = in_blocks(X.T).swapaxes(0, 1)
        return cls(table, in_blocks(y), in_blocks(weights), centres, scales)


@kernel
def evaluate_folds(
    folds: Folds,
    columns: Ints,
    chosen: Ints,
    ridges: Floats,
    coefs: Floats,
    gradients: Floats,
    losses: Floats,
) -> None:
    """Fill in the `chosen` folds' losses, with `ridges * coefs**2 / 2`, and their gradients.

    `columns` ends with the intercept's. Of two classes a fold has one coefficient for each column.
    Of more, it has those of the first class, then of the next. No fold's result depends on which
    others are chosen.
    """
    count = len(columns)
    n_predictors = coefs.shape[1] // count
    # Only differences between classes matter, so the last class needs no pass over the table.
    n_free, depth, last = max(n_predictors - 1, 1), n_predictors + 2, (n_predictors - 1) * count
    n_lines, spare = len(chosen) * n_free, len(chosen) * depth
    # A whole group of lines is quicker than most of one, so a spare row fills it up.
    lines = np.full(
        n_lines + (-n_lines % LINES_AT_ONCE if n_lines % LINES_AT_ONCE > 2 else 0), spare
    )
    weights, products = np.zeros((len(lines), count)), np.zeros((len(lines), count))
    centres, scales = np.empty((len(chosen), count)), np.empty((len(chosen), count))
    for place, fold in enumerate(chosen):
        for i in at_once(count):
            centres[place, i] = folds.centres[fold, columns[i]]
            scales[place, i] = folds.scales[fold, columns[i]]
        for i in at_once(coefs.shape[1]):
            gradients[fold, i] = ridges[fold, i] * coefs[fold, i]
        losses[fold] = dot(gradients[fold], coefs[fold]) / 2
        for k in range(n_free):
            line = place * n_free + k
            lines[line] = place * depth + k
            for i in at_once(count):
                reference = coefs[fold, last + i] if last else 0.0
                weights[line, i] = (coefs[fold, k * count + i] - reference) * scales[place, i]
            weights[line, -1] -= dot(weights[line], centres[place])

    work = empty_block(spare + 1, folds.y.shape[1])
    _pass_over_table(folds, columns, chosen, n_predictors, lines, weights, work, products, losses)
    for line in range(n_lines):
        place, first = line // n_free, line % n_free * count
        for i in at_once(count):
            slope = (products[line, i] - centres[place, i] * products[line, -1]) * scales[place, i]
            gradients[chosen[place], first + i] += slope
            if last:
                gradients[chosen[place], last + i] -= slope


@in_place
def _pass_over_table(
    folds: Folds,
    columns: Ints,
    chosen: Ints,
    n_predictors: int,
    lines: Ints,
    weights: Floats,
    work: Floats,
    products: Floats,
    losses: Floats,
) -> None:
    """Add up the losses, and the products of the columns with their slopes, block by block.

    `work` has, for each chosen fold in turn, the rows of a `workspace`. They start as zeros.
    """
    height, depth = folds.y.shape[1], n_predictors + 2
    for block in range(len(folds.X)):
        X, y = folds.X[block], folds.y[block]
        add_combinations(X, columns, weights, lines, np.int64(0), height, work)
        for place, fold in enumerate(chosen):
            own, shares = work[place * depth : (place + 1) * depth], folds.weights[fold, block]
            if n_predictors > 1:
                losses[fold] += multinomial_loss(y, shares, own, np.int64(0))
            else:
                losses[fold] += binomial_loss(y, shares, own[0], own[1], own[2])
        add_products(X, columns, work, lines, np.int64(0), height, products)
        for place in range(len(chosen)):
            for line in range(place * depth, place * depth + n_predictors):
                for row in at_once(unsigned(height)):
                    work[unsigned(line), row] = 0.0
