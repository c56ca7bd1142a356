"""Best-subset regression by depth-first branch and bound, on single, well-conditioned columns.

A node has some columns taken, some dropped and the rest free. As in leaps and bounds (Furnival and
Wilson 1974), it keeps two matrices over the free ones. The Gram matrix, with the taken columns
projected out, prices adding one or two of them, so those completions are checked directly. The
inverse Gram matrix prices dropping one. No completion fits better than all free columns together,
and any that is left takes at least three more.

The kernel knows no criterion: `limits[t]` is the residual that beats the incumbent with t taken.
"""

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, inlined, kernel
from metasearch.kernels.primitives import at_once, count_true, square, subtract_lanes, unsigned
from metasearch.kernels.proofs.units import FREE, TAKEN

_GRAM, _INVERSE = 0, 1
_WORK_PER_NODE = 200
_MOST_FINDS = 128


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
    """Search the tree, branching on the column that costs most to drop, for `allowance` work.

    The last row of each matrix is the target's. A find lowers the limit of its size to its own
    residual plus `slack`. Returns the subsets found, the nodes still open, their least residuals,
    and the counts of nodes and work.
    """
    size = gram.shape[1]
    stack = np.zeros((size + 1, 2, size + 1, -(-size // LANES) * LANES))
    for row in range(size + 1):
        for column in range(size):
            stack[0, _GRAM, row, column] = gram[row, column]
            stack[0, _INVERSE, row, column] = inverse[row, column]
    # Each level lists its free columns from the left and its taken columns from the right.
    column_ids = np.zeros((size + 1, size), np.int64)
    n_free, n_taken = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    rss_taken, rss_least = np.zeros(size + 1), np.zeros(size + 1)
    for column in range(size):
        column_ids[0, column] = column
    n_free[0], rss_taken[0], rss_least[0] = size, rss_none, rss_all
    reach = np.full(size + 4, -1.0)
    for count in range(size, -1, -1):
        reach[count] = max(reach[count + 1], limits[count])
    finds = np.zeros((_MOST_FINDS + size * size, size), np.int8)
    diagonal = np.zeros(size)

    n_finds = 0
    for first in range(size):
        if rss_none - square(gram[size, first]) / gram[first, first] < limits[1]:
            finds[n_finds, first] = TAKEN
            n_finds += 1
    n_finds = _scan_pairs(
        stack[0, _GRAM], column_ids[0], size, 0, rss_none, limits, slack, diagonal, finds, n_finds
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
            drop_cost = (
                square(stack[level, _INVERSE, size, column])
                / stack[level, _INVERSE, column, column]
            )
            if drop_cost > cost:
                best, cost = column, drop_cost
        free -= 1
        _move_last(stack, level, best, free)
        chosen = column_ids[level, best]
        column_ids[level, best] = column_ids[level, free]

        # The next level drops the chosen column, and this one goes on with it taken.
        dropping = free >= 3 and rss_least[level] + cost < reach[taken + 3]
        if dropping:
            _eliminate_last(stack, level + 1, level, _GRAM, free, 0.0)
            _eliminate_last(
                stack, level + 1, level, _INVERSE, free, 1 / stack[level, _INVERSE, free, free]
            )
            for position in range(size):
                column_ids[level + 1, position] = column_ids[level, position]
            n_free[level + 1], n_taken[level + 1] = free, taken
            rss_taken[level + 1], rss_least[level + 1] = rss_taken[level], rss_least[level] + cost

        pivot = 1 / stack[level, _GRAM, free, free]
        rss_taken[level] -= square(stack[level, _GRAM, size, free]) * pivot
        _eliminate_last(stack, level, level, _GRAM, free, pivot)
        column_ids[level, size - 1 - taken] = chosen
        n_free[level], n_taken[level] = free, taken + 1
        if rss_least[level] < limits[taken + 3]:
            n_finds = _scan_pairs(
                stack[level, _GRAM],
                column_ids[level],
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
        _mark(still_open[row], column_ids[row, : n_free[row]], FREE)
        _mark(still_open[row], column_ids[row, size - n_taken[row] :], TAKEN)
    return finds[:n_finds], still_open, rss_least[: level + 1], nodes, work


@inlined
def _move_last(stack: Floats, level: int, column: int, last: int) -> None:
    """Swap a column with the last free one, in both matrices and their target rows."""
    target = stack.shape[2] - 1
    for which in range(2):
        matrix = stack[level, which]
        a, b = unsigned(column), unsigned(last)
        for other in at_once(unsigned(last + 1)):
            matrix[a, other], matrix[b, other] = matrix[b, other], matrix[a, other]
        for other in at_once(unsigned(last + 1)):
            matrix[other, a], matrix[other, b] = matrix[other, b], matrix[other, a]
        matrix[target, a], matrix[target, b] = matrix[target, b], matrix[target, a]


@inlined
def _eliminate_last(
    stack: Floats, to: int, level: int, which: int, last: int, inverse_pivot: float
) -> None:
    """Write one matrix to level `to`, with its last column eliminated by a Gauss step.

    If `inverse_pivot` is 0, the column is merely cut off.
    """
    rows, width = stack.shape[2:]
    source, destination = (level * 2 + which) * rows * width, (to * 2 + which) * rows * width
    for step in range(last + 1):
        row = step if step < last else rows - 1
        factor = stack[level, which, unsigned(row), unsigned(last)] * inverse_pivot
        for lane in range(0, last, LANES):
            offset = row * width + lane
            subtract_lanes(
                stack, destination + offset, source + offset, source + last * width + lane, factor
            )


@kernel
def _scan_pairs(
    gram: Floats,
    column_ids: Ints,
    free: int,
    taken: int,
    rss: float,
    limits: Floats,
    slack: float,
    diagonal: Floats,
    finds: Ints,
    n_finds: int,
) -> int:
    """Add to `finds` each pair of free columns whose addition may beat the incumbent.

    A pair's residual has a closed form, from its 2 by 2 normal equations. Returns the new number of
    finds.
    """
    target = unsigned(len(gram) - 1)
    for first in range(unsigned(free)):
        squared_norm = diagonal[first] = gram[first, first]
        with_target = gram[target, first]
        needed = (rss - limits[taken + 2]) * squared_norm - with_target * with_target
        hits = 0
        for second in at_once(first):  # Free of divisions and branches, so that it vectorises.
            cross_product = gram[first, second]
            gain = square(gram[target, second] * squared_norm - with_target * cross_product)
            hits += count_true(
                gain > needed * (diagonal[second] * squared_norm - cross_product * cross_product)
            )
        for second in range(first if hits else unsigned(0)):
            cross_product = gram[first, second]
            gain = square(gram[target, second] * squared_norm - with_target * cross_product)
            pair_rss = (
                rss
                - (
                    with_target * with_target
                    + gain / (diagonal[second] * squared_norm - cross_product * cross_product)
                )
                / squared_norm
            )
            if pair_rss < limits[taken + 2]:
                limits[taken + 2] = min(limits[taken + 2], pair_rss + slack)
                _mark(finds[n_finds], column_ids[len(column_ids) - taken :], TAKEN)
                finds[n_finds, column_ids[first]] = finds[n_finds, column_ids[second]] = TAKEN
                n_finds += 1
    return n_finds


@kernel
def _mark(states: Ints, columns: Ints, state: int) -> None:
    for column in columns:
        states[column] = state
