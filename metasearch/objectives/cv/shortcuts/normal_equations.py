"""Each fold's normal equations, in the arrays that the kernel solves for any subset."""

from functools import partial

import numpy as np

from metasearch.kernels.linalg.normal_equations import is_safe, solve_folds
from metasearch.objectives.absorbing import BoundedCache, WideCategoricals
from metasearch.objectives.cv.shortcuts.absorbed_equations import AbsorbedEquations
from metasearch.support.arrays import Floats, Ints


class NormalEquations:
    """The normal equations of every fold over all columns, which can be solved for any subset.

    `cutoff` is the share of the largest singular value below which the estimator truncates. `n_rhs`
    is the number of right-hand sides.
    """

    def __init__(self, n_folds: int, wide: WideCategoricals, n_rhs: int, cutoff: float) -> None:
        self._cutoff, self._wide, self._n_rhs = float(cutoff), wide, n_rhs
        n_columns = len(wide.is_wide)
        #: Correlations, then a column for each right-hand side.
        self.grams = np.zeros((n_folds, n_columns + n_rhs, n_columns + n_rhs))
        #: The columns' QR factor. Unlike correlations, it tells exact dependence from near.
        self._roots = np.zeros((n_folds, n_columns, 0))
        self._lengths = np.ones((n_folds, n_columns))
        self._always_safe = np.zeros(n_folds, bool)
        self._absorbed: BoundedCache[AbsorbedEquations] = BoundedCache(
            n_columns * (len(wide.narrow) + n_columns // 20)
        )

    def set(self, fold: int, X: Floats, rhs: Floats, ridge: float = 0.0) -> Floats:
        """Store a fold's equations `(X'X + ridge) w = rhs`, and return the columns' lengths.

        Columns are scaled to unit length, so solutions will be `w` times those lengths.
        """
        count, gram, lengths = X.shape[1], self.grams[fold], self._lengths[fold]
        products = X.T @ X
        products[np.diag_indices(count)] += ridge
        np.sqrt(np.diag(products), out=lengths, where=np.diag(products) > 0)
        np.divide(products, np.outer(lengths, lengths), out=gram[:count, :count])
        gram[:count, count:] = rhs / lengths[:, None]
        narrow = self._wide.narrow
        self._always_safe[fold] = is_safe(gram, narrow, lengths, self._cutoff, narrow)
        if self._cutoff and len(narrow) and not self._always_safe[fold]:
            columns = np.nan_to_num(X[:, narrow], copy=False)
            columns /= lengths[narrow]
            root = np.transpose(np.linalg.qr(columns, mode="r"))
            if (missing := root.shape[1] - self._roots.shape[2]) > 0:
                self._roots = np.pad(self._roots, ((0, 0), (0, 0), (0, missing)))
            self._roots[fold, narrow, : root.shape[1]] = root
        return lengths

    def solve(self, subset: int, columns: Ints) -> tuple[Floats, Ints]:
        """Return each fold's solutions, and its rank, which is -1 if it has none.

        `columns` are the subset's, followed by those of the right-hand sides.
        """
        wide = self._wide
        if not subset & wide.features:
            arrays = self.grams, self._roots, self._lengths, self._always_safe
            return solve_folds(columns, *arrays, self._cutoff)
        columns = columns[: -self._n_rhs]
        is_wide = wide.is_wide[columns]
        chosen = np.searchsorted(wide.narrow, columns[~is_wide])
        places = np.argsort(~is_wide, kind="stable")
        solutions = np.zeros((len(self.grams), self._n_rhs, len(columns)))
        ranks = np.full(len(self.grams), -1)
        for fold, (gram, lengths) in enumerate(zip(self.grams, self._lengths, strict=True)):
            make = partial(
                AbsorbedEquations, gram, lengths, self._cutoff, columns[is_wide], wide.narrow
            )
            if solved := self._absorbed.get((fold, subset & wide.features), make).solve(chosen):
                solutions[fold][:, places], ranks[fold] = solved
        return solutions, ranks
