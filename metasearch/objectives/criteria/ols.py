"""Information criteria of a linear regression with an intercept."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any, Self

import numpy as np

from metasearch.engine.bits import to_flags, to_indices
from metasearch.engine.objective import Objective
from metasearch.kernels.linalg import ols as ols_kernel
from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.objectives.absorbing import (
    FEW_CATEGORICALS,
    Basis,
    BoundedCache,
    WideCategoricals,
    check_levels,
)
from metasearch.objectives.criteria import penalties
from metasearch.support.arrays import Floats, Ints
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.threads import one_blas_thread

_NAMES = penalties.NAMES | {"adj-r2": "adjusted R²"}
_MOST_RANKED_BY_COST = 2000


class OLS(Objective):
    """BIC, AIC, EBIC or adjusted R² of a least-squares fit, as statsmodels defines them.

    A text or categorical column is one feature. A gap in a numeric column gets its median.
    `sample_weight` is relative, and `freq_weights` say how often each row occurred.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(OLS(X, y, criterion="bic")([True] * 10), 2)
    4838.99
    """

    _cheap = True
    #: The categoricals of many levels, as a subset.
    _wide = 0
    route = "compiled least squares on the Gram matrix"

    def __init__(
        self,
        X: Any,
        y: Any,
        criterion: str = "bic",
        *,
        sample_weight: Any = None,
        freq_weights: Any = None,
    ) -> None:
        # Imported here, so that workers which only unpickle an objective never load pandas.
        from metasearch.data import design_matrix
        from metasearch.data.fingerprint import digest
        from metasearch.data.inputs import as_table, as_vector, as_weights, names_of, take_rows
        from metasearch.objectives.criteria.factorising import factorise

        if criterion not in _NAMES:
            raise unknown("criterion", criterion, _NAMES)
        X = as_table(X)
        y = as_vector(y, X.shape[0], "The target", numeric=True)
        if (counted := freq_weights is not None) and sample_weight is not None:
            raise MetasearchError("Pass sample_weight or freq_weights, not both.")
        weights = as_weights(freq_weights if counted else sample_weight, len(y))
        if weights is not None and not weights.all():
            X, y, weights = (
                take_rows(X, weights > 0),
                y[weights > 0],
                weights[weights > 0],
            )
        if len(y) < 3:
            raise MetasearchError(
                f"A regression needs at least 3 rows; there are {len(y)} samples."
            )
        if y.min() == y.max():
            raise MetasearchError("The target has the same value in every row: nothing to explain.")
        design = design_matrix.encode(X, drop_first=True)
        check_levels(design.starts)

        self.name = _NAMES[criterion]
        self.feature_names = names_of(X)
        self._logarithmic = criterion != "adj-r2"
        self.direction = "minimize" if self._logarithmic else "maximize"
        self._weighs_evidence = self._logarithmic
        self._n_rows: float = float(len(y))
        if counted and weights is not None:
            self._n_rows = penalties.count_rows(weights)
        self._resolution = max(1e-7, 1e-13 * self._n_rows) if self._logarithmic else 1e-11
        n_columns = design.matrix.shape[1]
        self._n_bytes = (self.n_features + 7) // 8
        self._starts, self._widths = design.starts, WideCategoricals(design.starts)
        self._wide = self._widths.features
        self._cheap = self._wide.bit_count() <= FEW_CATEGORICALS
        self._absorbed: BoundedCache[Floats] = BoundedCache(2 * (len(self._widths.narrow) + 2) ** 2)
        self._too_many_for_t_values = min(len(y) / 2, _MOST_RANKED_BY_COST)
        self._size_limits = 0, penalties.size_cap(self._n_rows, n_columns)
        kind = "ols by frequency" if counted else "ols"
        self._digest = digest(
            kind, criterion, self.feature_names, design.starts, design.matrix, y, weights
        )
        width = n_columns + 1
        depth = min(len(y), width)
        self._model = ols_kernel.empty_model(self._n_rows, self._logarithmic, width, depth)
        gram, root, noise, by_rank = self._parts_of_model()
        with one_blas_thread():
            root[:], noise[:], total = factorise(design, y, weights)
            np.matmul(root, root.T, out=gram)
        self._constant = penalties.constant_features(design.starts, gram.diagonal()[:-1] > 0)
        if self._logarithmic:
            by_rank[:] = penalties.size_penalties(criterion, self._n_rows, n_columns)
            by_rank += self._n_rows * (math.log(2 * math.pi * total / self._n_rows) + 1)
            by_rank -= 0 if weights is None or counted else np.log(weights).sum()
        else:
            freedom = self._n_rows - 1.0 - np.arange(n_columns + 1)
            by_rank[:] = (self._n_rows - 1) / np.where(freedom > 0, freedom, np.nan)

    @classmethod
    def _of_gram(
        cls, like: Objective, gram: Floats, starts: Ints, factor: int, by_rank: Floats
    ) -> Self:
        """Scores `factor` times the log of the residual, plus `by_rank`. The target is last."""
        ols = cls.__new__(cls)
        ols.feature_names, ols._resolution = like.feature_names, like._resolution
        ols._logarithmic, ols._n_rows, ols._starts = True, float(factor), starts
        ols._n_bytes = (like.n_features + 7) // 8
        ols._model = ols_kernel.empty_model(factor, True, len(gram), len(gram))
        scaled, root, noise, charges = ols._parts_of_model()
        scaled[:] = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
        root[:], noise[:] = np.linalg.cholesky(scaled), math.sqrt(ols_kernel.EXACT_FIT)
        charges[:] = by_rank + factor * math.log(gram[-1, -1])
        return ols

    def _score(self, subset: int, costs: Floats | None = None) -> float:
        packed = subset.to_bytes(self._n_bytes, "little")
        if wide := subset & self._wide:
            model = self._absorbed.get(wide, lambda: self._absorb(wide))
            return ols_kernel.score(packed, model, self._widths.narrow_starts, costs)
        return ols_kernel.score(packed, self._model, self._starts, costs)

    def _absorb(self, wide: int) -> Floats:
        """The kernel's model of what these categoricals leave of the other columns."""
        gram, root, noise, by_rank = self._parts_of_model()
        columns, others = self._columns(wide)[:-1], np.append(self._widths.narrow, len(gram) - 1)
        basis = Basis.of(gram[np.ix_(columns, columns)])
        levels, left = root[columns[basis.inside]], root[others]
        for _ in range(2):  # The second round takes out the rounding errors of the first.
            left -= basis.solve(levels @ left.T).T @ levels
        factor = np.transpose(np.linalg.qr(left.T, mode="r"))
        model = ols_kernel.empty_model(self._n_rows, self._logarithmic, *factor.shape)
        charges = by_rank[len(levels) :][: len(others)]
        contents = factor @ factor.T, factor, noise[others], charges
        for part, values in zip(ols_kernel.parts_of.py_func(model), contents, strict=True):
            part[:] = values
        return model

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        if 4 * len(subsets) < self.n_features or self._wide:
            return {}
        common = reduce(and_, subsets)
        if (subsets[0] ^ common).bit_count() != 1:
            return {}
        packed = common.to_bytes(self._n_bytes, "little")
        scores = ols_kernel.score_additions(packed, self._model, self._starts)
        known = np.flatnonzero(~np.isnan(scores))
        larger = [common | 1 << position for position in known.tolist()]
        return dict(zip(larger, scores[known].tolist(), strict=True))

    def _warm_up(self) -> None:
        self._fit(0)
        self._score(0)
        self._ranking(0)
        ols_kernel.score_additions(bytes(self._n_bytes), self._model, self._starts)

    def _parts_of_model(self) -> tuple[Floats, Floats, Floats, Floats]:
        return ols_kernel.parts_of.py_func(self._model)

    def _fingerprint(self) -> str:
        return self._digest

    def _columns(self, subset: int) -> np.ndarray:
        """The subset's columns, then the target's."""
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, 1)

    def _residual(self, subset: int) -> float:
        """As a share of the total. Unlike `_fit`, it is quick with categoricals of many levels."""
        if not (wide := subset & self._wide):
            return self._fit(subset)[0]
        model = self._absorbed.get(wide, lambda: self._absorb(wide))
        packed = subset.to_bytes(self._n_bytes, "little")
        columns = chosen_columns(packed, self._widths.narrow_starts, 1)
        return ols_kernel.fit(*ols_kernel.parts_of.py_func(model)[:3], columns, self._n_rows)[0]

    def _fit(self, subset: int) -> tuple[float, int]:
        gram, root, noise, _ = self._parts_of_model()
        return ols_kernel.fit(gram, root, noise, self._columns(subset), self._n_rows)

    def _ranking(self, subset: int) -> tuple[list[float], Floats]:
        if subset.bit_count() < self._too_many_for_t_values:
            costs = np.zeros(len(self.feature_names))
            score = self._score(subset, costs)
            for feature in to_indices(subset & self._wide) if self._wide else ():
                lost = self._residual(subset ^ 1 << feature) - self._residual(subset)
                costs[feature] = lost / (self._starts[feature + 1] - self._starts[feature])
            return [score], costs
        return [self._score(subset)], self._importances(subset)

    def _importances(self, subset: int) -> Floats:
        if subset.bit_count() < self._too_many_for_t_values:
            return self._ranking(subset)[1]
        # Heavily shrunken coefficients serve instead, from the smaller of two equivalent systems.
        columns = self._columns(subset)[:-1]
        gram, root, _, _ = self._parts_of_model()
        if len(columns) <= root.shape[1]:
            weights = _ridge(gram[np.ix_(columns, columns)], gram[-1, columns])
        else:
            vectors = root[columns]
            weights = vectors @ _ridge(vectors.T @ vectors, root[-1])
        owners = np.searchsorted(self._starts, columns, side="right") - 1
        squares = np.bincount(owners, weights**2, self.n_features)
        return squares / np.maximum(np.diff(self._starts), 1)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        if self._logarithmic:
            return penalties.MARGIN
        explained = max(parts[0], 0.0)
        return 2 * (1 - explained) * math.sqrt(explained / self._n_rows), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        rss, rank = self._fit(subset)
        if rss <= ols_kernel.EXACT_FIT:
            for position in to_indices(subset):
                if self._residual(subset ^ 1 << position) <= ols_kernel.EXACT_FIT:
                    subset ^= 1 << position
            names = np.array(self.feature_names)[to_flags(subset, self.n_features)]
            return [
                f"The target is an exact combination of {', '.join(names)}. If they are its own "
                "ingredients, drop them. The score of an exact fit is capped and means little."
            ]
        if rank > self._n_rows / 2 and self._n_rows > 10:
            return [
                f"The model has {rank} coefficients for {self._n_rows:.0f} rows and probably fits "
                "noise. Try the ebic criterion, or a limit on the number of features."
            ]
        return []


def _ridge(products: Floats, side: Floats) -> Floats:
    """Solve with 1 added to the diagonal of `products`, in place: the matrix can be huge."""
    products[np.diag_indices_from(products)] += 1
    return np.asarray(np.linalg.solve(products, side), float)
