"""What dropping columns adds to a quadratic misfit, from the inverse of its Hessian.

`stack[level]` is that inverse over a node's free columns, followed by a row of their coefficients
and a row of their variances. The last level is scratch: it has a row for each column that has been
dropped since `begin`, and the coefficients and variances that are left.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, inlined, kernel
from metasearch.kernels.simd import LANES, finish_lanes, subtract_lanes


@inlined
def empty_stack(levels: int, size: int) -> Floats:
    return np.zeros((levels + 1, size + 2, (size + LANES) & -LANES))


@kernel
def begin(stack: Floats, level: int, count: int) -> None:
    levels, rows, width = stack.shape
    source, scratch = (level * rows + rows - 2) * width, (levels * rows - 2) * width
    for lane in range(0, count, LANES):
        subtract_lanes(stack, scratch + lane, source + lane, source + lane, 0.0)
        at = lane + width
        subtract_lanes(stack, scratch + at, source + at, source + at, 0.0)


@kernel
def estimate(stack: Floats, places: Ints, order: Ints, added: Floats) -> None:
    """What `drop` would add for each unit in `order`, if its columns were uncorrelated."""
    scratch, row = np.uint64(len(stack) - 1), np.uint64(stack.shape[1] - 2)
    for at in range(np.uint64(len(order))):
        unit, total = np.uint64(order[at]), 0.0
        column, end = np.uint64(places[unit]), np.uint64(places[unit + np.uint64(1)])
        while column < end:
            total += stack[scratch, row, column] ** 2 / stack[scratch, row + np.uint64(1), column]
            column += np.uint64(1)
        added[unit] = total


@kernel
def drop(stack: Floats, level: int, count: int, first: int, width: int, done: int) -> float:
    """Drop `width` of the level's `count` columns, after `done` others. Returns what it adds."""
    levels, rows, stride = stack.shape
    scratch, last, added = (levels - 1) * rows * stride, np.uint64(levels - 1), 0.0
    for step in range(width):
        column, row = np.uint64(first + step), np.uint64(done + step)
        source, own = (level * rows + first + step) * stride, scratch + (done + step) * stride
        for lane in range(0, count, LANES):
            subtract_lanes(stack, own + lane, source + lane, source + lane, 0.0)
        for earlier in range(done + step):
            factor, other = stack[last, np.uint64(earlier), column], scratch + earlier * stride
            for lane in range(0, count, LANES):
                subtract_lanes(stack, own + lane, own + lane, other + lane, factor)
        pivot = stack[last, row, column]
        scale = 1 / np.sqrt(pivot) if pivot > 0 else 0.0
        moved = stack[last, np.uint64(rows - 2), column] * scale
        for lane in range(0, count, LANES):
            finish_lanes(stack, own + lane, scratch + (rows - 2) * stride + lane, scale, moved)
        added += moved * moved
    return added


@kernel
def write_level(stack: Floats, level: int, kept: Ints, count: int, done: int) -> None:
    """The level below this one: its first `count` `kept` columns, after `done` were dropped."""
    levels, rows, stride = stack.shape
    last, source, to = np.uint64(levels - 1), np.uint64(level), np.uint64(level + 1)
    scratch, size = (levels - 1) * rows * stride, np.uint64(count)
    for step in range(done + 2):
        at = np.uint64(step if step < done else rows - 2 + step - done)
        for column in range(size):  # `kept` rises, so this can be done in place.
            stack[last, at, column] = stack[last, at, np.uint64(kept[column])]
            if step >= done:
                stack[to, at, column] = stack[last, at, column]
    for row in range(size):
        old, own = np.uint64(kept[row]), ((level + 1) * rows + np.int64(row)) * stride
        for column in range(size):
            stack[to, row, column] = stack[source, old, np.uint64(kept[column])]
        for earlier in range(done):
            factor, other = stack[last, np.uint64(earlier), row], scratch + earlier * stride
            for lane in range(0, count, LANES):
                subtract_lanes(stack, own + lane, own + lane, other + lane, factor)
