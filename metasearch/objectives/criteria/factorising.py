"""Reduces a table, once, to the triangular factor from which any subset is fitted."""

import math

import numpy as np
from scipy.linalg.lapack import dgeqrt

from metasearch.data.design_matrix import Design
from metasearch.kernels.linalg.ols import EXACT_FIT
from metasearch.support.arrays import Floats

_CELLS_PER_BLOCK = 400_000
_PANEL = 32


def factorise(design: Design, y: Floats, weights: Floats | None) -> tuple[Floats, Floats, float]:
    """Return the QR factor, each column's rounding noise, and the target's total sum of squares.

    The columns are centred and scaled to unit length.
    It works on blocks of rows, so that a tall table is never copied.
    """
    matrix, fill = design.matrix, design.fill_values(weights=weights)
    n_rows, width = len(y), matrix.shape[1] + 1
    step = min(n_rows, max(4 * width, _CELLS_PER_BLOCK // width))
    shares = np.ones(n_rows) if weights is None else weights
    # Measured from the first row, a constant column is exactly zero.
    origin = np.append(np.where(np.isnan(matrix[0]), fill, matrix[0]), y[0])

    def load(start: int, block: Floats) -> Floats:
        block[:, :-1], block[:, -1] = matrix[start : start + step], y[start : start + step]
        np.copyto(block[:, :-1], fill, where=np.isnan(block[:, :-1]))
        block -= origin
        return block

    storage = np.empty((step + width * (step < n_rows)) * width)

    def room(height: int) -> Floats:
        return storage[: height * width].reshape((height, width), order="F")

    blocks = {start: shares[start : start + step] for start in range(0, n_rows, step)}
    mean = (
        sum(
            block_shares @ load(start, room(len(block_shares)))
            for start, block_shares in blocks.items()
        )
        / shares.sum()
    )
    factor = np.empty((0, width))
    for start, block_shares in blocks.items():
        stack = room(len(factor) + len(block_shares))
        stack[: len(factor)] = factor
        centred = load(start, stack[len(factor) :])
        centred -= mean
        centred *= np.sqrt(block_shares[:, None])
        # Unlike the routine behind numpy's `qr`, this one is blocked at every size.
        factor = np.triu(dgeqrt(min(_PANEL, *stack.shape), stack, overwrite_a=True)[0][:width])
    lengths = np.hypot.reduce(factor, axis=0)
    # Values far from zero carry rounding errors that are large beside their spread.
    rounding = 4 * np.finfo(float).eps * np.abs(origin + mean) * math.sqrt(shares.sum())
    total = float(lengths[-1]) ** 2
    lengths[:-1][lengths[:-1] <= rounding[:-1]] = np.inf
    noise = np.clip(rounding / lengths, math.sqrt(EXACT_FIT), 1e-6)
    factor /= lengths
    return factor.T, noise, total
