"""The inner product of two vectors, and the update of one by another."""

import numpy as np

from metasearch.kernels.compiling import LANES, Floats, kernel
from metasearch.kernels.primitives import at_once, load, total_of, unsigned, vectors_in, zeros


@kernel
def dot(left: Floats, right: Floats) -> float:
    in_vectors, total = len(left) & -LANES, np.float64(0)
    if in_vectors:
        sums = zeros()
        for first in vectors_in(0, in_vectors, LANES):
            sums = sums + load(left, first) * load(right, first)
        total = total_of(sums)
    for position in range(unsigned(in_vectors), unsigned(len(left))):
        total += left[position] * right[position]
    return total


@kernel
def subtract(vector: Floats, other: Floats, factor: float) -> None:
    """Subtract `factor * other` from `vector`, in place."""
    for position in at_once(len(vector)):
        vector[position] -= factor * other[position]
