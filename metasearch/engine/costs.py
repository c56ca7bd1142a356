"""The `costs` and `max_cost` constraints: what features cost, and the masks within the limit."""

import math
from collections.abc import Callable, Iterator, Sequence
from numbers import Real
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_flags, to_indices
from metasearch.support.errors import MetasearchError

#: Lets 0.1 and 0.2 fit into 0.3.
_ROUNDING = 1 + 1e-9
_MOST_COUNTING_WORK, _MOST_STEPS_OF_COST = 1e8, 5000


def validate_cost(what: str, cost: Any) -> float:
    """Return the cost as a float, or raise an error that calls it `what`."""
    if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise MetasearchError(f"{what} must be a number of 0 or more, not {cost!r}.")
    return float(cost)


def as_mapping(costs: Any, n_features: int) -> dict[Any, Any]:
    """Return the costs by name or position, given a mapping or a list in the features' order."""
    if hasattr(costs, "items"):
        return dict(costs.items())
    if (
        isinstance(costs, str)
        or not isinstance(costs, Sequence | np.ndarray)
        or np.ndim(costs) != 1
    ):
        raise MetasearchError(
            "costs must be a list of numbers, or map each feature to its cost, as in {'age': 1.5}."
        )
    if len(costs) != n_features:
        raise MetasearchError(
            f"A list of costs needs one for each of the {n_features} features, not {len(costs)}."
        )
    return dict(enumerate(costs))


def costs_by_position(
    costs: Any, names: Sequence[str], locate: Callable[[Any], int], dropped: int
) -> NDArray[np.float64]:
    """Return each feature's cost. Only a dropped feature may go without one."""
    by_position = np.where(to_flags(dropped, len(names)), 0.0, np.nan)
    for feature, cost in as_mapping(costs, len(names)).items():
        position = locate([feature]).bit_length() - 1
        by_position[position] = validate_cost(f"The cost of {names[position]!r}", cost)
    if missing := [name for name, cost in zip(names, by_position, strict=True) if np.isnan(cost)]:
        more = f" and {len(missing) - 6:,} more" if len(missing) > 6 else ""
        raise MetasearchError(
            f"There is no cost for {', '.join(missing[:6])}{more}. Give every feature a cost "
            "(0 if it is free), or drop it."
        )
    return by_position


class CostLimit:
    """A limit on the total cost of a mask's bits.

    `costs` and `weights` hold each bit's cost and number of features. `room` is the limit `most`,
    less what is `spent` on kept features. Sizes here leave the kept features out too.
    """

    def __init__(self, costs: NDArray, weights: Sequence[int], spent: float, most: float) -> None:
        self.costs, self._weights = costs, weights
        self.room = most * _ROUNDING - spent
        #: For each size, the least that it costs and a mask that costs that.
        self._least_cost = np.full(sum(weights) + 1, np.inf)
        self._cheapest_mask = np.zeros(len(self._least_cost), object)
        self._least_cost[0] = 0
        for bit in np.argsort(costs, kind="stable").tolist():
            reached = self._least_cost[: -weights[bit]] + costs[bit]
            sizes = np.flatnonzero(reached < self._least_cost[weights[bit] :] / _ROUNDING)
            self._least_cost[sizes + weights[bit]] = reached[sizes]
            self._cheapest_mask[sizes + weights[bit]] = self._cheapest_mask[sizes] | 1 << bit

    def allows(self, mask: int) -> bool:
        return bool(self.costs @ to_flags(mask, len(self.costs)) <= self.room)

    def affords_size(self, size: int) -> bool:
        """Return whether any mask of this size is within the limit."""
        return bool(self._least_cost[size] <= self.room)

    def trim(self, mask: int, rng: Random) -> int:
        """Return as many of the mask's bits as fit, taken in random order."""
        bits, room = to_indices(mask), self.room
        for bit in rng.sample(bits, len(bits)):
            if self.costs[bit] <= room:
                room -= self.costs[bit]
            else:
                mask ^= 1 << bit
        return mask

    def nearest(self, wanted: int, size: int, rng: Random) -> int:
        """Return the cheapest mask of this size, with as many wanted bits swapped in as fit."""
        mask = self._cheapest_mask[size]
        absent = to_indices(wanted & ~mask)
        for bit in rng.sample(absent, len(absent)):
            spare = [
                other
                for other in to_indices(mask & ~wanted)
                if self._weights[other] == self._weights[bit]
            ]
            if spare and self.allows(swapped := mask ^ 1 << bit ^ 1 << rng.choice(spare)):
                mask = swapped
        return mask

    def masks(self, least: int, most: int) -> Iterator[int]:
        """Yield every mask within the limit that has `least` to `most` features."""
        order = np.argsort(self.costs, kind="stable").tolist()
        costs, weights = self.costs[order].tolist(), [self._weights[bit] for bit in order]
        size_from = np.cumsum(weights[::-1])[::-1].tolist()
        heaviest = max(weights, default=1)
        stack = [(0, 0, 0, self.room)]
        while stack:
            mask, first, size, room = stack.pop()
            if size >= least:
                yield mask
            needed = max(1, math.ceil((least - size) / heaviest))
            for position in range(first, len(order) if size < most else 0):
                if needed * costs[position] > room or size + size_from[position] < least:
                    break
                if size + weights[position] <= most:
                    larger = mask | 1 << order[position]
                    stack.append(
                        (larger, position + 1, size + weights[position], room - costs[position])
                    )

    def count_at_most(self, least: int, most: int) -> float:
        """Return an upper bound on the number of `masks`, by rounding costs down to a grid."""
        steps = int(min(_MOST_STEPS_OF_COST, _MOST_COUNTING_WORK / (len(self.costs) * most + 1)))
        ways = np.zeros((most + 1, steps + 1))
        ways[0, 0] = 1
        with np.errstate(over="ignore"):
            for cost, weight in zip(self.costs, self._weights, strict=True):
                if cost <= self.room and weight <= most:
                    step = int(cost / self.room * steps) if cost else 0
                    ways[weight:, step:] += ways[:-weight, : steps + 1 - step].copy()
            return float(ways[least:].sum())
