"""One fold's normal equations for subsets that have the same categoricals of many levels.

As in the kernel, the solution is the shortest in the estimator's own units, and there is none if
the estimator's could be another.
"""

import numpy as np
from scipy.linalg.lapack import dtrtri

from metasearch.kernels.linalg.normal_equations import LEAST_EIGENVALUE
from metasearch.objectives.absorbing import Basis
from metasearch.support.arrays import Floats, Ints

#: A combination of unit columns with a smaller square is zero but for rounding.
_EXACT = 2e-13


class WideSystem:
    """`gram` and `lengths` are those of `Systems`. Columns come as the wide, then the narrow."""

    def __init__(
        self, gram: Floats, lengths: Floats, cutoff: float, wide: Ints, narrow: Ints
    ) -> None:
        self._gram, self._lengths, self._cutoff = gram, lengths, cutoff
        self._wide, self._narrow = wide, narrow
        self._sides = sides = np.arange(len(lengths), len(gram))
        own = gram[np.ix_(wide, wide)]
        self._usable = bool(np.isfinite(own.sum()))
        basis = Basis.of(np.nan_to_num(own, copy=False))
        self._rank, inside, outside = len(basis.inside), wide[basis.inside], wide[basis.outside]

        def fitted(columns: Ints) -> Floats:
            """Their coefficients on the wide columns."""
            weights = np.zeros((len(wide), len(columns)))
            weights[basis.inside] = basis.solve(gram[np.ix_(inside, columns)])
            return weights

        null = -fitted(outside)
        null[basis.outside, np.arange(len(outside))] = 1
        self._usable &= self._vanish(null, (null * (own @ null)).sum(axis=0))
        self._null = np.linalg.qr(null / lengths[wide, None])[0]
        self._strays = self._null.T @ (gram[np.ix_(wide, sides)] * lengths[wide, None])
        self._fits, self._wide_solutions = fitted(narrow), fitted(sides)
        across = gram[np.ix_(wide, narrow)].T
        self._left = gram[np.ix_(narrow, narrow)] - across @ self._fits
        self._left_sides = gram[np.ix_(narrow, sides)] - across @ self._wide_solutions
        #: The diagonal of the inverse, whose sum bounds the least eigenvalue.
        self._inflation = np.zeros(len(wide))
        self._inflation[basis.inside] = (_inverse(basis.lower) ** 2).sum(axis=0)

    def solve(self, chosen: Ints) -> tuple[Floats, int] | None:
        """For these places among the narrow columns: a row for each side, and the rank."""
        left, fits = self._left[np.ix_(chosen, chosen)], self._fits[:, chosen]
        if not self._usable or not np.isfinite(left.sum()):
            return None
        basis, columns = Basis.of(left), np.concatenate([self._wide, self._narrow[chosen]])
        units, count = self._lengths[columns, None], len(self._wide)

        def extended(on_basis: Floats, outside: Floats | float = 0.0) -> Floats:
            """From the narrow coefficients to all, the wide ones making up for them."""
            weights = np.zeros((len(chosen), on_basis.shape[1]))
            weights[basis.inside], weights[basis.outside] = on_basis, outside
            return np.vstack([-fits @ weights, weights])

        inflation = (extended(_inverse(basis.lower).T) ** 2).sum(axis=1)
        inflation[:count] += self._inflation
        trace = self._gram.diagonal()[columns] @ units[:, 0] ** 2
        if not inflation @ (LEAST_EIGENVALUE + trace * (2 * self._cutoff / units[:, 0]) ** 2) < 1:
            return None
        solutions = extended(basis.solve(self._left_sides[chosen[basis.inside]]))
        solutions[:count] += self._wide_solutions
        solutions /= units
        solutions[:count] -= self._null @ (self._null.T @ solutions[:count])
        sides, strays = self._gram[np.ix_(columns, self._sides)] * units, self._strays
        if len(basis.outside):
            on_basis = -basis.solve(left[np.ix_(basis.inside, basis.outside)])
            null = extended(on_basis, np.eye(len(basis.outside)))
            if not self._vanish(null, (null[count:] * (left @ null[count:])).sum(axis=0)):
                return None
            null /= units
            null[:count] -= self._null @ (self._null.T @ null[:count])
            null = np.linalg.qr(null)[0]
            solutions -= null @ (null.T @ solutions)
            strays = np.vstack([strays, null.T @ sides])
        if np.abs(strays).max(initial=0) > 1e-9 * np.abs(sides).max():
            return None  # Classes differ along a direction in which no class varies.
        return (solutions * units).T, self._rank + len(basis.inside)

    def _vanish(self, combinations: Floats, squares: Floats) -> bool:
        """Whether each is zero, where the estimator cuts such directions off."""
        exact = (squares <= _EXACT * (combinations**2).sum(axis=0)).all()
        return not len(squares) or bool(exact and self._cutoff > 0)


def _inverse(lower: Floats) -> Floats:
    return dtrtri(lower, lower=True)[0] if len(lower) else lower
