"""The choices of a node of branch and bound. A unit is a bit of the space: some columns."""

from typing import NamedTuple

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel

DROPPED, FREE, TAKEN = 0, 1, 2


class Units(NamedTuple):
    #: How much each adds to the rank, to the number of features and to the cost.
    widths: Ints
    weights: Ints
    costs: Floats
    #: For each, itself and the units that are taken with it, or dropped with it; then -1.
    needs: Ints
    followers: Ints
    #: The least that the weights must add up to, and the most that the costs may.
    smallest: int
    room: float


@kernel
def reach_of(limits: Floats, units: Units) -> Floats:
    """For each rank and size, the highest limit that can be reached by taking more units."""
    n_ranks, n_sizes = limits.shape
    reach, step = np.full((n_ranks + 1, n_sizes + 1), -1.0), 1
    for unit in range(len(units.widths)):  # Does every further feature raise the rank?
        step = step if units.widths[unit] and units.weights[unit] == 1 else 0
    for rank in range(n_ranks - 1, -1, -1):
        for size in range(n_sizes - 1, -1, -1):
            later = max(reach[rank + 1, size], reach[rank + step, size + 1])
            reach[rank, size] = max(limits[rank, size], later)
    return reach
