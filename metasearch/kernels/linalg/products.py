"""Matrix products with chosen columns of a table, which is stored transposed as `X`.

Columns are taken four at a time, which saves most of the loads and stores. A last group that is
short repeats its last column.
"""

from typing import Any

from metasearch.kernels.compiling import LANES, Floats, Ints, inlined, kernel
from metasearch.kernels.primitives import at_once, load, total_of, unsigned, vectors_in, zeros

#: So many rows of every chosen column stay in the processor's cache.
_ROWS_AT_ONCE = 768


@inlined
def _four_columns(columns: Ints, position: int) -> tuple[Any, Any, Any, Any]:
    last = len(columns) - 1
    return (
        unsigned(columns[position]),
        unsigned(columns[min(position + 1, last)]),
        unsigned(columns[min(position + 2, last)]),
        unsigned(columns[min(position + 3, last)]),
    )


@kernel
def add_combination(X: Floats, columns: Ints, weights: Floats, first: int, out: Floats) -> None:
    """Add the product X b to `out`, for the rows from `first` on. Equal rows get equal sums."""
    count, start = len(columns), unsigned(first)
    for position in range(0, count, 4):
        a, b, c, d = _four_columns(columns, position)
        p, q = weights[position], weights[position + 1] if position + 1 < count else 0.0
        r = weights[position + 2] if position + 2 < count else 0.0
        s = weights[position + 3] if position + 3 < count else 0.0
        for row in at_once(unsigned(len(out))):
            i = start + row
            out[row] += (p * X[a, i] + q * X[b, i]) + (r * X[c, i] + s * X[d, i])


@kernel
def add_products(
    X: Floats, columns: Ints, vector: Floats, first: int, end: int, out: Floats
) -> None:
    """Add the product X'v to `out`, for the rows from `first` to `end`: whole vectors of them."""
    last = len(columns) - 1
    # Backwards, because `add_combination` has just left the last columns in the cache.
    for position in range(last & -4, -1, -4):
        a, b, c, d = _four_columns(columns, position)
        p = q = r = s = zeros()
        for i in vectors_in(first, end, LANES):
            v = load(vector, i)
            p, q = p + v * load(X, (a, i)), q + v * load(X, (b, i))
            r, s = r + v * load(X, (c, i)), s + v * load(X, (d, i))
        sums = total_of(p), total_of(q), total_of(r), total_of(s)
        for k in range(min(4, last + 1 - position)):
            out[position + k] += sums[k]


@kernel
def add_gram(X: Floats, columns: Ints, weights: Floats, block: Floats) -> None:
    """Add the weighted Gram matrix X'WX to the upper triangle of an `empty_block`.

    The rows must be a whole number of vectors.
    """
    count = len(columns)
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, len(weights))
        for down in range(0, count, 4):
            e, f, g, h = _four_columns(columns, down)
            for across in range(down, count, 4):
                a, b, c, d = _four_columns(columns, across)
                pa = pb = pc = pd = qa = qb = qc = qd = zeros()
                ra = rb = rc = rd = sa = sb = sc = sd = zeros()
                for i in vectors_in(first, end, LANES):
                    v = load(weights, i)
                    p, q = v * load(X, (e, i)), v * load(X, (f, i))
                    r, s = v * load(X, (g, i)), v * load(X, (h, i))
                    x, y, z, w = load(X, (a, i)), load(X, (b, i)), load(X, (c, i)), load(X, (d, i))
                    pa, pb, pc, pd = pa + p * x, pb + p * y, pc + p * z, pd + p * w
                    qa, qb, qc, qd = qa + q * x, qb + q * y, qc + q * z, qd + q * w
                    ra, rb, rc, rd = ra + r * x, rb + r * y, rc + r * z, rd + r * w
                    sa, sb, sc, sd = sa + s * x, sb + s * y, sc + s * z, sd + s * w
                _add_totals(block, down, across, pa, pb, pc, pd)
                _add_totals(block, down + 1, across, qa, qb, qc, qd)
                _add_totals(block, down + 2, across, ra, rb, rc, rd)
                _add_totals(block, down + 3, across, sa, sb, sc, sd)


@inlined
def _add_totals(block: Floats, row: int, column: int, a: Any, b: Any, c: Any, d: Any) -> None:
    block[unsigned(row), unsigned(column)] += total_of(a)
    block[unsigned(row), unsigned(column + 1)] += total_of(b)
    block[unsigned(row), unsigned(column + 2)] += total_of(c)
    block[unsigned(row), unsigned(column + 3)] += total_of(d)
