"""The bound from sets of units of which a better subset must take at least one each.

If the misfit without a set is too high for the units taken so far, one of the set is needed too.
That raises the penalty, so that a smaller set will do as the next, and so on. A node is closed
once the penalty alone is too high. The sets share no unit.
"""

import numpy as np

from metasearch.kernels.compiling import Floats, Ints, kernel
from metasearch.kernels.proofs.inverse import begin, drop, estimate
from metasearch.kernels.proofs.units import Units


@kernel
def cover(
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
    notes: Floats,
) -> tuple[int, int]:
    """The number of sets that close the node, or -1; and the columns that were dropped on trial.

    `order` lists the free units, and `totals` are the rank, size and cost taken. What dropping a
    unit adds is counted `trust` times. `sets[k]` becomes 1 for what is left out with set `k`,
    and `notes[0, k]` the misfit that this has to reach.
    """
    widths, weights, costs, _, followers, _, room = units
    rank, size, spent = int(totals[0]), int(totals[1]), totals[2]
    count, n_spare, tried, spare, added = places[-1], len(order), 0, sets[-1], notes[1]
    for at in range(n_spare):
        spare[at] = order[at]
    for k in range(len(sets) - 1):
        notes[0, k] = reach[rank, size]
        if misfit >= notes[0, k] or spent > room:
            return k, tried
        begin(stack, level, count)
        for place in range(len(widths)):
            sets[k, place], added[place] = 0, 0.0
        lacking, done = notes[0, k] - misfit, 0
        width, weight, cost = len(reach), reach.shape[1], np.inf
        while not lacking <= 0:
            estimate(stack, places, spare[:n_spare], added)
            best, most = np.int64(-1), 0.0
            for at in range(np.uint64(n_spare)):  # The least that is enough, or else the most.
                unit, total, follower = np.uint64(spare[at]), 0.0, np.uint64(0)
                while followers[unit, follower] >= 0:
                    other = np.uint64(followers[unit, follower])
                    total += 0.0 if sets[k, other] else added[other] * trust[other]
                    follower += np.uint64(1)
                if (lacking <= total < most) if most >= lacking else total > most:
                    best, most = np.int64(at), total
            if best < 0:
                return -1, tried
            chosen, n_spare = spare[best], n_spare - 1
            spare[best] = spare[n_spare]
            width, weight = min(width, widths[chosen]), min(weight, weights[chosen])
            cost = min(cost, costs[chosen])
            for place in range(followers.shape[1]):
                gone = followers[chosen, place]
                if gone >= 0 and not sets[k, gone]:
                    wide, sets[k, gone] = places[gone + 1] - places[gone], 1
                    lacking -= trust[gone] * drop(stack, level, count, places[gone], wide, done)
                    done, tried = done + wide, tried + wide
        rank, size, spent = rank + width, min(size + weight, reach.shape[1] - 1), spent + cost
    return -1, tried
