"""Each fold's normal equations, in the arrays that the kernel solves for any subset."""

from functools import partial

import numpy as np

from metasearch.kernels.linalg.normal_equations import is_safe, solve_folds
from metasearch.objectives.absorbing import Kept, Widths
from metasearch.objectives.cv.shortcuts.wide_systems import WideSystem
from metasearch.support.arrays import Floats, Ints


class Systems:
    """`cutoff` is the share of the largest singular value below which the estimator truncates."""

    def __init__(self, n_folds: int, widths: Widths, n_sides: int, cutoff: float) -> None:
        self._cutoff, self._widths, self._n_sides = float(cutoff), widths, n_sides
        n_columns = len(widths.is_wide)
        #: Correlations, then a column for each right-hand side.
        self.grams = np.zeros((n_folds, n_columns + n_sides, n_columns + n_sides))
        #: The columns in few coordinates. Unlike correlations, they tell zero from nearly zero.
        self._roots = np.zeros((n_folds, n_columns, 0))
        self._lengths = np.ones((n_folds, n_columns))
        self._always_safe = np.zeros(n_folds, bool)
        self._wide: Kept[WideSystem] = Kept(n_columns * (len(widths.narrow) + n_columns // 20))

    def set(self, fold: int, X: Floats, sides: Floats, ridge: float = 0.0) -> Floats:
        """Pose `(X'X + ridge) w = sides`. Solutions will be `w` times the lengths returned."""
        count, gram, lengths = X.shape[1], self.grams[fold], self._lengths[fold]
        products = X.T @ X
        products[np.diag_indices(count)] += ridge
        np.sqrt(np.diag(products), out=lengths, where=np.diag(products) > 0)
        np.divide(products, np.outer(lengths, lengths), out=gram[:count, :count])
        gram[:count, count:] = sides / lengths[:, None]
        narrow = self._widths.narrow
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
        """Each fold's solutions and rank, which is -1 if it has none. The sides end `columns`."""
        widths = self._widths
        if not subset & widths.features:
            arrays = self.grams, self._roots, self._lengths, self._always_safe
            return solve_folds(columns, *arrays, self._cutoff)
        columns = columns[: -self._n_sides]
        is_wide = widths.is_wide[columns]
        chosen = np.searchsorted(widths.narrow, columns[~is_wide])
        places = np.argsort(~is_wide, kind="stable")
        solutions = np.zeros((len(self.grams), self._n_sides, len(columns)))
        ranks = np.full(len(self.grams), -1)
        for fold, (gram, lengths) in enumerate(zip(self.grams, self._lengths, strict=True)):
            make = partial(WideSystem, gram, lengths, self._cutoff, columns[is_wide], widths.narrow)
            if solved := self._wide.get((fold, subset & widths.features), make).solve(chosen):
                solutions[fold][:, places], ranks[fold] = solved
        return solutions, ranks
