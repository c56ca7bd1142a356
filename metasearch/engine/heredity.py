"""The `requires` constraint: features that need others, as a product needs its factors."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import comb
from random import Random

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_indices


def closed_upwards(members: int, needs: dict[int, int]) -> int:
    """Add all that the members need. `needs` maps a set of members to what any of them needs."""
    while True:
        more = _union(needed for owners, needed in needs.items() if owners & members)
        if not more & ~members:
            return members
        members |= more


def closed_downwards(members: int, needs: dict[int, int]) -> int:
    """Add all that need the members, directly or not."""
    while True:
        more = _union(owners for owners, needed in needs.items() if needed & members)
        if not more & ~members:
            return members
        members |= more


def _union(sets: Iterator[int]) -> int:
    union = 0
    for members in sets:
        union |= members
    return union


class Heredity:
    """Which bits of a space need which others. A mask obeys if it has all that its bits need.

    `direct` holds, for each bit, the mask of those that it needs directly.
    """

    def __init__(self, direct: Sequence[int]) -> None:
        #: For each bit, itself and all that it needs, directly or not.
        self.needs = [self._closure(bit, direct) for bit in range(len(direct))]
        #: For each bit, itself and all that need it.
        self.followers = [0] * len(direct)
        for bit, needed in enumerate(self.needs):
            for other in to_indices(needed):
                self.followers[other] |= 1 << bit
        #: Each bit that another needs, as a mask, with its followers.
        self._parents = [
            (1 << bit, followers)
            for bit, followers in enumerate(self.followers)
            if followers != 1 << bit
        ]

    @staticmethod
    def _closure(bit: int, direct: Sequence[int]) -> int:
        closure, new = 0, 1 << bit
        while new:
            closure |= new
            new = _union(direct[other] for other in to_indices(new)) & ~closure
        return closure

    def obeyed(self, mask: int) -> bool:
        return all(mask & parent or not mask & followers for parent, followers in self._parents)

    def completed(self, mask: int) -> int:
        """Return the mask with all that its bits need."""
        return mask | _union(parent for parent, followers in self._parents if mask & followers)

    def pruned(self, mask: int) -> int:
        """Return the mask without the bits that lack something they need."""
        return mask & ~_union(followers for parent, followers in self._parents if not mask & parent)

    def mended(self, mask: int, rng: Random) -> int:
        """Complete or prune the mask, by chance: the flip that broke it may have been on or off."""
        if self.obeyed(mask):
            return mask
        return self.completed(mask) if rng.random() < 0.5 else self.pruned(mask)

    def raise_parents(self, importances: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rank each bit above all that need it, so that eliminating by importance obeys."""
        raised = importances.copy()
        for parent, followers in sorted(self._parents, key=lambda pair: pair[1].bit_count()):
            bit = parent.bit_length() - 1
            highest = raised[to_indices(followers ^ parent)].max()
            raised[bit] = np.nextafter(highest + max(importances[bit], 0), np.inf)
        return raised

    def masks(
        self,
        fits: Callable[[int], bool],
        count: Callable[[int], int],
        reach: Callable[[int, int], int],
        least: int,
        most: int,
    ) -> Iterator[int]:
        """Yield each mask once that obeys and `fits`, and whose `count` of features is in range.

        `reach` bounds the count that a mask can grow to by some free bits.
        """
        stack = [(0, (1 << len(self.needs)) - 1)]
        while stack:
            mask, free = stack.pop()
            if (size := count(mask)) >= least:
                yield mask
            while free and size < most and (size >= least or reach(mask, free) >= least):
                bit = (free & -free).bit_length() - 1
                if fits(larger := mask | self.needs[bit]):
                    stack.append((larger, free & ~larger))
                free &= ~self.followers[bit]

    def count_at_most(self, least: int, most: int) -> int:
        """Return an upper bound on the number of obeying masks with `least` to `most` bits.

        It is exact for all pairwise products.
        """
        roots = sum(1 << bit for bit, needed in enumerate(self.needs) if needed == 1 << bit)
        alike = Counter(needed & roots for needed in self.needs if needed.bit_count() > 1)
        total, commonest = Counter[int](), Counter[int]()
        for needed, count in alike.items():
            total[needed.bit_count()] += count
            commonest[needed.bit_count()] = max(commonest[needed.bit_count()], count)
        n_masks = 0
        for taken in range(min(roots.bit_count(), most) + 1):
            allowed = sum(min(total[n], commonest[n] * comb(taken, n)) for n in total)
            ways = 2**allowed if allowed <= most - taken else _ways_up_to(allowed, most - taken)
            too_small = _ways_up_to(allowed, least - taken - 1)
            n_masks += comb(roots.bit_count(), taken) * (ways - too_small)
        return n_masks


def _ways_up_to(count: int, most: int) -> int:
    """Count the ways to choose no more than `most` of `count`."""
    total, ways = 0, 1
    for chosen in range(min(most, count) + 1):
        total, ways = total + ways, ways * (count - chosen) // (chosen + 1)
    return total
