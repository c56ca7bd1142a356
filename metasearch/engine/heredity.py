"""Features that may only be chosen together with others, such as a product and its factors."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import comb
from random import Random

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.bits import to_indices


def closed_upwards(members: int, needs: dict[int, int]) -> int:
    """With all that they need. `needs` maps a set of members to what any of them needs."""
    while (more := _union(needed for own, needed in needs.items() if own & members)) & ~members:
        members |= more
    return members


def closed_downwards(members: int, needs: dict[int, int]) -> int:
    """With all that need them."""
    while (more := _union(own for own, needed in needs.items() if needed & members)) & ~members:
        members |= more
    return members


def _union(sets: Iterator[int]) -> int:
    union = 0
    for members in sets:
        union |= members
    return union


class Heredity:
    """Over the bits of a space. A mask obeys if it has all that its bits need."""

    def __init__(self, direct: Sequence[int]) -> None:
        #: For each bit, itself and all that it needs, directly or not; and all that need it.
        self.needs = [self._closure(bit, direct) for bit in range(len(direct))]
        self.followers = [0] * len(direct)
        for bit, needed in enumerate(self.needs):
            for other in to_indices(needed):
                self.followers[other] |= 1 << bit
        self._parents = [
            (1 << bit, own) for bit, own in enumerate(self.followers) if own != 1 << bit
        ]

    @staticmethod
    def _closure(bit: int, direct: Sequence[int]) -> int:
        found, new = 0, 1 << bit
        while new:
            found |= new
            new = _union(direct[other] for other in to_indices(new)) & ~found
        return found

    def obeyed(self, mask: int) -> bool:
        return all(mask & parent or not mask & own for parent, own in self._parents)

    def completed(self, mask: int) -> int:
        return mask | _union(parent for parent, own in self._parents if mask & own)

    def pruned(self, mask: int) -> int:
        return mask & ~_union(own for parent, own in self._parents if not mask & parent)

    def mended(self, mask: int, rng: Random) -> int:
        """Either way, by chance: the flip that broke the rule may have been on or off."""
        if self.obeyed(mask):
            return mask
        return self.completed(mask) if rng.random() < 0.5 else self.pruned(mask)

    def inherited(self, importances: NDArray[np.float64]) -> NDArray[np.float64]:
        """A bit counts for more than any that needs it, so that eliminating by rank obeys."""
        raised = importances.copy()
        for parent, own in sorted(self._parents, key=lambda pair: pair[1].bit_count()):
            bit = parent.bit_length() - 1
            highest = raised[to_indices(own ^ parent)].max()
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
        """Each that obeys and `fits`, once, if its `count` of features is within the limits.

        `reach` bounds the count that a mask can grow to by some free bits.
        """
        waiting = [(0, (1 << len(self.needs)) - 1)]
        while waiting:
            mask, free = waiting.pop()
            if (size := count(mask)) >= least:
                yield mask
            while free and size < most and (size >= least or reach(mask, free) >= least):
                bit = (free & -free).bit_length() - 1
                if fits(larger := mask | self.needs[bit]):
                    waiting.append((larger, free & ~larger))
                free &= ~self.followers[bit]

    def count_at_most(self, least: int, most: int) -> int:
        """Of the masks with so many bits. It is exact for all pairwise products."""
        roots = sum(1 << bit for bit, needed in enumerate(self.needs) if needed == 1 << bit)
        alike = Counter(needed & roots for needed in self.needs if needed.bit_count() > 1)
        total, commonest = Counter[int](), Counter[int]()
        for needed, count in alike.items():
            total[needed.bit_count()] += count
            commonest[needed.bit_count()] = max(commonest[needed.bit_count()], count)
        found = 0
        for taken in range(min(roots.bit_count(), most) + 1):
            allowed = sum(min(total[n], commonest[n] * comb(taken, n)) for n in total)
            ways = 2**allowed if allowed <= most - taken else _up_to(allowed, most - taken)
            found += comb(roots.bit_count(), taken) * (ways - _up_to(allowed, least - taken - 1))
        return found


def _up_to(count: int, most: int) -> int:
    """The ways to choose no more than `most` of `count`."""
    total, ways = 0, 1
    for chosen in range(min(most, count) + 1):
        total, ways = total + ways, ways * (count - chosen) // (chosen + 1)
    return total
