"""Information criteria of a linear regression with an intercept."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from metasearch.engine.bits import to_flags, to_indices
from metasearch.engine.errors import MetasearchError, unknown
from metasearch.engine.objective import Objective
from metasearch.engine.threads import one_blas_thread
from metasearch.objectives import criteria, ols_kernel
from metasearch.objectives.cholesky import Floats, chosen_columns

if TYPE_CHECKING:
    from metasearch.tables.encoding import Design

_NAMES = criteria.NAMES | {"adj-r2": "adjusted R²"}
_MOST_RANKED_BY_COST = 2000
_CELLS_PER_BLOCK = 400_000


class OLS(Objective):
    """BIC, AIC, EBIC or adjusted R² of a least-squares fit, as statsmodels defines them.

    A text or categorical column is one feature. A gap in a numeric column gets its median.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(OLS(X, y, criterion="bic")([True] * 10), 2)
    4838.99
    """

    _cheap = True
    _has_importances = _ranks_cheaply = True

    def __init__(self, X: Any, y: Any, criterion: str = "bic", *, sample_weight: Any = None):
        # Imported here, so that workers which only unpickle an objective never load pandas.
        from metasearch.tables import encoding

        if criterion not in _NAMES:
            raise unknown("criterion", criterion, _NAMES)
        X = encoding.as_table(X)
        y = encoding.as_vector(y, X.shape[0], "The target", numeric=True)
        weights = encoding.as_weights(sample_weight, len(y))
        if weights is not None and not weights.all():
            X, y, weights = encoding.take_rows(X, weights > 0), y[weights > 0], weights[weights > 0]
        if len(y) < 3:
            raise MetasearchError(
                f"A regression needs at least 3 rows; there are {len(y)} samples."
            )
        if y.min() == y.max():
            raise MetasearchError("The target has the same value in every row: nothing to explain.")
        design = encoding.encode(X, drop_first=True)

        self.name = _NAMES[criterion]
        self.feature_names = encoding.names_of(X)
        self._logarithmic = criterion != "adj-r2"
        self.direction = "minimize" if self._logarithmic else "maximize"
        self._resolution = max(1e-7, 1e-13 * len(y)) if self._logarithmic else 1e-11
        self._n_rows, n_columns = design.matrix.shape
        self._n_bytes = (self.n_features + 7) // 8
        self._starts = design.starts
        self._size_cap = criteria.size_cap(self._n_rows, n_columns)
        self._digest = encoding.digest(
            "ols", criterion, self.feature_names, design.starts, design.matrix, y, weights
        )
        with one_blas_thread():
            self._root, self._noise, total = _factorise(design, y, weights)
            self._gram = self._root @ self._root.T
        if self._logarithmic:
            self._by_rank = criteria.size_penalties(criterion, self._n_rows, n_columns)
            self._by_rank += self._n_rows * (math.log(2 * math.pi * total / self._n_rows) + 1)
            self._by_rank -= 0 if weights is None else np.log(weights).sum()
        else:
            freedom = self._n_rows - 1.0 - np.arange(n_columns + 1)
            self._by_rank = (self._n_rows - 1) / np.where(freedom > 0, freedom, np.nan)

    def _score(self, subset: int, costs: Floats | None = None) -> float:
        return ols_kernel.score(
            subset.to_bytes(self._n_bytes, "little"),
            self._gram,
            self._root,
            self._noise,
            self._starts,
            self._by_rank,
            self._n_rows,
            self._logarithmic,
            costs,
        )

    def _fingerprint(self) -> str:
        return self._digest

    def _columns(self, subset: int) -> np.ndarray:
        """The subset's columns, then the target's."""
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, 1)

    def _fit(self, subset: int) -> tuple[float, int]:
        columns = self._columns(subset)
        return ols_kernel.fit(self._gram, self._root, self._noise, columns, self._n_rows)

    def _ranking(self, subset: int) -> tuple[list[float], Floats]:
        size = subset.bit_count()
        if 2 * size < self._n_rows and size < _MOST_RANKED_BY_COST:
            costs = np.zeros(len(self.feature_names))
            return [self._score(subset, costs)], costs
        # Too many columns to tell apart by t values: heavily shrunken coefficients serve.
        columns = self._columns(subset)[:-1]
        vectors, target = self._root[columns], self._root[-1]
        dual = np.linalg.solve(vectors.T @ vectors + np.eye(len(target)), target)
        owners = np.searchsorted(self._starts, columns, side="right") - 1
        squares = np.bincount(owners, (vectors @ dual) ** 2, self.n_features)
        return [self._score(subset)], squares / np.maximum(np.diff(self._starts), 1)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        if self._logarithmic:
            return criteria.MARGIN
        explained = max(parts[0], 0.0)
        return 2 * (1 - explained) * math.sqrt(explained / self._n_rows), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        rss, rank = self._fit(subset)
        if rss <= ols_kernel.EXACT_FIT:
            for position in to_indices(subset):
                if self._fit(subset ^ 1 << position)[0] <= ols_kernel.EXACT_FIT:
                    subset ^= 1 << position
            names = np.array(self.feature_names)[to_flags(subset, self.n_features)]
            return [
                f"The target is an exact combination of {', '.join(names)}. If they are its own "
                "ingredients, drop them. The score of an exact fit is capped and means little."
            ]
        if rank > self._n_rows / 2 and self._n_rows > 10:
            return [
                f"The model has {rank} coefficients for {self._n_rows} rows and probably fits "
                "noise. Try the ebic criterion, or a limit on the number of features."
            ]
        return []


def _factorise(design: "Design", y: Floats, weights: Floats | None) -> tuple[Floats, Floats, float]:
    """`root` and `noise` as the kernel takes them, and the target's total sum of squares.

    Works on blocks of rows, so that a tall table is never copied.
    """
    matrix, fill = design.matrix, design.fill_values()
    n_rows, width = len(y), matrix.shape[1] + 1
    step = max(4 * width, _CELLS_PER_BLOCK // width)
    shares = np.ones(n_rows) if weights is None else weights

    def block(start: int, end: int) -> Floats:
        values = np.column_stack([matrix[start:end], y[start:end]])
        np.copyto(values[:, :-1], fill, where=np.isnan(values[:, :-1]))
        return values

    # Measured from the first row, a constant column is exactly zero.
    origin = block(0, 1)[0]
    spans = [(start, start + step) for start in range(0, n_rows, step)]
    mean = sum(shares[a:b] @ (block(a, b) - origin) for a, b in spans) / shares.sum()
    factor: Any = np.empty((0, width))
    for a, b in spans:
        centred = (block(a, b) - origin - mean) * np.sqrt(shares[a:b, None])
        factor = np.linalg.qr(np.vstack([factor, centred]), mode="r")
    lengths = np.hypot.reduce(factor, axis=0)
    # Values far from zero carry rounding errors that are large beside their spread.
    rounding = 4 * np.finfo(float).eps * np.abs(origin + mean) * math.sqrt(shares.sum())
    total = float(lengths[-1]) ** 2
    lengths[:-1][lengths[:-1] <= rounding[:-1]] = np.inf
    noise = np.clip(rounding / lengths, math.sqrt(ols_kernel.EXACT_FIT), 1e-6)
    return np.ascontiguousarray((factor / lengths).T), noise, total
