"""A lower bound from disjoint sets of units, of which a better subset must take one each.

If the misfit without a set is too high for the units taken so far, one of the set is needed too.
That raises the penalty, so that a smaller set will do as the next, and so on. A node is closed once
the penalty alone is too high.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.primitives import unsigned
from metasearch.kernels.proofs.inverse import begin_drops, drop_columns, estimate_drop_costs
from metasearch.kernels.proofs.units import Units


@kernel
def find_closing_sets(
    units: Units,
    reach: Floats,
    stack: Floats,
    level: int,
    places: Ints,
    order: Ints,
    trust: Floats,
    totals: Floats,
    misfit: float,
    sets: Ints,
    scratch: Floats,
) -> tuple[int, int]:
    """Build such sets greedily, until they close the node or the free units run out.

    Returns the number of sets that close it, or -1; and how many columns were dropped on trial.

    `order` lists the free units, and `totals` are the rank, size and cost taken. What dropping a
    unit adds to the misfit is multiplied by its `trust`. `sets[k]` becomes 1 for the units left out
    with set `k`, and `scratch[0, k]` the misfit that leaving them out has to reach.
    """
    widths, weights, costs, _, followers, _, room = units
    rank, size, spent = int(totals[0]), int(totals[1]), totals[2]
    count, n_unused, n_tried, unused, added = places[-1], len(order), 0, sets[-1], scratch[1]
    for i in range(n_unused):
        unused[i] = order[i]
    for k in range(len(sets) - 1):
        scratch[0, k] = reach[rank, size]
        if misfit >= scratch[0, k] or spent > room:
            return k, n_tried
        begin_drops(stack, level, count)
        for place in range(len(widths)):
            sets[k, place], added[place] = 0, 0.0
        shortfall, n_dropped = scratch[0, k] - misfit, 0
        width, weight, cost = len(reach), reach.shape[1], np.inf
        while not shortfall <= 0:
            estimate_drop_costs(stack, places, unused[:n_unused], added)
            best, best_total = np.int64(-1), 0.0
            for i in range(unsigned(n_unused)):  # The least that is enough, or else the most.
                unit, total, follower = unsigned(unused[i]), 0.0, unsigned(0)
                while followers[unit, follower] >= 0:
                    other = unsigned(followers[unit, follower])
                    total += 0.0 if sets[k, other] else added[other] * trust[other]
                    follower += unsigned(1)
                if (
                    (shortfall <= total < best_total)
                    if best_total >= shortfall
                    else total > best_total
                ):
                    best, best_total = np.int64(i), total
            if best < 0:
                return -1, n_tried
            chosen, n_unused = unused[best], n_unused - 1
            unused[best] = unused[n_unused]
            width, weight = min(width, widths[chosen]), min(weight, weights[chosen])
            cost = min(cost, costs[chosen])
            for place in range(followers.shape[1]):
                dropped = followers[chosen, place]
                if dropped >= 0 and not sets[k, dropped]:
                    n_columns, sets[k, dropped] = places[dropped + 1] - places[dropped], 1
                    shortfall -= trust[dropped] * drop_columns(
                        stack, level, count, places[dropped], n_columns, n_dropped
                    )
                    n_dropped, n_tried = n_dropped + n_columns, n_tried + n_columns
        rank, size, spent = rank + width, min(size + weight, reach.shape[1] - 1), spent + cost
    return -1, n_tried
