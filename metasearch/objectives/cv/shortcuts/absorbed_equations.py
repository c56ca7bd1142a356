"""One fold's normal equations, with some categoricals of many levels absorbed.

As in the kernel, the solution has the least norm in the estimator's own units, and there is none if
the estimator's could be another.
"""

import numpy as np
from scipy.linalg.lapack import dtrtri

from metasearch.kernels.linalg.normal_equations import LEAST_EIGENVALUE
from metasearch.objectives.absorbing import Basis
from metasearch.support.arrays import Floats, Ints

#: A combination of unit columns with a smaller square is zero but for rounding.
_EXACT = 2e-13


class AbsorbedEquations:
    """The equations of all subsets that have the same wide categoricals, by block elimination.

    The wide columns are eliminated once. A subset then solves only the Schur complement of its
    narrow columns. `gram` and `lengths` are one fold's of `NormalEquations`.
    """

    def __init__(
        self, gram: Floats, lengths: Floats, cutoff: float, wide: Ints, narrow: Ints
    ) -> None:
        self._gram, self._lengths, self._cutoff = gram, lengths, cutoff
        self._wide, self._narrow = wide, narrow
        self._rhs = rhs = np.arange(len(lengths), len(gram))
        wide_gram = gram[np.ix_(wide, wide)]
        self._usable = bool(np.isfinite(wide_gram.sum()))
        basis = Basis.of(np.nan_to_num(wide_gram, copy=False))
        self._rank, inside, outside = len(basis.inside), wide[basis.inside], wide[basis.outside]

        def fitted(columns: Ints) -> Floats:
            """Regress these columns on the wide ones, and return the coefficients."""
            weights = np.zeros((len(wide), len(columns)))
            weights[basis.inside] = basis.solve(gram[np.ix_(inside, columns)])
            return weights

        null = -fitted(outside)
        null[basis.outside, np.arange(len(outside))] = 1
        self._usable &= self._are_truncated(null, (null * (wide_gram @ null)).sum(axis=0))
        self._null = np.linalg.qr(null / lengths[wide, None])[0]
        self._null_components = self._null.T @ (gram[np.ix_(wide, rhs)] * lengths[wide, None])
        self._fits, self._wide_solutions = fitted(narrow), fitted(rhs)
        across = gram[np.ix_(wide, narrow)].T
        self._schur = gram[np.ix_(narrow, narrow)] - across @ self._fits
        self._schur_rhs = gram[np.ix_(narrow, rhs)] - across @ self._wide_solutions
        #: The variance inflation factors, whose sum bounds the least eigenvalue.
        self._inflation = np.zeros(len(wide))
        self._inflation[basis.inside] = (_invert_triangle(basis.lower) ** 2).sum(axis=0)

    def solve(self, chosen: Ints) -> tuple[Floats, int] | None:
        """Solve for the wide columns and these positions among the narrow ones, in that order.

        Returns a row for each right-hand side, and the rank; or None if the estimator has to be
        fitted.
        """
        schur, fits = self._schur[np.ix_(chosen, chosen)], self._fits[:, chosen]
        if not self._usable or not np.isfinite(schur.sum()):
            return None
        basis, columns = Basis.of(schur), np.concatenate([self._wide, self._narrow[chosen]])
        units, count = self._lengths[columns, None], len(self._wide)

        def extended(on_basis: Floats, outside: Floats | float = 0.0) -> Floats:
            """Extend narrow coefficients with the wide ones that offset them."""
            weights = np.zeros((len(chosen), on_basis.shape[1]))
            weights[basis.inside], weights[basis.outside] = on_basis, outside
            return np.vstack([-fits @ weights, weights])

        inflation = (extended(_invert_triangle(basis.lower).T) ** 2).sum(axis=1)
        inflation[:count] += self._inflation
        trace = self._gram.diagonal()[columns] @ units[:, 0] ** 2
        if not inflation @ (LEAST_EIGENVALUE + trace * (2 * self._cutoff / units[:, 0]) ** 2) < 1:
            return None
        solutions = extended(basis.solve(self._schur_rhs[chosen[basis.inside]]))
        solutions[:count] += self._wide_solutions
        solutions /= units
        solutions[:count] -= self._null @ (self._null.T @ solutions[:count])
        rhs, null_components = self._gram[np.ix_(columns, self._rhs)] * units, self._null_components
        if len(basis.outside):
            on_basis = -basis.solve(schur[np.ix_(basis.inside, basis.outside)])
            null = extended(on_basis, np.eye(len(basis.outside)))
            if not self._are_truncated(null, (null[count:] * (schur @ null[count:])).sum(axis=0)):
                return None
            null /= units
            null[:count] -= self._null @ (self._null.T @ null[:count])
            null = np.linalg.qr(null)[0]
            solutions -= null @ (null.T @ solutions)
            null_components = np.vstack([null_components, null.T @ rhs])
        if np.abs(null_components).max(initial=0) > 1e-9 * np.abs(rhs).max():
            return None  # Classes differ along a direction in which no class varies.
        return (solutions * units).T, self._rank + len(basis.inside)

    def _are_truncated(self, combinations: Floats, squares: Floats) -> bool:
        """Tell whether these combinations of columns are zero, and the estimator truncates them."""
        exact = (squares <= _EXACT * (combinations**2).sum(axis=0)).all()
        return not len(squares) or bool(exact and self._cutoff > 0)


def _invert_triangle(lower: Floats) -> Floats:
    return dtrtri(lower, lower=True)[0] if len(lower) else lower
