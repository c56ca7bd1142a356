"""A table and its target as the least-squares kernel takes them."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from metasearch.kernels.linalg import ols as ols_kernel
from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.support.arrays import Floats, Ints


class Parts(NamedTuple):
    """Views into the kernel's array. The columns have unit length, and the target is the last."""

    gram: Floats
    #: Row `j` is column `j` of the QR factor.
    root: Floats
    #: Each column's rounding error.
    noise: Floats
    #: What the criterion adds (or, for adjusted R², multiplies by) at each rank.
    by_rank: Floats


@dataclass(frozen=True)
class FactoredTable:
    """A QR factor and a Gram matrix, from which any subset is fitted without the rows."""

    #: All `parts` in one array, which makes a call of the kernel quicker.
    packed: Floats
    #: Feature `i` owns the columns `starts[i]:starts[i + 1]`.
    starts: Ints
    n_rows: float
    #: The score is `n_rows` times the log of the residual, plus `by_rank`; otherwise adjusted R².
    logarithmic: bool

    @classmethod
    def empty(cls, starts: Ints, n_rows: float, logarithmic: bool, depth: int) -> Self:
        """Make room for a factor of `depth` rows. The caller fills in the `parts`."""
        packed = ols_kernel.empty_model(n_rows, logarithmic, int(starts[-1]) + 1, depth)
        return cls(packed, starts, float(n_rows), logarithmic)

    @classmethod
    def from_gram(cls, gram: Floats, starts: Ints, n_rows: int, by_rank: Floats) -> Self:
        """Factorise a positive definite Gram matrix, whose last column is the target."""
        table = cls.empty(starts, n_rows, True, len(gram))
        parts = table.parts()
        parts.gram[:] = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
        parts.root[:] = np.linalg.cholesky(parts.gram)
        parts.noise[:] = math.sqrt(ols_kernel.EXACT_FIT)
        parts.by_rank[:] = by_rank + n_rows * math.log(gram[-1, -1])
        return table

    def parts(self) -> Parts:
        return Parts(*ols_kernel.parts_of.interpreted(self.packed))

    def columns(self, subset: int) -> Ints:
        """Return the subset's columns, followed by the target's."""
        n_bytes = (len(self.starts) + 6) // 8
        return chosen_columns(subset.to_bytes(n_bytes, "little"), self.starts, 1)

    def fit(self, subset: int) -> tuple[float, int]:
        """Return the residual sum of squares, as a share of the total, and the rank."""
        gram, root, noise, _ = self.parts()
        return ols_kernel.fit(gram, root, noise, self.columns(subset), self.n_rows)
