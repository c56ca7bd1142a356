"""A node of branch and bound, and its free columns as the kernels need them."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from metasearch.kernels.compiling import Floats, Ints
from metasearch.kernels.ols import project_out

#: Work is counted, not timed, so that a limit gives the same answer on every machine.
WORK_PER_SPLIT = 600_000


class Node(NamedTuple):
    #: No subset with all the bits `taken`, and any that are `free`, has a lower loss.
    bound: float
    taken: int
    free: int


@dataclass
class Outcome:
    candidates: list[int] = field(default_factory=list)
    children: list[Node] = field(default_factory=list)
    nodes: int = 1
    work: int = WORK_PER_SPLIT


@dataclass(frozen=True)
class Remainder:
    """What the taken columns leave of the free ones and of the targets, as rows of a QR factor."""

    #: An orthonormal basis for each free unit, one after another, and how many rows each has.
    vectors: Floats
    widths: Ints
    targets: Floats
    #: The taken columns, and their rank.
    fixed: Ints
    rank: int

    @classmethod
    def of(
        cls, factor: Floats, noise: Floats, fixed: Ints, free: list[Ints], targets: Ints
    ) -> Self:
        columns = np.concatenate([fixed, *free, targets])
        left, rank = project_out(factor, noise, columns, len(fixed))
        tolerances = np.maximum(noise[columns[len(fixed) :]], noise[fixed].max(initial=0))
        lengths, blocks, at = np.linalg.norm(left, axis=1), [], 0
        for own in free:
            if len(own) == 1:
                real = int(lengths[at] > tolerances[at])
                blocks.append(left[at : at + real] / lengths[at : at + real, None])
            else:
                _, singular, basis = np.linalg.svd(left[at : at + len(own)], full_matrices=False)
                blocks.append(basis[singular > tolerances[at : at + len(own)].max(initial=0)])
            at += len(own)
        return cls(np.vstack(blocks), np.array(list(map(len, blocks))), left[at:], fixed, rank)

    def by_unit(self, by_vector: Floats) -> Floats:
        owners = np.repeat(np.arange(len(self.widths)), self.widths)
        return np.bincount(owners, by_vector, len(self.widths))

    def gains(self) -> Floats:
        """What each unit alone would explain."""
        return self.by_unit(((self.vectors @ self.targets.T) ** 2).sum(axis=1))

    def most_entangled(self, direction: Floats) -> int:
        """Of the units in a combination of the vectors that is nearly zero, the most useful."""
        parts = self.by_unit(direction**2)
        return int(np.where(parts > 0.01 * parts.max(), self.gains(), -1).argmax())
