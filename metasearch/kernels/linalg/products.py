"""Matrix products with chosen columns of a table, which is stored transposed as `X`.

Columns are taken four at a time, which saves most of the loads and stores. A last group that is
short repeats its last column.
"""

from typing import Any

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, compiled, inlined, kernel

#: So many rows of every chosen column stay in the processor's cache.
_ROWS_AT_ONCE = 768


@inlined
def _four_columns(columns: Ints, position: int) -> tuple[Any, Any, Any, Any]:
    last = len(columns) - 1
    return (
        np.uint64(columns[position]),
        np.uint64(columns[min(position + 1, last)]),
        np.uint64(columns[min(position + 2, last)]),
        np.uint64(columns[min(position + 3, last)]),
    )


def _add_combination(X: Floats, columns: Ints, weights: Floats, first: int, out: Floats) -> None:
    """Add the product X b to `out`, for the rows from `first` on. Equal rows get equal sums."""
    count, start = len(columns), np.uint64(first)
    for position in range(0, count, 4):
        a, b, c, d = _four_columns(columns, position)
        p, q = weights[position], weights[position + 1] if position + 1 < count else 0.0
        r = weights[position + 2] if position + 2 < count else 0.0
        s = weights[position + 3] if position + 3 < count else 0.0
        for row in range(np.uint64(len(out))):
            i = start + row
            out[row] = out[row] + p * X[a, i] + q * X[b, i] + r * X[c, i] + s * X[d, i]


add_combination = compiled(_add_combination, fastmath={"contract"})


@kernel
def add_products(X: Floats, columns: Ints, vector: Floats, first: int, out: Floats) -> None:
    """Add the product X'v to `out`, where `vector` covers the rows from `first` on."""
    last, start = len(columns) - 1, np.uint64(first)
    # Backwards, because `add_combination` has just left the last columns in the cache.
    for position in range(last & -4, -1, -4):
        a, b, c, d = _four_columns(columns, position)
        p = q = r = s = 0.0
        for i in range(np.uint64(len(vector))):
            p += vector[i] * X[a, start + i]
            q += vector[i] * X[b, start + i]
            r += vector[i] * X[c, start + i]
            s += vector[i] * X[d, start + i]
        for k in range(min(4, last + 1 - position)):
            out[position + k] += (p, q, r, s)[k]


@kernel
def add_gram(X: Floats, columns: Ints, weights: Floats, block: Floats) -> None:
    """Add the weighted Gram matrix X'WX to the upper triangle of an `empty_block`."""
    count = len(columns)
    scaled = np.empty((4, _ROWS_AT_ONCE))
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        start, rows = np.uint64(first), np.uint64(min(_ROWS_AT_ONCE, len(weights) - first))
        for down in range(0, count, 4):
            for k in range(4):
                column = np.uint64(columns[min(down + k, count - 1)])
                for row in range(rows):
                    scaled[k, row] = weights[start + row] * X[column, start + row]
            for across in range(down, count, 4):
                a, b, c, d = _four_columns(columns, across)
                pa = pb = pc = pd = qa = qb = qc = qd = ra = rb = rc = rd = sa = sb = sc = sd = 0.0
                for row in range(rows):
                    i = start + row
                    p, q, r, s = scaled[0, row], scaled[1, row], scaled[2, row], scaled[3, row]
                    x, y, z, w = X[a, i], X[b, i], X[c, i], X[d, i]
                    pa, pb, pc, pd = pa + p * x, pb + p * y, pc + p * z, pd + p * w
                    qa, qb, qc, qd = qa + q * x, qb + q * y, qc + q * z, qd + q * w
                    ra, rb, rc, rd = ra + r * x, rb + r * y, rc + r * z, rd + r * w
                    sa, sb, sc, sd = sa + s * x, sb + s * y, sc + s * z, sd + s * w
                sums = pa, pb, pc, pd, qa, qb, qc, qd, ra, rb, rc, rd, sa, sb, sc, sd
                for k in range(16):
                    block[np.uint64(down + (k >> 2)), np.uint64(across + (k & 3))] += sums[k]
