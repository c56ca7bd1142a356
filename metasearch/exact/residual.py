"""The misfit of least squares: the residual sum of squares, as a share of the total."""

import math
from typing import Any

import numpy as np

from metasearch.exact.nodes import KernelResult, Misfit, Remainder, loosen
from metasearch.kernels.linalg.ols import EXACT_FIT
from metasearch.kernels.proofs import bound, branching
from metasearch.kernels.proofs.units import Units
from metasearch.objectives.criteria.factored_table import FactoredTable
from metasearch.support.arrays import Floats, Ints

#: The kernel is used while its rounding errors stay below this share of the least residual.
_KERNEL_ERROR = 1e-4
#: The kernel for single columns cannot be interrupted, and is quick to resume.
_LONGEST_UNWATCHED = 20_000_000


class Residual(Misfit):
    """The misfit of `OLS` and `Projection`."""

    def __init__(self, table: FactoredTable) -> None:
        self._table = table
        _, self.factor, self.noise, self.by_rank = table.parts()
        self.targets = np.array([len(self.factor) - 1])

    def columns(self, subset: int) -> Ints:
        return self._table.columns(subset)[:-1]

    def least(self, subset: int, wide: bool = False) -> float:
        if not wide:
            return self._table.fit(subset)[0]
        # The factor's last entry is what all columns leave, unless the rows are too few for one.
        return self.factor[-1, -1] ** 2 if len(self.factor) == self.factor.shape[1] else 0.0

    def loss(self, misfit: float, of_rank: Any) -> Any:
        table, rss = self._table, max(misfit, EXACT_FIT)
        return table.n_rows * math.log(rss) + of_rank if table.logarithmic else rss * of_rank - 1

    def misfit_at(self, losses: Floats, by_rank: Floats) -> Floats:
        if not self._table.logarithmic:
            return np.minimum((losses + 1) / by_rank, 2.0)
        return np.exp(np.minimum((losses - by_rank) / self._table.n_rows, 1.0))

    def work(self, n_columns: int) -> int:
        return 8000 + n_columns**3 // 20

    def explore(
        self, remainder: Remainder, units: Units, limits: Floats, allowance: Ints, best_only: bool
    ) -> KernelResult | int:
        vectors, [target] = remainder.vectors, remainder.targets
        if len(vectors) >= vectors.shape[1]:
            return int(remainder.gains().argmax())
        directions, singular, basis = np.linalg.svd(vectors, full_matrices=False)
        rss_none = float(target @ target)
        rss_all = float(np.sum((target - (basis @ target) @ basis) ** 2))
        condition = (singular[0] / max(singular[-1], 1e-100)) ** 2
        # A bound on the kernel's rounding errors, by which every limit and bound is loosened.
        slack = 4 * np.finfo(float).eps * condition * rss_none
        if slack >= _KERNEL_ERROR * rss_all or rss_all <= 1e4 * EXACT_FIT:
            if condition * max(rss_all, 1e-16 * rss_none) > rss_none:
                return remainder.most_entangled(directions[:, -1])
            return int(remainder.gains().argmax())
        slack += 1e-12 * rss_none
        scaled = directions / singular
        inverse = np.vstack([scaled @ scaled.T, scaled @ (basis @ target)])
        limits = loosen(limits, slack)
        if _only_plain_columns(units, limits):
            gram = np.vstack([vectors @ vectors.T, vectors @ target])
            by_count = np.full(len(vectors) + 2, -1.0)  # The kernel looks two columns ahead.
            by_count[: limits.shape[1]] = limits.diagonal()
            # Past its slack, the best that it has found is what the kernel must beat.
            tightening = 2 * slack if best_only else np.inf
            work = min(int(allowance[0]), _LONGEST_UNWATCHED)
            found = bound.explore(gram, inverse, rss_none, rss_all, by_count, tightening, work)
        else:
            found = branching.explore(units, limits, rss_all, allowance, inverse, None, 1)
        return found[0], found[1], found[2] - slack, found[3], found[4]


def _only_plain_columns(units: Units, limits: Floats) -> bool:
    """Whether each unit is one column, and only their number is limited. That is quicker."""
    dearest = np.sort(units.costs)[::-1][: limits.shape[1] - 1].sum()
    single = (units.widths == 1).all() and (units.weights == 1).all()
    return bool(single and (units.needs[:, 1] < 0).all() and dearest <= units.room)
