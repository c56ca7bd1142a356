"""Depth-first branch and bound over independent, well-conditioned columns.

A node has some columns taken, some dropped and the rest free. It keeps two matrices over the free
ones. The Gram matrix, with the taken columns projected out, prices adding one or two of them, so
those completions are checked directly. The inverse Gram matrix prices dropping one. No completion
fits better than all free columns together, and any that is left takes at least three more.

The kernel knows no criterion: `limits[t]` is the residual that beats the incumbent with t taken.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, inlined, kernel
from metasearch.kernels.simd import LANES, subtract_lanes

FREE, TAKEN = 1, 2
_GRAM, _INVERSE = 0, 1
_WORK_PER_NODE = 200
_MOST_FINDS = 16


@kernel
def explore(
    gram: Floats,
    inverse: Floats,
    rss_none: float,
    rss_all: float,
    limits: Floats,
    slack: float,
    allowance: int,
) -> tuple[Ints, Ints, Floats, int, int]:
    """Search until `allowance` work is done. The last row of each matrix is the target's.

    Returns the subsets found, the nodes still open with their least residuals, nodes and work.
    """
    size = gram.shape[1]
    stack = np.zeros((size + 1, 2, size + 1, -(-size // LANES) * LANES))
    for row in range(size + 1):
        for column in range(size):
            stack[0, _GRAM, row, column] = gram[row, column]
            stack[0, _INVERSE, row, column] = inverse[row, column]
    # Each level lists its free columns from the left and its taken columns from the right.
    ids = np.zeros((size + 1, size), np.int64)
    n_free, n_taken = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    rss_taken, rss_least = np.zeros(size + 1), np.zeros(size + 1)
    for column in range(size):
        ids[0, column] = column
    n_free[0], rss_taken[0], rss_least[0] = size, rss_none, rss_all
    reach = np.full(size + 4, -1.0)
    for count in range(size, -1, -1):
        reach[count] = max(reach[count + 1], limits[count])
    finds = np.zeros((_MOST_FINDS + size * size, size), np.int8)
    diagonal = np.zeros(size)

    n_finds = 0
    for first in range(size):
        if rss_none - gram[size, first] ** 2 / gram[first, first] < limits[1]:
            finds[n_finds, first] = TAKEN
            n_finds += 1
    n_finds = _scan_pairs(
        stack[0, _GRAM], ids[0], size, 0, rss_none, limits, slack, diagonal, finds, n_finds
    )
    level, nodes, work = 0, 0, 0
    while level >= 0 and (nodes == 0 or (work < allowance and n_finds < _MOST_FINDS)):
        free, taken = n_free[level], n_taken[level]
        if free < 3 or rss_least[level] >= reach[taken + 3]:
            level -= 1
            continue
        nodes += 1
        work += free * free + _WORK_PER_NODE
        best, cost = 0, -1.0
        for column in range(free):
            lost = (
                stack[level, _INVERSE, size, column] ** 2 / stack[level, _INVERSE, column, column]
            )
            if lost > cost:
                best, cost = column, lost
        free -= 1
        _move_last(stack, level, best, free)
        chosen = ids[level, best]
        ids[level, best] = ids[level, free]

        dropping = free >= 3 and rss_least[level] + cost < reach[taken + 3]
        if dropping:
            _reduce(stack, level + 1, level, _GRAM, free, 0.0)
            _reduce(stack, level + 1, level, _INVERSE, free, 1 / stack[level, _INVERSE, free, free])
            for position in range(size):
                ids[level + 1, position] = ids[level, position]
            n_free[level + 1], n_taken[level + 1] = free, taken
            rss_taken[level + 1], rss_least[level + 1] = rss_taken[level], rss_least[level] + cost

        pivot = 1 / stack[level, _GRAM, free, free]
        rss_taken[level] -= stack[level, _GRAM, size, free] ** 2 * pivot
        _reduce(stack, level, level, _GRAM, free, pivot)
        ids[level, size - 1 - taken] = chosen
        n_free[level], n_taken[level] = free, taken + 1
        if rss_least[level] < limits[taken + 3]:
            n_finds = _scan_pairs(
                stack[level, _GRAM],
                ids[level],
                free,
                taken + 1,
                rss_taken[level],
                limits,
                slack,
                diagonal,
                finds,
                n_finds,
            )
        level += dropping

    still_open = np.zeros((level + 1, size), np.int64)
    for row in range(level + 1):
        _mark(still_open[row], ids[row, : n_free[row]], FREE)
        _mark(still_open[row], ids[row, size - n_taken[row] :], TAKEN)
    return finds[:n_finds], still_open, rss_least[: level + 1], nodes, work


@inlined
def _move_last(stack: Floats, level: int, column: int, last: int) -> None:
    """Swap a column with the last free one, in both matrices and their target rows."""
    target = stack.shape[2] - 1
    for which in range(2):
        matrix = stack[level, which]
        a, b = np.uint64(column), np.uint64(last)
        for other in range(np.uint64(last + 1)):
            matrix[a, other], matrix[b, other] = matrix[b, other], matrix[a, other]
        for other in range(np.uint64(last + 1)):
            matrix[other, a], matrix[other, b] = matrix[other, b], matrix[other, a]
        matrix[target, a], matrix[target, b] = matrix[target, b], matrix[target, a]


@inlined
def _reduce(stack: Floats, to: int, level: int, which: int, last: int, pivot: float) -> None:
    """Write one matrix to level `to` with its last column eliminated, or just cut at pivot 0."""
    rows, width = stack.shape[2:]
    source, destination = (level * 2 + which) * rows * width, (to * 2 + which) * rows * width
    for step in range(last + 1):
        row = step if step < last else rows - 1
        factor = stack[level, which, np.uint64(row), np.uint64(last)] * pivot
        for lane in range(0, last, LANES):
            at = row * width + lane
            subtract_lanes(
                stack, destination + at, source + at, source + last * width + lane, factor
            )


@kernel
def _scan_pairs(
    gram: Floats,
    ids: Ints,
    free: int,
    taken: int,
    rss: float,
    limits: Floats,
    slack: float,
    diagonal: Floats,
    finds: Ints,
    n_finds: int,
) -> int:
    """Note each pair of free columns whose addition may beat the incumbent."""
    target = np.uint64(len(gram) - 1)
    for first in range(np.uint64(free)):
        own = diagonal[first] = gram[first, first]
        along = gram[target, first]
        needed = (rss - limits[taken + 2]) * own - along * along
        hits = 0
        for second in range(first):  # Free of divisions and branches, so that it vectorises.
            shared = gram[first, second]
            gain = (gram[target, second] * own - along * shared) ** 2
            hits += gain > needed * (diagonal[second] * own - shared * shared)
        for second in range(first if hits else np.uint64(0)):
            shared = gram[first, second]
            gain = (gram[target, second] * own - along * shared) ** 2
            reached = (
                rss - (along * along + gain / (diagonal[second] * own - shared * shared)) / own
            )
            if reached < limits[taken + 2]:
                limits[taken + 2] = min(limits[taken + 2], reached + slack)
                _mark(finds[n_finds], ids[len(ids) - taken :], TAKEN)
                finds[n_finds, ids[first]] = finds[n_finds, ids[second]] = TAKEN
                n_finds += 1
    return n_finds


@kernel
def _mark(states: Ints, columns: Ints, state: int) -> None:
    for column in columns:
        states[column] = state
