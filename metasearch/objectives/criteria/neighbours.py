"""What each flip and swap would do to a regression, from updates of one factorisation."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtri

from metasearch.engine.bits import to_flags
from metasearch.objectives.criteria.factored_table import FactoredTable
from metasearch.support.arrays import Floats, Ints

#: A column with less unexplained variance counts as dependent on the others.
_DEPENDENT = 1e-11


class NeighbourEstimates:
    """Estimates the changes of a criterion, in units of the residual, for a space's moves.

    Moves of single, independent columns are ranked exactly. A swap that brings in several columns
    neglects how the dropped ones correlate them.
    """

    def __init__(self, table: FactoredTable, units: Sequence[int], kept: int) -> None:
        """`units` are the features behind each bit of a mask, and `kept` those in every subset."""
        self._table, (self._gram, _, _, self._by_rank) = table, table.parts()
        self._n_units = len(units)
        by_unit = [table.columns(unit)[:-1] for unit in units]
        #: Each column's unit. Kept and dropped columns, and the target, belong to one more.
        self._owners = np.full(len(self._gram), len(units))
        for unit, columns in enumerate(by_unit):
            self._owners[columns] = unit
        self._blocks = {unit: columns for unit, columns in enumerate(by_unit) if len(columns) > 1}
        self._is_plain = np.array_equal(self._owners, np.arange(len(units) + 1))
        self._is_kept = np.zeros(len(self._gram), bool)
        self._is_kept[table.columns(kept)[:-1]] = True

    def __call__(self, mask: int) -> tuple[Floats, Floats]:
        """Return the change by flipping each bit, and by swapping each set bit for any other.

        The second has a row for each set bit, and is infinite where the other is set too.
        """
        is_set = to_flags(mask, self._n_units + 1)
        columns, inverse_root = self._factorise((is_set[self._owners] | self._is_kept).nonzero()[0])
        reduced = inverse_root @ self._gram[columns]
        # What the subset leaves of each column's variance, and of its covariance with the target.
        variances = self._gram.diagonal() - np.einsum("ij,ij->j", reduced, reduced)
        covariances = self._gram[-1] - reduced[:, -1] @ reduced
        charge = variances[-1] * self._share_charged_for_a_column(len(columns))
        inside = is_set.nonzero()[0]
        owned = (self._owners[columns] == inside[:, None]).astype(float)
        directions = self._own_directions(columns, inverse_root)
        # Dropping a unit gives back its own directions: an update of low rank to those two.
        if self._blocks:
            freed = directions @ reduced
            for unit, block in self._blocks.items():
                if not is_set[unit]:
                    self._decorrelate(block, reduced, variances, covariances, freed)
            squares, products = owned @ (freed * freed), owned @ (freed * freed[:, -1:])
        else:
            freed = (owned @ directions) @ reduced
            squares, products = freed * freed, freed * freed[:, -1:]
        drops = squares[:, -1] - charge * owned.sum(axis=1)
        swaps = self._changes_by_adding(squares + variances, products + covariances, charge)
        swaps += drops[:, None]
        swaps[:, inside] = np.inf
        flips = self._changes_by_adding(variances[None], covariances[None], charge)[0]
        flips[inside] = drops
        return flips, swaps

    def _factorise(self, columns: Ints) -> tuple[Ints, Floats]:
        """Return the independent ones of the columns, and the inverse of their Cholesky factor."""
        gram = self._gram.take(columns, 0).take(columns, 1)
        root, order, rank, _ = dpstrf(gram, _DEPENDENT, lower=True)
        if not rank:
            return columns[:0], np.zeros((0, 0))
        return columns[order[:rank] - 1], np.tril(dtrtri(root[:rank, :rank], lower=True)[0])

    def _share_charged_for_a_column(self, rank: int) -> float:
        """Return the share of the residual that one more column must explain to break even."""
        less, more = (
            self._by_rank[max(rank, 1) - 1 :][:2].tolist() if len(self._by_rank) > 1 else (1, 1)
        )
        share = (more - less) / (self._table.n_rows if self._table.logarithmic else more)
        return min(share, 1.0) if share > 0 else 0.0

    def _own_directions(self, columns: Ints, inverse_root: Floats) -> Floats:
        """Return an orthonormal basis of what only each unit adds, with a row for each column."""
        directions = inverse_root / np.sqrt(np.einsum("ij,ij->j", inverse_root, inverse_root))
        if self._blocks:
            owners = self._owners[columns]
            for unit in self._blocks.keys() & owners.tolist():
                own = owners == unit
                directions[:, own] = np.linalg.qr(directions[:, own])[0]
        return directions.T

    def _decorrelate(
        self, block: Ints, reduced: Floats, variances: Floats, covariances: Floats, freed: Floats
    ) -> None:
        """Rotate a unit's columns so that what the subset leaves of them is uncorrelated."""
        own = reduced[:, block]
        variances[block], axes = np.linalg.eigh(self._gram[block[:, None], block] - own.T @ own)
        covariances[block], freed[:, block] = covariances[block] @ axes, freed[:, block] @ axes

    def _changes_by_adding(self, variances: Floats, covariances: Floats, charge: float) -> Floats:
        """Return the change by adding each unit, for each row of these partial moments."""
        changes = charge - covariances * covariances / np.maximum(variances, _DEPENDENT)
        changes *= variances > _DEPENDENT
        if self._is_plain:
            return changes[:, :-1]
        by_unit = np.zeros((self._n_units + 1, len(changes)))
        np.add.at(by_unit, self._owners, changes.T)
        return by_unit[:-1].T
