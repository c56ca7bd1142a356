"""The likelihood fits of `branching`, in which each node's fit warm-starts those below it."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.likelihood import places_in_guide
from metasearch.kernels.glm.losses import GlmData, curvature
from metasearch.kernels.linalg.cholesky import empty_block, reduce_row
from metasearch.kernels.primitives import unsigned
from metasearch.kernels.proofs.units import FREE, TAKEN

#: Keeps a Hessian invertible under separation. No bound depends on it.
_DAMPING = 1e-13


@kernel
def node_columns(data: GlmData, widths: Ints, state: Ints) -> tuple[Ints, int]:
    """List a node's columns (the fixed, the taken, then the free), and count the free ones.

    In `X` the units' columns come first. The rest are fixed: every node has them.
    """
    columns, count, n_free = np.empty(len(data[1]), np.int64), 0, 0
    for width in widths:
        n_free += width
    for column in range(n_free, len(columns)):
        columns[count] = column
        count += 1
    for wanted in (TAKEN, FREE):
        first, n_free = 0, 0
        for unit in range(len(widths)):
            for column in range(first, first + widths[unit] * (state[unit] == wanted)):
                columns[count] = column
                count, n_free = count + 1, n_free + 1
            first += widths[unit]
    return columns[:count], n_free


@kernel
def write_guide_and_inverse(
    data: GlmData,
    columns: Ints,
    n_free: int,
    coef: Floats,
    work: Floats,
    guide: Floats,
    inverse: Floats,
) -> None:
    """Store a fit's Hessian as a `guide`, and its inverse over the free columns as a stack level.

    In the level, each free column's coefficients, one for each predictor, stand together.
    """
    count, n_predictors = len(coef), len(coef) // len(columns)
    hessian = curvature(data, columns, np.zeros(count), work)
    places = places_in_guide(columns, n_predictors, len(data[1]))
    block, first = empty_block(count, count), count - n_free * n_predictors
    order = np.empty(count, np.int64)
    for row in range(count):
        order[row] = row % n_predictors * len(columns) + row // n_predictors
        hessian[row, row] *= 1 + _DAMPING
    for row in range(count):
        coef_index, hessian_times_coef = order[row], 0.0
        for column in range(count):
            other = order[column]
            entry = hessian[min(coef_index, other), max(coef_index, other)]
            block[row, column] = guide[places[coef_index], places[other]] = entry
            hessian_times_coef += entry * coef[other]
        guide[-1, places[coef_index]] = hessian_times_coef
    for row in range(count):
        reduce_row(block, row)
    size = unsigned(count - first)
    for back in range(count - first - 1, -1, -1):  # Takahashi's recurrence.
        free_row, block_row = unsigned(back), unsigned(first + back)
        pivot, later = block[block_row, block_row], free_row + unsigned(1)
        scale = 1 / pivot if pivot > 1e-100 else 0.0
        variance = scale if scale else 1e100
        for column in range(later, size):
            total = 0.0
            for k in range(later, size):
                total += block[block_row, unsigned(first) + k] * inverse[column, k]
            inverse[free_row, column] = inverse[column, free_row] = -scale * total
            variance += scale * scale * total * block[block_row, unsigned(first) + column]
        inverse[free_row, free_row] = inverse[-1, free_row] = variance
        inverse[-2, free_row] = coef[order[block_row]]
