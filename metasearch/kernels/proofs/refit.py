"""Generalised linear models for `branching`: each node's fit guides those below it."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.glm.likelihood import places_in_guide
from metasearch.kernels.glm.losses import Model, curvature
from metasearch.kernels.linalg.cholesky import empty_block, reduce_row
from metasearch.kernels.proofs.units import FREE, TAKEN

#: Keeps a Hessian invertible under separation. No bound depends on it.
_DAMPING = 1e-13


@kernel
def columns_of(model: Model, widths: Ints, state: Ints) -> tuple[Ints, int]:
    """Those of a node, and how many at the end are free. The units' columns come first in `X`."""
    columns, count, n_free = np.empty(len(model[1]), np.int64), 0, 0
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
def survey(
    model: Model,
    columns: Ints,
    n_free: int,
    point: Floats,
    work: Floats,
    guide: Floats,
    inverse: Floats,
) -> None:
    """Write the `guide` of a fit, and a level of the stack of `inverse`.

    In the level, each free column's coefficients, one for each predictor, stand together.
    """
    count, n_predictors = len(point), len(point) // len(columns)
    hessian = curvature(model, columns, np.zeros(count), work)
    places = places_in_guide(columns, n_predictors, len(model[1]))
    block, first = empty_block(count, count), count - n_free * n_predictors
    order = np.empty(count, np.int64)
    for row in range(count):
        order[row] = row % n_predictors * len(columns) + row // n_predictors
        hessian[row, row] *= 1 + _DAMPING
    for row in range(count):
        own, pull = order[row], 0.0
        for column in range(count):
            other = order[column]
            bend = hessian[min(own, other), max(own, other)]
            block[row, column] = guide[places[own], places[other]] = bend
            pull += bend * point[other]
        guide[-1, places[own]] = pull
    for row in range(count):
        reduce_row(block, row)
    size = np.uint64(count - first)
    for back in range(count - first - 1, -1, -1):  # Takahashi's recurrence.
        at, whole = np.uint64(back), np.uint64(first + back)
        pivot, later = block[whole, whole], at + np.uint64(1)
        scale = 1 / pivot if pivot > 1e-100 else 0.0
        variance = scale if scale else 1e100
        for column in range(later, size):
            total = 0.0
            for k in range(later, size):
                total += block[whole, np.uint64(first) + k] * inverse[column, k]
            inverse[at, column] = inverse[column, at] = -scale * total
            variance += scale * scale * total * block[whole, np.uint64(first) + column]
        inverse[at, at] = inverse[-1, at] = variance
        inverse[-2, at] = point[order[whole]]
