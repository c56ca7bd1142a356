"""The `apart` constraint: features that may never be chosen together."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from metasearch.engine.bits import to_indices


class Conflicts:
    """Groups of a space's bits, of each of which a mask may have at most one."""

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
        """Return the bits that conflict with any bit of the mask."""
        ruled_out, remaining = 0, mask & self._involved
        while remaining:
            bit = remaining.bit_length() - 1
            ruled_out, remaining = ruled_out | self.rivals[bit], remaining ^ 1 << bit
        return ruled_out

    def obeyed(self, mask: int) -> bool:
        return not self.ruled_out_by(mask) & mask

    def _cliques(self, mask: int) -> Iterator[list[int]]:
        """Partition the mask's bits into lists of bits that all rule each other out."""
        while mask:
            clique, candidates = [], mask
            while candidates:
                clique.append(bit := candidates.bit_length() - 1)
                mask, candidates = mask ^ 1 << bit, candidates & self.rivals[bit]
            yield clique

    def size_at_most(self, weights: Sequence[int], mask: int) -> int:
        """Return an upper bound on the features in any conflict-free part of the mask."""
        return sum(max(weights[bit] for bit in clique) for clique in self._cliques(mask))

    def count_at_most(self, weights: Sequence[int], least: int, most: int) -> int:
        """Return an upper bound on the number of conflict-free masks within the sizes.

        It is exact if the groups do not overlap.
        """
        ways = np.zeros(most + 1, dtype=object)
        ways[0] = 1
        for clique in self._cliques((1 << len(weights)) - 1):
            before = ways.copy()
            for bit in clique:
                ways[weights[bit] :] += before[: -weights[bit]]
        return int(ways[least:].sum())
