"""Features that may never be chosen together."""

from collections.abc import Iterable, Sequence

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

    def count_at_most(self, weights: Sequence[int], least: int, most: int) -> int:
        """Of the masks with so many features. It is exact if the groups do not overlap."""
        ways = np.zeros(most + 1, dtype=object)
        ways[0], left = 1, (1 << len(weights)) - 1
        while left:
            before, candidates = ways.copy(), left
            while candidates:  # Takes bits that all rule each other out.
                bit = candidates.bit_length() - 1
                ways[weights[bit] :] += before[: -weights[bit]]
                left, candidates = left ^ 1 << bit, candidates & self.rivals[bit]
        return int(ways[least:].sum())
