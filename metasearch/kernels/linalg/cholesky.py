"""The square-root-free Cholesky factorisation L D L' of small symmetric matrices, in place.

A matrix lives in the upper triangle of a `block`. Calling `reduce_row` on each row in turn
factorises it, and leaves the pivots D on the diagonal. In a Gram matrix, a column's pivot is its
residual sum of squares after regression on the earlier columns.
"""

from functools import partial

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, inlined, kernel
from metasearch.kernels.primitives import (
    at_once,
    eliminate_from_panel,
    eliminate_from_row,
    multiply_add,
    trailing_zeros,
    unsigned,
)


@kernel
def chosen_columns(packed: bytes, starts: Ints, n_extra: int) -> Ints:
    """List the columns of a packed subset, then the `n_extra` columns past the last feature."""
    columns = np.empty(starts[-1] + n_extra, np.int64)
    count = 0
    for position in range(len(packed)):
        byte = np.int64(packed[position])
        while byte:
            feature = 8 * position + trailing_zeros(byte)
            for column in range(starts[feature], starts[feature + 1]):
                columns[count] = column
                count += 1
            byte &= byte - 1
    for extra in range(n_extra):
        columns[count + extra] = starts[-1] + extra
    return columns[: count + n_extra]


@inlined
def empty_block(size: int, n_columns: int) -> Floats:
    """Allocate a zeroed block of at least `size` rows and `n_columns` columns.

    Both are padded to a multiple of `LANES`. One more row holds the pivots' inverses for
    `reduce_row`.
    """
    height, width = -(-size // LANES) * LANES + 1, -(-n_columns // LANES) * LANES
    return aligned_rows(np.zeros(height * width + LANES), height, width)


@inlined
def aligned_rows(storage: Floats, height: int, width: int) -> Floats:
    """Lay out rows in storage with `LANES` to spare. Aligned vectors load twice as fast."""
    offset = np.int64(-storage.ctypes.data // 8 % LANES)
    return storage[offset : offset + height * width].reshape(height, width)


@kernel
def gather(gram: Floats, columns: Ints) -> Floats:
    """Copy the upper triangle of `gram[columns][:, columns]` into a new block."""
    size = len(columns)
    block = empty_block(size, size)
    for row in range(size):
        source = unsigned(columns[row])
        for column in at_once(unsigned(row), unsigned(size)):
            block[unsigned(row), column] = gram[source, unsigned(columns[column])]
    return block


@inlined
def reduce_row(block: Floats, row: int) -> None:
    """Do one step of the factorisation: eliminate the earlier, reduced rows from this one.

    A row whose pivot is not positive is left out, so zeroing a pivot drops its column.
    """
    reduce_row_beside_identity(block, row, block.shape[1])


def _eliminate_previous_row(block: Floats, row: int, _middle: int) -> None:
    """Do the same subtractions in NumPy, in the same order, but on all later rows at once."""
    if row:
        pivot, source = block[row - 1, row - 1], block[row - 1, row:]
        scaled = source * (1 / pivot if pivot > 0 else 0.0)
        later = block[row:-1, row:]
        down, across = (source[: len(later), None] * scaled).nonzero()  # Not the padding.
        later[down, across] = multiply_add(-source[down], scaled[across], later[down, across])


@partial(inlined, in_numpy=_eliminate_previous_row)
def reduce_row_beside_identity(block: Floats, row: int, middle: int) -> None:
    """Do `reduce_row`, skipping the zeros of what was an identity matrix from column `middle` on.

    Rows come in panels of `LANES`, and a panel's first row does most of the work for all of them.
    """
    if row:
        scratch, panel = len(block) - 1, row & -LANES
        pivot, inverses = block[row - 1, row - 1], scratch * block.shape[1]
        block[scratch, row - 1] = 1 / pivot if pivot > 0 else 0.0
        for lane in range(panel, min(middle + row, block.shape[1]), LANES):
            if row == panel:
                eliminate_from_panel(block, row, lane, max(0, lane - middle), inverses)
            else:
                eliminate_from_row(block, row, lane, panel, inverses)


@kernel
def coefficients(block: Floats, count: int, target: int) -> Floats:
    """Regress column `target` on the first `count` of a reduced block, by back substitution.

    A column whose pivot is zero gets the coefficient 0.
    """
    solution = np.zeros(count)
    for row in range(count - 1, -1, -1):
        solution[row] = block[row, target]
    for row in range(count - 1, -1, -1):
        unsigned_row = unsigned(row)
        weight = solution[unsigned_row] = solution[unsigned_row] * (
            1 / block[unsigned_row, unsigned_row] if block[unsigned_row, unsigned_row] > 0 else 0.0
        )
        for earlier in at_once(unsigned_row):
            solution[earlier] -= weight * block[earlier, unsigned_row]
    return solution


@kernel
def solve_reduced(block: Floats, rhs: Floats) -> None:
    """Solve a factorised system in place, by forward and back substitution.

    A row whose pivot is not positive is left out.
    """
    count = unsigned(len(rhs))
    for row in range(count):
        weight = rhs[row] / block[row, row] if block[row, row] > 0 else 0.0
        for later in at_once(row + unsigned(1), count):
            rhs[later] -= weight * block[row, later]
    for back in range(len(rhs) - 1, -1, -1):
        pivot = unsigned(back)
        weight = rhs[pivot] = rhs[pivot] / block[pivot, pivot] if block[pivot, pivot] > 0 else 0.0
        for earlier in at_once(pivot):
            rhs[earlier] -= weight * block[earlier, pivot]
