"""What dropping columns adds to a quadratic misfit, from the inverse of its Hessian.

That is the Wald statistic b' V^-1 b of their coefficients b, where V is their block of the inverse.
It is summed one column at a time, by a Cholesky factorisation of V.

`stack[level]` is the inverse over a node's free columns, followed by a row of their coefficients
and a row of their variances. The last level is scratch: it has a row for each column that has been
dropped since `begin_drops`, and the coefficients and variances that are left.
"""

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, inlined, kernel
from metasearch.kernels.primitives import at_once, finish_lanes, square, subtract_lanes, unsigned


@inlined
def empty_stack(levels: int, size: int) -> Floats:
    """Allocate the stack for so many levels of `size` columns, and the scratch level."""
    return np.zeros((levels + 1, size + 2, (size + LANES) & -LANES))


@kernel
def begin_drops(stack: Floats, level: int, count: int) -> None:
    """Start a series of drops: copy the level's coefficients and variances to the scratch level."""
    levels, rows, width = stack.shape
    source, scratch = (level * rows + rows - 2) * width, (levels * rows - 2) * width
    for lane in range(0, count, LANES):
        subtract_lanes(stack, scratch + lane, source + lane, source + lane, 0.0)
        variances_lane = lane + width
        subtract_lanes(
            stack, scratch + variances_lane, source + variances_lane, source + variances_lane, 0.0
        )


@kernel
def estimate_drop_costs(stack: Floats, places: Ints, order: Ints, added: Floats) -> None:
    """Fill `added` with what dropping each unit would add, if its columns were uncorrelated."""
    scratch, row = unsigned(len(stack) - 1), unsigned(stack.shape[1] - 2)
    for i in range(unsigned(len(order))):
        unit, total = unsigned(order[i]), 0.0
        column, end = unsigned(places[unit]), unsigned(places[unit + unsigned(1)])
        while column < end:
            total += square(stack[scratch, row, column]) / stack[scratch, row + unsigned(1), column]
            column += unsigned(1)
        added[unit] = total


@kernel
def drop_columns(
    stack: Floats, level: int, count: int, first: int, width: int, n_dropped: int
) -> float:
    """Drop `width` of the level's `count` columns from `first` on, after `n_dropped` others.

    Returns what that adds to the misfit, and updates the coefficients and variances in the scratch
    level.
    """
    levels, rows, stride = stack.shape
    scratch, last, added = (levels - 1) * rows * stride, unsigned(levels - 1), 0.0
    for step in range(width):
        column, row = unsigned(first + step), unsigned(n_dropped + step)
        source, new_row = (
            (level * rows + first + step) * stride,
            scratch + (n_dropped + step) * stride,
        )
        for lane in range(0, count, LANES):
            subtract_lanes(stack, new_row + lane, source + lane, source + lane, 0.0)
        for earlier in range(n_dropped + step):
            factor, other = stack[last, unsigned(earlier), column], scratch + earlier * stride
            for lane in range(0, count, LANES):
                subtract_lanes(stack, new_row + lane, new_row + lane, other + lane, factor)
        pivot = stack[last, row, column]
        scale = 1 / np.sqrt(pivot) if pivot > 0 else 0.0
        z_score = stack[last, unsigned(rows - 2), column] * scale
        for lane in range(0, count, LANES):
            finish_lanes(
                stack, new_row + lane, scratch + (rows - 2) * stride + lane, scale, z_score
            )
        added += z_score * z_score
    return added


@kernel
def write_level(stack: Floats, level: int, kept: Ints, count: int, n_dropped: int) -> None:
    """Write the next level: the inverse over `kept[:count]`, once the others have been dropped.

    That is the Schur complement of the `n_dropped` columns.
    """
    levels, rows, stride = stack.shape
    last, source, to = unsigned(levels - 1), unsigned(level), unsigned(level + 1)
    scratch, size = (levels - 1) * rows * stride, unsigned(count)
    for step in range(n_dropped + 2):
        scratch_row = unsigned(step if step < n_dropped else rows - 2 + step - n_dropped)
        for column in at_once(size):  # `kept` rises, so this can be done in place.
            stack[last, scratch_row, column] = stack[last, scratch_row, unsigned(kept[column])]
            if step >= n_dropped:
                stack[to, scratch_row, column] = stack[last, scratch_row, column]
    for row in range(size):
        old_row, new_row = unsigned(kept[row]), ((level + 1) * rows + np.int64(row)) * stride
        for column in at_once(size):
            stack[to, row, column] = stack[source, old_row, unsigned(kept[column])]
        for earlier in range(n_dropped):
            factor, other = stack[last, unsigned(earlier), row], scratch + earlier * stride
            for lane in range(0, count, LANES):
                subtract_lanes(stack, new_row + lane, new_row + lane, other + lane, factor)
