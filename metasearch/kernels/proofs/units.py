"""The choices at a node of branch and bound.

A unit is one bit of the search space: some columns that are taken or dropped together.
"""

from typing import NamedTuple

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel

DROPPED, FREE, TAKEN = 0, 1, 2


class Units(NamedTuple):
    """A node's free units, and the constraints on taking them."""

    #: How much each unit adds to the rank, to the number of features and to the cost.
    widths: Ints
    weights: Ints
    costs: Floats
    #: Each unit's row lists itself and those taken with it (or dropped with it), and ends in -1.
    needs: Ints
    followers: Ints
    #: The least that the weights must add up to, and the most that the costs may.
    smallest: int
    room: float


@kernel
def reachable_limits(limits: Floats, units: Units) -> Floats:
    """Return, for each rank and size, the highest limit that taking more units can reach.

    A node whose misfit is at least that holds no better subset.
    """
    n_ranks, n_sizes = limits.shape
    reach = np.full((n_ranks + 1, n_sizes + 1), -1.0)
    ungrouped = column_each = True
    for unit in range(len(units.widths)):
        ungrouped &= units.widths[unit] > 0 and units.weights[unit] == 1
        column_each &= units.widths[unit] == units.weights[unit]
    step = 1 if ungrouped or column_each else 0  # Does every further feature raise the rank?
    for rank in range(n_ranks - 1, -1, -1):
        for size in range(n_sizes - 1, -1, -1):
            later = max(reach[rank + 1, size], reach[rank + step, size + 1])
            reach[rank, size] = max(limits[rank, size], later)
    return reach
