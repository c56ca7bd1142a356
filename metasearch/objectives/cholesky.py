"""Small symmetric systems, factorised in place as L D L' in the upper triangle."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from metasearch.objectives.simd import LANES, subtract_lanes

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

#: Sums may be reordered, but NaN and infinity keep their meaning.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
inlined = njit(inline="always", error_model="numpy")


@kernel
def chosen_columns(packed: bytes, starts: Ints, spare: int) -> Ints:
    """The columns of a packed subset, followed by the `spare` columns past the last feature."""
    columns = np.empty(starts[-1] + spare, np.int64)
    count = 0
    for position in range(len(packed)):
        byte, feature = packed[position], 8 * position
        while byte:
            if byte & 1:
                for column in range(starts[feature], starts[feature + 1]):
                    columns[count] = column
                    count += 1
            byte >>= 1
            feature += 1
    for extra in range(spare):
        columns[count + extra] = starts[-1] + extra
    return columns[: count + spare]


@kernel
def gather(gram: Floats, columns: Ints) -> Floats:
    """The upper triangle of `gram[columns][:, columns]`, in rows padded to whole vectors."""
    size = len(columns)
    width = -(-size // LANES) * LANES
    storage = np.zeros(size * width + LANES)
    offset = np.int64(-storage.ctypes.data // 8 % LANES)  # Aligned vectors load twice as fast.
    block = storage[offset : offset + size * width].reshape(size, width)
    for row in range(size):
        source = np.uint64(columns[row])
        for column in range(np.uint64(row), np.uint64(size)):
            block[np.uint64(row), column] = gram[source, np.uint64(columns[column])]
    return block


@inlined
def eliminate(block: Floats, pivot: int) -> None:
    """Take the pivot's column out of all later ones."""
    size, width = block.shape
    inverse = 1.0 / block[pivot, pivot]
    for row in range(pivot + 1, size):
        factor = block[np.uint64(pivot), np.uint64(row)] * inverse
        for lane in range(row & -LANES, width, LANES):
            at = row * width + lane
            subtract_lanes(block, at, at, pivot * width + lane, factor)


@kernel
def coefficients(block: Floats, count: int, target: int) -> Floats:
    """Regress column `target` on the first `count`, once eliminated. A zero pivot is left out."""
    solution = np.zeros(count)
    for row in range(count - 1, -1, -1):
        if block[row, row] > 0:
            total = block[row, target]
            for column in range(np.uint64(row + 1), np.uint64(count)):
                total -= block[np.uint64(row), column] * solution[column]
            solution[row] = total / block[row, row]
    return solution
