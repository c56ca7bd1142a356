"""A node of branch and bound, and what the tree needs of a criterion."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from metasearch.kernels.linalg.ols import project_out
from metasearch.kernels.proofs.units import Units
from metasearch.support.arrays import Floats, Ints

#: With more coefficients, no tree is searched.
MOST_COLUMNS = 250
_WORK_PER_SPLIT = 600_000

#: From a kernel: the subsets found, the nodes still open with their least misfits, nodes and work.
Explored = tuple[Ints, Ints, Floats, int, int]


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
    work: int = _WORK_PER_SPLIT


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
        return np.asarray(np.bincount(owners, by_vector, len(self.widths)), float)

    def gains(self) -> Floats:
        """What each unit alone would explain."""
        return self.by_unit(((self.vectors @ self.targets.T) ** 2).sum(axis=1))

    def most_entangled(self, direction: Floats) -> int:
        """Of the units in a combination of the vectors that is nearly zero, the most useful."""
        parts = self.by_unit(direction**2)
        return int(np.where(parts > 0.01 * parts.max(), self.gains(), -1).argmax())


class Misfit(ABC):
    """The part of a criterion that no further column can raise."""

    #: Row `j` is column `j` of the QR factor, with its rounding noise. Then come the `targets`.
    factor: Floats
    noise: Floats
    targets: Ints
    by_rank: Floats
    n_predictors = 1

    def prepare(self) -> None:  # noqa: B027 (least squares has its factor already)
        """Before the first node is expanded."""

    @abstractmethod
    def columns(self, subset: int) -> Ints: ...

    @abstractmethod
    def least(self, subset: int, wide: bool = False) -> float:
        """No part of the subset has less misfit. If it is `wide`, a fit may cost too much."""

    @abstractmethod
    def loss(self, misfit: float, of_rank: float) -> float: ...

    @abstractmethod
    def matching(self, losses: Floats, by_rank: Floats) -> Floats:
        """The inverse of `loss`."""

    @abstractmethod
    def work(self, n_columns: int) -> int:
        """Of one fit."""

    @abstractmethod
    def explore(
        self, left: Remainder, units: Units, limits: Floats, allowance: Ints, single: bool
    ) -> Explored | int:
        """Run a kernel, or say which unit to split on first. `single`: only the best is wanted."""


def widened(limits: Floats, slack: float) -> Floats:
    return np.where(limits < 0, -1.0, limits + slack)
