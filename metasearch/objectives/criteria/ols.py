"""Information criteria of a linear regression with an intercept."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

import numpy as np

from metasearch.engine.bits import to_flags, to_indices
from metasearch.engine.objective import Objective
from metasearch.kernels.linalg import ols as ols_kernel
from metasearch.objectives.absorbing import (
    FEW_CATEGORICALS,
    Basis,
    BoundedCache,
    WideCategoricals,
    check_levels,
)
from metasearch.objectives.criteria import penalties
from metasearch.objectives.criteria.factored_table import FactoredTable
from metasearch.objectives.criteria.neighbours import NeighbourEstimates
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError, unknown
from metasearch.support.threads import one_blas_thread

if TYPE_CHECKING:
    from metasearch.data.design_matrix import Design

_NAMES = penalties.NAMES | {"adj-r2": "adjusted R²"}
#: Of larger subsets, the features are ranked by ridge coefficients instead of t-values.
_MOST_RANKED_BY_T_VALUES = 2000


class OLS(Objective):
    """An information criterion of a linear regression, as an objective.

    The regression has an intercept, and BIC, AIC, AICc and adjusted R² are those of statsmodels.
    They count the rank, so a constant or duplicated column costs nothing and adds nothing.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. A text or categorical column is one feature, which costs its levels less one.
        A gap in a numeric column gets the column's weighted median.
    y : array of shape (n_rows,)
        The target: numbers, with none missing.
    criterion : {"bic", "aic", "aicc", "ebic", "adj-r2"}, default="bic"
        Lower is better, except for "adj-r2". Use "ebic" when there are about as many columns as
        rows, or more. "aicc" is AIC with a correction for few rows.
    sample_weight : array of shape (n_rows,), optional
        Relative weights: scaling them all changes nothing. A weight of 0 leaves the row out.
    freq_weights : array of shape (n_rows,), optional
        How often each row occurred: a weight of 3 is three rows. Not with `sample_weight`.

    Attributes
    ----------
    name : str
        The criterion, as in "BIC".
    feature_names : tuple of str
        A DataFrame's column names, or else "x0", "x1" and so on.
    n_features : int
        The length of a mask.
    direction : {"minimize", "maximize"}
        Whether lower or higher scores are better.
    route : str
        How the scores are computed.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(ms.OLS(X, y, criterion="bic")([True] * 10), 2)
    4838.99
    """

    route = "compiled least squares on the Gram matrix"
    _can_bound = True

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
        from metasearch.data.design_matrix import encode
        from metasearch.data.fingerprint import digest
        from metasearch.data.inputs import names_of

        if criterion not in _NAMES:
            raise unknown("criterion", criterion, _NAMES)
        X, y, weights = _rows_with_weight(X, y, sample_weight, freq_weights)
        design, frequencies = encode(X, drop_first=True), freq_weights is not None
        check_levels(design.starts)
        self._table = table = _factored(design, y, weights, frequencies, criterion)

        self.name = _NAMES[criterion]
        self.feature_names = names_of(X)
        self.direction = "minimize" if table.logarithmic else "maximize"
        self._weighs_evidence = table.logarithmic
        self._resolution = max(1e-7, 1e-13 * table.n_rows) if table.logarithmic else 1e-11
        self._size_limits = 0, penalties.size_cap(table.n_rows, design.matrix.shape[1])
        varies = table.parts().gram.diagonal()[:-1] > 0
        self._constant = penalties.constant_features(design.starts, varies)
        kind = "ols by frequency" if frequencies else "ols"
        columns = self.feature_names, design.starts, design.matrix
        self._digest = digest(
            kind, criterion, *columns, y, weights, *design.weighted_fills(weights)
        )

        self._n_bytes = (self.n_features + 7) // 8
        self._too_many_for_t_values = min(len(y) / 2, _MOST_RANKED_BY_T_VALUES)
        self._widths = WideCategoricals(design.starts)
        #: The categoricals of many levels, as a subset.
        self._wide = self._widths.features
        self._cheap = self._wide.bit_count() <= FEW_CATEGORICALS
        self._absorbed: BoundedCache[FactoredTable] = BoundedCache(
            2 * (len(self._widths.narrow) + 2) ** 2
        )

    def _score(self, subset: int, importances: Floats | None = None) -> float:
        table = self._table_for(subset) if self._wide else self._table
        packed = subset.to_bytes(self._n_bytes, "little")
        return ols_kernel.score(packed, table.packed, table.starts, importances)

    def _table_for(self, subset: int) -> FactoredTable:
        """Return the table from which the subset's categoricals of many levels are absorbed."""
        if wide := subset & self._wide:
            return self._absorbed.get(wide, lambda: self._absorb(wide))
        return self._table

    def _absorb(self, wide: int) -> FactoredTable:
        """Factorise what these categoricals leave unexplained of the other columns."""
        whole, (gram, root, noise, by_rank) = self._table, self._table.parts()
        columns, others = whole.columns(wide)[:-1], np.append(self._widths.narrow, len(gram) - 1)
        basis = Basis.of(gram[np.ix_(columns, columns)])
        levels, left = root[columns[basis.inside]], root[others]
        for _ in range(2):  # The second round takes out the rounding errors of the first.
            left -= basis.solve(levels @ left.T).T @ levels
        factor = np.transpose(np.linalg.qr(left.T, mode="r"))
        starts = self._widths.narrow_starts
        table = FactoredTable.empty(starts, whole.n_rows, whole.logarithmic, factor.shape[1])
        contents = factor @ factor.T, factor, noise[others], by_rank[len(levels) :][: len(others)]
        for part, values in zip(table.parts(), contents, strict=True):
            part[:] = values
        return table

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Score every addition of one column to a subset, from one factorisation."""
        if 4 * len(subsets) < self.n_features or self._wide:
            return {}
        common = reduce(and_, subsets)
        if (subsets[0] ^ common).bit_count() != 1:
            return {}
        packed = common.to_bytes(self._n_bytes, "little")
        scores = ols_kernel.score_additions(packed, self._table.packed, self._table.starts)
        known = np.flatnonzero(~np.isnan(scores))
        larger = [common | 1 << position for position in known.tolist()]
        return dict(zip(larger, scores[known].tolist(), strict=True))

    def _neighbour_estimates(self, units: Sequence[int], kept: int) -> NeighbourEstimates | None:
        return None if self._wide else NeighbourEstimates(self._table, units, kept)

    def _warm_up(self) -> None:
        self._table.fit(0)
        self._score(0)
        self._ranking(0)
        ols_kernel.score_additions(bytes(self._n_bytes), self._table.packed, self._table.starts)

    def _fingerprint(self) -> str:
        return self._digest

    def _regression(self) -> FactoredTable:
        return self._table

    def _residual(self, subset: int) -> float:
        """Return the residual sum of squares, as a share of the total."""
        return self._table_for(subset).fit(subset)[0]

    def _ranking(self, subset: int) -> tuple[list[float], Floats]:
        """Return the score, and what dropping each feature would lose for each of its columns."""
        if subset.bit_count() >= self._too_many_for_t_values:
            return [self._score(subset)], self._ridge_importances(subset)
        importances, starts = np.zeros(self.n_features), self._table.starts
        score = self._score(subset, importances)
        if self._wide:
            for feature in to_indices(subset & self._wide):
                lost = self._residual(subset ^ 1 << feature) - self._residual(subset)
                importances[feature] = lost / (starts[feature + 1] - starts[feature])
        return [score], importances

    def _importances(self, subset: int) -> Floats:
        if subset.bit_count() >= self._too_many_for_t_values:
            return self._ridge_importances(subset)
        return self._ranking(subset)[1]

    def _ridge_importances(self, subset: int) -> Floats:
        """Return squared ridge coefficients, from the smaller of two equivalent systems."""
        columns, starts = self._table.columns(subset)[:-1], self._table.starts
        gram, root, _, _ = self._table.parts()
        if len(columns) <= root.shape[1]:
            coef = _solve_with_ridge(gram[np.ix_(columns, columns)], gram[-1, columns])
        else:
            vectors = root[columns]
            coef = vectors @ _solve_with_ridge(vectors.T @ vectors, root[-1])
        owners = np.searchsorted(starts, columns, side="right") - 1
        return np.bincount(owners, coef**2, self.n_features) / np.maximum(np.diff(starts), 1)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        if self._table.logarithmic:
            return penalties.MARGIN
        explained = max(parts[0], 0.0)
        return 2 * (1 - explained) * math.sqrt(explained / self._table.n_rows), "one standard error"

    def _cautions(self, subset: int) -> list[str]:
        (rss, rank), n_rows = self._table.fit(subset), self._table.n_rows
        if rss <= ols_kernel.EXACT_FIT:
            for position in to_indices(subset):
                if self._residual(subset ^ 1 << position) <= ols_kernel.EXACT_FIT:
                    subset ^= 1 << position
            names = np.array(self.feature_names)[to_flags(subset, self.n_features)]
            return [
                f"The target is an exact combination of {', '.join(names)}. If they are its own "
                "ingredients, drop them. The score of an exact fit is capped and means little."
            ]
        if rank > n_rows / 2 and n_rows > 10:
            return [
                f"The model has {rank} coefficients for {n_rows:.0f} rows and probably fits "
                "noise. Try the ebic criterion, or a limit on the number of features."
            ]
        return []


def _rows_with_weight(
    X: Any, y: Any, sample_weight: Any, freq_weights: Any
) -> tuple[Any, Floats, Floats | None]:
    """Check the input, and return the table, target and weights without the rows of weight 0."""
    from metasearch.data.inputs import as_table, as_vector, as_weights, take_rows

    X = as_table(X)
    y = as_vector(y, X.shape[0], "The target", numeric=True)
    if freq_weights is not None and sample_weight is not None:
        raise MetasearchError("Pass sample_weight or freq_weights, not both.")
    weights = as_weights(sample_weight if freq_weights is None else freq_weights, len(y))
    if weights is not None and not weights.all():
        X, y, weights = take_rows(X, weights > 0), y[weights > 0], weights[weights > 0]
    if len(y) < 3:
        raise MetasearchError(f"A regression needs at least 3 rows; there are {len(y)} samples.")
    if y.min() == y.max():
        raise MetasearchError("The target has the same value in every row: nothing to explain.")
    return X, y, weights


def _factored(
    design: "Design", y: Floats, weights: Floats | None, frequencies: bool, criterion: str
) -> FactoredTable:
    """Factorise the table once, and work out what the criterion charges for each rank."""
    from metasearch.objectives.criteria.factorising import factorise

    n_columns = design.matrix.shape[1]
    n_rows = penalties.count_rows(weights) if frequencies and weights is not None else float(len(y))
    depth = min(len(y), n_columns + 1)
    table = FactoredTable.empty(design.starts, n_rows, criterion != "adj-r2", depth)
    gram, root, noise, by_rank = table.parts()
    with one_blas_thread():
        root[:], noise[:], total = factorise(design, y, weights)
        np.matmul(root, root.T, out=gram)
    if table.logarithmic:
        by_rank[:] = penalties.size_penalties(criterion, n_rows, n_columns)
        by_rank += n_rows * (math.log(2 * math.pi * total / n_rows) + 1)
        if weights is not None and not frequencies:
            by_rank -= np.log(weights).sum()
    else:
        freedom = n_rows - 1.0 - np.arange(n_columns + 1)
        by_rank[:] = (n_rows - 1) / np.where(freedom > 0, freedom, np.nan)
    return table


def _solve_with_ridge(gram: Floats, side: Floats) -> Floats:
    """Solve with 1 added to the diagonal of `gram`, in place: the matrix can be huge."""
    gram[np.diag_indices_from(gram)] += 1
    return np.asarray(np.linalg.solve(gram, side), float)
