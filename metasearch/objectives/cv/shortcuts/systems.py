"""Each fold's normal equations, in the arrays that the kernel solves for any subset."""

import numpy as np

from metasearch.kernels.compiling import Floats
from metasearch.kernels.systems import is_safe


class Systems:
    """`cutoff` is the share of the largest singular value below which the estimator truncates."""

    def __init__(self, n_folds: int, n_columns: int, n_sides: int, cutoff: float) -> None:
        self._cutoff = float(cutoff)
        #: Correlations, then a column for each right-hand side.
        self._grams = np.zeros((n_folds, n_columns + n_sides, n_columns + n_sides))
        #: The columns in few coordinates. Unlike correlations, they tell zero from nearly zero.
        self._roots = np.zeros((n_folds, n_columns, 0))
        self._lengths = np.ones((n_folds, n_columns))
        self._always_safe = np.zeros(n_folds, bool)

    def set(self, fold: int, X: Floats, sides: Floats, ridge: float = 0.0) -> Floats:
        """Pose `(X'X + ridge) w = sides`. Solutions will be `w` times the lengths returned."""
        count, gram, lengths = X.shape[1], self._grams[fold], self._lengths[fold]
        products = X.T @ X + ridge * np.eye(count)
        np.sqrt(np.diag(products), out=lengths, where=np.diag(products) > 0)
        gram[:count, :count] = products / np.outer(lengths, lengths)
        gram[:count, count:] = sides / lengths[:, None]
        everything = np.arange(count)
        self._always_safe[fold] = is_safe(gram, everything, lengths, self._cutoff, everything)
        if self._cutoff and not self._always_safe[fold]:
            root = np.transpose(np.linalg.qr(np.nan_to_num(X) / lengths, mode="r"))
            if (missing := root.shape[1] - self._roots.shape[2]) > 0:
                self._roots = np.pad(self._roots, ((0, 0), (0, 0), (0, missing)))
            self._roots[fold, :, : root.shape[1]] = root
        return lengths

    def arguments(self) -> tuple:
        """What `solve` takes after the fold and the columns."""
        return self._grams, self._roots, self._lengths, self._always_safe, self._cutoff
