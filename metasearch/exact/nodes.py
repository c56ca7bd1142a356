"""A node of branch and bound, and what the tree needs of a criterion."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from metasearch.kernels.linalg.ols import project_out
from metasearch.kernels.proofs.units import Units
from metasearch.support.arrays import Floats, Ints

#: With more coefficients, no tree is searched.
MOST_COLUMNS = 250
_WORK_PER_SPLIT = 600_000

#: The subsets that a kernel found, the nodes that it left open, their least misfits, the number of
#: nodes that it visited, and its work.
KernelResult = tuple[Ints, Ints, Floats, int, int]


class Node(NamedTuple):
    """All subsets that have the bits `taken`, and any of those that are `free`."""

    #: None of them has a lower loss.
    bound: float
    taken: int
    free: int
    #: Nor has any a lower misfit, or a lower rank.
    misfit: float = 0.0
    rank: int = 0


@dataclass
class Expansion:
    """What became of a node: subsets to score, and the nodes that cover all else that may win."""

    candidates: list[int] = field(default_factory=list)
    children: list[Node] = field(default_factory=list)
    nodes: int = 1
    work: int = _WORK_PER_SPLIT


@dataclass(frozen=True)
class Remainder:
    """The free columns and the targets, after the taken columns are projected out of them.

    Each is a row of coordinates in the table's QR factor.
    """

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
        remainder, rank = project_out(factor, noise, columns, len(fixed))
        tolerances = np.maximum(noise[columns[len(fixed) :]], noise[fixed].max(initial=0))
        lengths, blocks, at = np.linalg.norm(remainder, axis=1), [], 0
        are_real = (lengths > tolerances).tolist()
        unit_rows = remainder / np.maximum(lengths, tolerances)[:, None]
        for own in free:
            if len(own) == 1:
                blocks.append(unit_rows[at : at + are_real[at]])
            else:
                _, singular, basis = np.linalg.svd(
                    remainder[at : at + len(own)], full_matrices=False
                )
                blocks.append(basis[singular > tolerances[at : at + len(own)].max(initial=0)])
            at += len(own)
        return cls(np.vstack(blocks), np.array(list(map(len, blocks))), remainder[at:], fixed, rank)

    def by_unit(self, by_vector: Floats) -> Floats:
        """Add up a number for each vector into one for each unit."""
        owners = np.repeat(np.arange(len(self.widths)), self.widths)
        return np.asarray(np.bincount(owners, by_vector, len(self.widths)), float)

    def gains(self) -> Floats:
        """Return how much of the targets each unit alone would explain."""
        return self.by_unit(((self.vectors @ self.targets.T) ** 2).sum(axis=1))

    def most_entangled(self, direction: Floats) -> int:
        """Return the most useful unit in a combination of the vectors that is nearly zero."""
        parts = self.by_unit(direction**2)
        return int(np.where(parts > 0.01 * parts.max(), self.gains(), -1).argmax())


class Misfit(ABC):
    """The part of a criterion that no further column can raise: a residual or a deviance."""

    #: Row `j` is column `j` of the QR factor, with its rounding noise. Then come the `targets`.
    factor: Floats
    noise: Floats
    targets: Ints
    #: The criterion's charge for each rank.
    by_rank: Floats
    n_predictors = 1

    def prepare(self) -> None:  # noqa: B027 (least squares has its factor already)
        """Compute what only branching needs, before the first node is expanded."""

    @abstractmethod
    def columns(self, subset: int) -> Ints: ...

    @abstractmethod
    def least(self, subset: int, wide: bool = False) -> float:
        """Return a lower bound on the misfit of the subset and of every part of it.

        If it is `wide`, a fit may cost too much, and a looser bound will do.
        """

    @abstractmethod
    def loss(self, misfit: float, of_rank: Any) -> Any:
        """Return the criterion as a loss, from a misfit and one or more entries of `by_rank`."""

    @abstractmethod
    def misfit_at(self, losses: Floats, by_rank: Floats) -> Floats:
        """Return the misfits that would give these losses: the inverse of `loss`."""

    @abstractmethod
    def work(self, n_columns: int) -> int:
        """Estimate the work of one fit."""

    @abstractmethod
    def explore(
        self, remainder: Remainder, units: Units, limits: Floats, allowance: Ints, best_only: bool
    ) -> KernelResult | int:
        """Search below a node with a kernel, or return the unit to split it on first.

        A subset wins if its misfit is below `limits`, which has an entry for each further rank and
        size. With `best_only`, the kernel may tighten those as it finds better subsets.
        """


def loosen(limits: Floats, slack: float) -> Floats:
    """Raise the limits by a margin for error. A negative limit rules a subset out, and stays."""
    return np.where(limits < 0, -1.0, limits + slack)
