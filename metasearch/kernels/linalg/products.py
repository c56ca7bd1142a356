"""Matrix products with chosen columns of a table, which is stored transposed as `X`.

Columns are taken four at a time, which saves most of the loads and stores. A last group that is
short repeats its last column.
"""

from typing import Any

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Ints, in_place, inlined, kernel
from metasearch.kernels.linalg.cholesky import aligned_rows
from metasearch.kernels.primitives import (
    at_once,
    load,
    repeated,
    store,
    total_of,
    unsigned,
    vectors_in,
    zeros,
)

#: So many rows of every chosen column stay in the processor's cache.
_ROWS_AT_ONCE = 768
#: With four columns, their weights or sums fill the processor's registers.
LINES_AT_ONCE = 5

Four = tuple[Any, Any, Any, Any]


@inlined
def _four_columns(columns: Ints, position: int) -> Four:
    last = len(columns) - 1
    return (
        unsigned(columns[position]),
        unsigned(columns[min(position + 1, last)]),
        unsigned(columns[min(position + 2, last)]),
        unsigned(columns[min(position + 3, last)]),
    )


@inlined
def _four_weights(weights: Floats, position: int, count: int) -> Four:
    return (
        weights[position],
        weights[position + 1] if position + 1 < count else 0.0,
        weights[position + 2] if position + 2 < count else 0.0,
        weights[position + 3] if position + 3 < count else 0.0,
    )


@kernel
def add_combination(X: Floats, columns: Ints, weights: Floats, first: int, out: Floats) -> None:
    """Add the product X b to `out`, for the rows from `first` on. Equal rows get equal sums."""
    count, start = len(columns), unsigned(first)
    for position in range(0, count, 4):
        a, b, c, d = _four_columns(columns, position)
        p, q, r, s = _four_weights(weights, position, count)
        for row in at_once(unsigned(len(out))):
            i = start + row
            out[row] += (p * X[a, i] + q * X[b, i]) + (r * X[c, i] + s * X[d, i])


@inlined
def _load_four(X: Floats, columns: Four, i: int) -> Four:
    a, b, c, d = columns
    return load(X, (a, i)), load(X, (b, i)), load(X, (c, i)), load(X, (d, i))


@inlined
def _repeated_four(weights: Floats, line: int, position: int) -> Four:
    p, q, r, s = _four_weights(weights[line], position, weights.shape[1])
    return repeated(p), repeated(q), repeated(r), repeated(s)


@inlined
def _add_four(out: Floats, line: int, i: int, weights: Four, values: Four) -> None:
    (p, q, r, s), (x, y, z, w) = weights, values
    store(out, (line, i), load(out, (line, i)) + ((p * x + q * y) + (r * z + s * w)))


@inlined
def _four_zeros() -> Four:
    return zeros(), zeros(), zeros(), zeros()


@inlined
def _plus_products(sums: Four, factor: Any, values: Four) -> Four:
    (p, q, r, s), (x, y, z, w) = sums, values
    return p + factor * x, q + factor * y, r + factor * z, s + factor * w


@inlined
def _add_totals(out: Floats, row: int, column: int, sums: Four) -> None:
    """Add the four sums to `out` from this place on, as far as its row goes."""
    totals = total_of(sums[0]), total_of(sums[1]), total_of(sums[2]), total_of(sums[3])
    for step in range(min(4, out.shape[1] - column)):
        out[unsigned(row), unsigned(column + step)] += totals[step]


@in_place
def add_combinations(
    X: Floats, columns: Ints, weights: Floats, lines: Ints, first: int, end: int, out: Floats
) -> None:
    """Add X times `weights[k]` to `out[lines[k]]`, for the rows from `first` to `end`.

    Those are a whole number of vectors. Lines are taken `LINES_AT_ONCE`, and then one by one.
    """
    grouped = len(lines) - len(lines) % LINES_AT_ONCE
    for position in range(0, len(columns), 4):
        four = _four_columns(columns, position)
        for k in range(0, grouped, LINES_AT_ONCE):
            a, b, c, d, e = lines[k], lines[k + 1], lines[k + 2], lines[k + 3], lines[k + 4]
            p, q = _repeated_four(weights, k, position), _repeated_four(weights, k + 1, position)
            r, s = (
                _repeated_four(weights, k + 2, position),
                _repeated_four(weights, k + 3, position),
            )
            t = _repeated_four(weights, k + 4, position)
            for i in vectors_in(first, end, LANES):
                values = _load_four(X, four, i)
                _add_four(out, a, i, p, values)
                _add_four(out, b, i, q, values)
                _add_four(out, c, i, r, values)
                _add_four(out, d, i, s, values)
                _add_four(out, e, i, t, values)
        for k in range(grouped, len(lines)):
            a, p = lines[k], _repeated_four(weights, k, position)
            for i in vectors_in(first, end, LANES):
                _add_four(out, a, i, p, _load_four(X, four, i))


@in_place
def add_products(
    X: Floats, columns: Ints, vectors: Floats, lines: Ints, first: int, end: int, out: Floats
) -> None:
    """Add X' times `vectors[lines[k]]` to `out[k]`, for rows as in `add_combinations`."""
    grouped = len(lines) - len(lines) % LINES_AT_ONCE
    # Backwards, because `add_combinations` has just left the last columns in the cache.
    for position in range(len(columns) - 1 & -4, -1, -4):
        four = _four_columns(columns, position)
        for k in range(0, grouped, LINES_AT_ONCE):
            a, b, c, d, e = lines[k], lines[k + 1], lines[k + 2], lines[k + 3], lines[k + 4]
            p = q = r = s = t = _four_zeros()
            for i in vectors_in(first, end, LANES):
                values = _load_four(X, four, i)
                p = _plus_products(p, load(vectors, (a, i)), values)
                q = _plus_products(q, load(vectors, (b, i)), values)
                r = _plus_products(r, load(vectors, (c, i)), values)
                s = _plus_products(s, load(vectors, (d, i)), values)
                t = _plus_products(t, load(vectors, (e, i)), values)
            for step, sums in enumerate((p, q, r, s, t)):
                _add_totals(out, k + step, position, sums)
        for k in range(grouped, len(lines)):
            a, p = lines[k], _four_zeros()
            for i in vectors_in(first, end, LANES):
                p = _plus_products(p, load(vectors, (a, i)), _load_four(X, four, i))
            _add_totals(out, k, position, p)


@kernel
def add_gram(X: Floats, columns: Ints, weights: Floats, block: Floats) -> None:
    """Add the weighted Gram matrix X'WX to the upper triangle of an `empty_block`.

    The rows must be a whole number of vectors.
    """
    count = len(columns)
    scaled = aligned_rows(np.empty(4 * len(weights) + LANES), 4, len(weights))
    for first in range(0, len(weights), _ROWS_AT_ONCE):
        end = min(first + _ROWS_AT_ONCE, len(weights))
        for down in range(0, count, 4):
            for step, column in enumerate(_four_columns(columns, down)):
                for i in vectors_in(first, end, LANES):
                    store(scaled, (step, i), load(weights, i) * load(X, (column, i)))
            for across in range(down, count, 4):
                beside = _four_columns(columns, across)
                p = q = r = s = _four_zeros()
                for i in vectors_in(first, end, LANES):
                    a, b, c, d = _load_four(scaled, (0, 1, 2, 3), i)
                    values = _load_four(X, beside, i)
                    p, q = _plus_products(p, a, values), _plus_products(q, b, values)
                    r, s = _plus_products(r, c, values), _plus_products(s, d, values)
                for step, sums in enumerate((p, q, r, s)):
                    _add_totals(block, down + step, across, sums)
