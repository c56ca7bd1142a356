"""Small symmetric systems, factorised in place as L D L' in the upper triangle."""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, inlined, kernel
from metasearch.kernels.simd import LANES, eliminate_from_panel, eliminate_from_row, trailing_zeros


@kernel
def chosen_columns(packed: bytes, starts: Ints, spare: int) -> Ints:
    """The columns of a packed subset, followed by the `spare` columns past the last feature."""
    columns = np.empty(starts[-1] + spare, np.int64)
    count = 0
    for position in range(len(packed)):
        byte = np.int64(packed[position])
        while byte:
            feature = 8 * position + trailing_zeros(byte)
            for column in range(starts[feature], starts[feature + 1]):
                columns[count] = column
                count += 1
            byte &= byte - 1
    for extra in range(spare):
        columns[count + extra] = starts[-1] + extra
    return columns[: count + spare]


@inlined
def empty_block(size: int, n_columns: int) -> Floats:
    """Zeros in whole vectors and panels of `LANES` rows, and a last row for `reduce_row`."""
    height, width = -(-size // LANES) * LANES + 1, -(-n_columns // LANES) * LANES
    storage = np.zeros(height * width + LANES)
    offset = np.int64(-storage.ctypes.data // 8 % LANES)  # Aligned vectors load twice as fast.
    return storage[offset : offset + height * width].reshape(height, width)


@kernel
def gather(gram: Floats, columns: Ints) -> Floats:
    """The upper triangle of `gram[columns][:, columns]`."""
    size = len(columns)
    block = empty_block(size, size)
    for row in range(size):
        source = np.uint64(columns[row])
        for column in range(np.uint64(row), np.uint64(size)):
            block[np.uint64(row), column] = gram[source, np.uint64(columns[column])]
    return block


@inlined
def reduce_row(block: Floats, row: int) -> None:
    """Take the earlier rows, which are reduced already, out of this one.

    A pivot that is not positive is left out.
    """
    reduce_row_beside_identity(block, row, block.shape[1])


@inlined
def reduce_row_beside_identity(block: Floats, row: int, middle: int) -> None:
    """As `reduce_row`, skipping the zeros of what was an identity matrix from column `middle` on.

    A panel's first row does most of the work for all.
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
    """Regress column `target` on the first `count`, once reduced. A zero pivot is left out."""
    solution = np.zeros(count)
    for row in range(count - 1, -1, -1):
        solution[row] = block[row, target]
    for row in range(count - 1, -1, -1):
        at = np.uint64(row)
        weight = solution[at] = solution[at] * (1 / block[at, at] if block[at, at] > 0 else 0.0)
        for earlier in range(at):
            solution[earlier] -= weight * block[earlier, at]
    return solution


@kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for position in range(len(left)):
        total += left[position] * right[position]
    return total


@kernel
def subtract(vector: Floats, other: Floats, factor: float) -> None:
    for position in range(len(vector)):
        vector[position] -= factor * other[position]
