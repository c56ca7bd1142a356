"""What lets one source be a quick loop for the compiler, and quick array code for Python.

Compiled, the body of a loop over `at_once` or `vectors_in` runs for each index in turn.
Interpreted, it runs once, on all indices, so it may not branch on its values: use `select`. Nor may
one turn depend on another, except through `count_true`, `add_at` or a sum that ends in `total_of`.
"""

import math
import operator
from functools import partial
from typing import Any

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, Primitive, inlined
from metasearch.kernels.fused import fused_multiply_add


def _all_indices(*ends: int) -> tuple[Any]:
    return (np.arange(*ends),)


#: `range` for a loop whose turns are independent.
at_once = Primitive("builtins:range", _all_indices)
#: Marks an index as not negative. Numba's test for that would stop a loop from being vectorised.
unsigned = Primitive("numpy:uint64", lambda index: index)


def _select_arrays(condition: Any, chosen: Any, other: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, other)
    return chosen if condition else other


@partial(inlined, in_numpy=_select_arrays)
def select(condition: bool, chosen: Any, other: Any) -> Any:
    return chosen if condition else other


@inlined
def square(x: float) -> float:
    """Multiply a number by itself. Python's `**` may round otherwise."""
    return x * x


@partial(inlined, in_numpy=np.count_nonzero)
def count_true(condition: bool) -> int:
    """Count the turns of the loop in which the condition holds, when added up."""
    return int(condition)


@partial(inlined, in_numpy=np.add.at)
def add_at(array: Floats, index: Any, value: float) -> None:
    """Do `array[index] += value`, where several turns of the loop may have the same index."""
    array[index] += value


def _c_log(x: float) -> float:
    return np.float64(math.log(x)) if x > 0 else np.log(x)


#: The C library's logarithm of one number. NumPy has another, which rounds otherwise.
scalar_log = Primitive("numpy:log", _c_log)

#: `a * b + c`, rounded once. It is slow to interpret, so only factorisations use it.
multiply_add = Primitive("metasearch.kernels.intrinsics:multiply_add", fused_multiply_add)

bits_of_float = Primitive(
    "metasearch.kernels.intrinsics:bits_of_float", lambda x: np.float64(x).view(np.int64)
)
float_of_bits = Primitive(
    "metasearch.kernels.intrinsics:float_of_bits", lambda bits: np.int64(bits).view(np.float64)
)
#: Counts the zeros below an integer's lowest set bit.
trailing_zeros = Primitive(
    "metasearch.kernels.intrinsics:trailing_zeros", lambda bits: int(bits & -bits).bit_length() - 1
)


def _add_lanes(terms: Floats) -> float:
    a, b, c, d, e, f, g, h = np.add.reduce(terms.reshape(-1, LANES))
    return ((a + e) + (c + g)) + ((b + f) + (d + h))


#: `vectors_in(start, stop, LANES)` is `range` for a loop over a whole number of vectors.
vectors_in = Primitive("builtins:range", lambda start, stop, _: (slice(start, stop),))
#: `load(array, index)` is the vector from there on, along the last axis of a contiguous array.
load = Primitive("metasearch.kernels.intrinsics:load", operator.getitem)
#: `store(array, index, vector)` is its opposite.
store = Primitive("metasearch.kernels.intrinsics:store", operator.setitem)
#: The vector that has this number in every lane.
repeated = Primitive("metasearch.kernels.intrinsics:repeated", lambda number: number)
#: The vector from which a sum starts.
zeros = Primitive("metasearch.kernels.intrinsics:zeros", float)
#: Adds up a vector that holds a sum for each lane.
total_of = Primitive("metasearch.kernels.intrinsics:total", _add_lanes)


def _subtract_lanes(values: Floats, to: int, left: int, right: int, factor: float) -> None:
    flat = values.reshape(-1)
    flat[to : to + LANES] = flat[left : left + LANES] - factor * flat[right : right + LANES]


def _finish_lanes(values: Floats, row: int, to: int, scale: float, factor: float) -> None:
    flat, below = values.reshape(-1), to + values.shape[-1]
    scaled = flat[row : row + LANES]
    scaled *= scale
    flat[to : to + LANES] -= factor * scaled
    flat[below : below + LANES] -= scaled * scaled


#: `(values, to, left, right, factor)` sets a vector of `values` to `left - factor * right`. The
#: three are flat offsets.
subtract_lanes = Primitive("metasearch.kernels.intrinsics:subtract_lanes", _subtract_lanes)
#: `(values, row, to, scale, factor)` multiplies the vector at `row` by `scale`. It then subtracts
#: `factor` times that from the vector at `to`, and its square from the one in the row below.
finish_lanes = Primitive("metasearch.kernels.intrinsics:finish_lanes", _finish_lanes)
#: `(block, row, lane, first, inverses)` does Gaussian elimination on one row, or on `LANES` rows.
#: Their caller, `reduce_row`, has a form of its own for Python.
eliminate_from_row = Primitive("metasearch.kernels.intrinsics:eliminate_from_row", NotImplemented)
eliminate_from_panel = Primitive(
    "metasearch.kernels.intrinsics:eliminate_from_panel", NotImplemented
)
