"""Features that may never be chosen together."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from metasearch.engine.bits import to_indices


class Conflicts:
    """Over the bits of a space. A mask obeys if it has at most one bit of each group."""

    def __init__(self, groups: Iterable[int], n_bits: int) -> None:
        self.groups = sorted({group for group in groups if group.bit_count() > 1})
        #: For each bit, the bits that it rules out.
        self.rivals = [0] * n_bits
        self._involved = 0
        for group in self.groups:
            self._involved |= group
            for bit in to_indices(group):
                self.rivals[bit] |= group ^ 1 << bit

    def ruled_out_by(self, mask: int) -> int:
        ruled_out, left = 0, mask & self._involved
        while left:
            bit = left.bit_length() - 1
            ruled_out, left = ruled_out | self.rivals[bit], left ^ 1 << bit
        return ruled_out

    def obeyed(self, mask: int) -> bool:
        return not self.ruled_out_by(mask) & mask

    def _cliques(self, mask: int) -> Iterator[list[int]]:
        """Its bits, parted into lists of bits that all rule each other out."""
        while mask:
            clique, candidates = [], mask
            while candidates:
                clique.append(bit := candidates.bit_length() - 1)
                mask, candidates = mask ^ 1 << bit, candidates & self.rivals[bit]
            yield clique

    def size_at_most(self, weights: Sequence[int], mask: int) -> int:
        """Of any part of the mask that obeys."""
        return sum(max(weights[bit] for bit in clique) for clique in self._cliques(mask))

    def count_at_most(self, weights: Sequence[int], least: int, most: int) -> int:
        """Of the masks with so many features. It is exact if the groups do not overlap."""
        ways = np.zeros(most + 1, dtype=object)
        ways[0] = 1
        for clique in self._cliques((1 << len(weights)) - 1):
            before = ways.copy()
            for bit in clique:
                ways[weights[bit] :] += before[: -weights[bit]]
        return int(ways[least:].sum())
