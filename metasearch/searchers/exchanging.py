"""Flips one bit, and then as many others as it takes to meet the constraints again."""

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags
from metasearch.engine.context import Context


def is_proposable(run: Context, mask: int) -> bool:
    """Return whether the mask is valid, and is not being avoided for its risk of no score."""
    return run.space.allows(mask) and not (run.feasibility and run.feasibility.avoids(mask))


def _prices(run: Context) -> NDArray[np.float64]:
    """Return what each bit uses up of whatever is scarce: cost, feasible room or size."""
    if limit := run.space.cost_limit:
        return np.maximum(limit.costs, 1e-9 * limit.costs.max())
    return run.feasibility.prices() if run.feasibility else np.array(run.space.weights, float)


def flip_with_exchange(
    run: Context, mask: int, bit: int, effects: NDArray[np.float64]
) -> int | None:
    """Return a proposable mask with this bit flipped, and others to make up for it; or None.

    `effects` holds what having each bit is thought to add to the loss.
    """
    space, limit = run.space, run.space.cost_limit
    best_first = np.argsort(effects / _prices(run), kind="stable")
    inside, adding = to_flags(mask, space.n_bits)[best_first], not mask >> bit & 1
    others = iter((best_first[inside][::-1] if adding else best_first[~inside]).tolist())
    changed = space.flipped(mask, bit)
    while not is_proposable(run, changed):
        if (other := next(others, None)) is None:
            return None
        further = space.flipped(changed, other)
        if not (changed ^ mask) >> other & 1 and (further ^ mask) >> bit & 1:
            changed = further
    if limit and adding:  # What went out may have left room for more.
        room = limit.room - limit.costs @ to_flags(changed, space.n_bits)
        for other in best_first[(effects < 0)[best_first]].tolist():
            if limit.costs[other] <= room and is_proposable(run, larger := changed | 1 << other):
                if larger != changed:
                    room -= limit.costs[other]
                changed = larger
    return changed
