"""An objective for how closely a subset can follow the reference model of all features."""

import math
from collections.abc import Sequence
from functools import reduce
from numbers import Integral
from operator import and_
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from metasearch.engine.objective import Objective
from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.kernels.linalg.projection import unexplained
from metasearch.objectives.criteria.factored_table import FactoredTable
from metasearch.support.arrays import Flags, Floats, Ints, Split
from metasearch.support.errors import MetasearchError
from metasearch.support.threads import one_blas_thread

if TYPE_CHECKING:
    from metasearch.models.folds import EncodedTable
    from metasearch.models.reference import ReferenceModel

_NAME = "projection"
_PERCENT = 100
#: The share of the loss that is worth giving up to shed as many columns as the lasso uses.
WORTH_OF_SPARSITY = 0.025
#: The inner products of more columns would take over half a gigabyte.
_MOST_COLUMNS = 8000
#: For branch and bound, which takes a copy of each column for each linear predictor.
_MOST_BOUNDED_COLUMNS = 3000
#: The ridge penalty, as a share of what the reference model leaves unexplained.
_SHRINKAGE = 0.03


class ReferenceProjection(Objective):
    """`Projection` for a reference model that is fitted already.

    A likelihood is taken to second order about the reference, which makes it least squares.
    """

    name = _NAME
    direction = "minimize"
    route = "compiled least squares on the Gram matrix"
    _cheap = True
    _resolution = 1e-6

    def __init__(
        self,
        reference: "ReferenceModel",
        names: Sequence[str],
        fingerprint: str = "",
        offered: Flags | None = None,
        share_of_charge: float = 1.0,
    ) -> None:
        """`names` are those of all the reference's features, of which some may be `offered`."""
        regression, design = reference.fold.regression, reference.fold.table.design
        flags = np.ones(len(names), bool) if offered is None else offered
        self.feature_names = tuple(name for name, flag in zip(names, flags, strict=True) if flag)
        self._digest = fingerprint
        self._n_bytes = (self.n_features + 7) // 8
        self._starts = np.cumsum([0, *np.diff(design.starts)[flags]])
        self._has_one_column = (np.diff(self._starts) == 1).tolist()
        usual_charge = _PERCENT * WORTH_OF_SPARSITY / max(int(reference.in_lasso.sum()), 1)
        self._charge = usual_charge * share_of_charge

        with one_blas_thread():
            targets = reference.linear_predictors()
            weights = regression.projection_weights(targets)
            if targets.shape[1] > 1:  # Only the differences between the classes' predictors matter.
                targets = targets - targets.mean(axis=1, keepdims=True)
            block = np.column_stack([regression.X[:, design.columns(flags)], targets])
            block -= weights @ block / weights.sum()
            block *= np.sqrt(weights / reference.noise())[:, None]
            self._gram = block.T @ block
        columns = np.arange(self._starts[-1])
        self._gram[columns, columns] += _SHRINKAGE * weights.sum()
        self._can_bound = len(columns) * targets.shape[1] <= _MOST_BOUNDED_COLUMNS

    def _score(self, subset: int) -> float:
        packed = subset.to_bytes(self._n_bytes, "little")
        left, count = unexplained(packed, self._gram, self._starts)
        return _PERCENT * math.log1p(left) + self._charge * count

    def _columns(self, subset: int) -> Ints:
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, 0)

    def _inverse_root(self, columns: Ints) -> Floats:
        """Return the inverse of the Cholesky factor of these columns' inner products."""
        if not len(columns):
            return np.zeros((0, 0))
        root = dpotrf(self._gram[columns][:, columns], lower=True, overwrite_a=True)[0]
        return dtrtri(root, lower=True, overwrite_c=True)[0]

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Score every addition of a one-column feature to a subset, from one factorisation."""
        common = reduce(and_, subsets)
        if (subsets[0] ^ common).bit_count() != 1:
            return {}
        gram, columns, width = self._gram, self._columns(common), self._starts[-1]
        reduced = self._inverse_root(columns) @ gram[columns]
        lengths = gram.diagonal() - (reduced**2).sum(axis=0)
        added = [(subset ^ common).bit_length() - 1 for subset in subsets]
        single = [
            (subset, self._starts[feature])
            for subset, feature in zip(subsets, added, strict=True)
            if (subset ^ common).bit_count() == 1 and self._has_one_column[feature]
        ]
        at = [column for _, column in single]
        along = gram[width:, at] - reduced[:, width:].T @ reduced[:, at]
        left = lengths[width:].sum() - (along**2).sum(axis=0) / lengths[at]
        scores = _PERCENT * np.log1p(left) + self._charge * (len(columns) + 1)
        return dict(zip((subset for subset, _ in single), scores.tolist(), strict=True))

    def _ranking(self, subset: int) -> tuple[list[float], Floats]:
        """Return the score, and what dropping each feature's columns, one at a time, would lose."""
        columns = self._columns(subset)
        inverse_root = self._inverse_root(columns)
        coef = inverse_root.T @ (inverse_root @ self._gram[columns, self._starts[-1] :])
        lost = (coef**2).sum(axis=1) / np.einsum("ij,ij->j", inverse_root, inverse_root)
        owners = np.searchsorted(self._starts, columns, side="right") - 1
        by_feature = np.bincount(owners, lost, self.n_features)
        return [self._score(subset)], by_feature / np.diff(self._starts)

    def _regression(self) -> FactoredTable:
        """Restate the scores as one regression, with a copy of each column for each predictor."""
        width = self._starts[-1]
        copies = len(self._gram) - width
        gram = np.empty((width * copies + 1,) * 2)
        gram[:-1, :-1] = np.kron(self._gram[:width, :width], np.eye(copies))
        gram[-1, :-1] = gram[:-1, -1] = self._gram[:width, width:].ravel()
        gram[-1, -1] = 1 + self._gram.diagonal()[width:].sum()
        charges = self._charge * np.arange(len(gram)) / copies
        return FactoredTable.from_gram(gram, self._starts * copies, _PERCENT, charges)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        return 1.0, "1% of the loss"

    def _cautions(self, subset: int) -> list[str]:
        return []

    def _fingerprint(self) -> str:
        return self._digest


class Projection(ReferenceProjection):
    """How closely a subset can follow a regularised model of all features, as an objective.

    The reference model blends ridge and lassos, tuned by cross-validation. A subset is fitted to
    its predictions, with shrinkage. Those hold far less noise than the target, so a hard search
    finds less noise to fit. The score is the percentage that the subset adds to the reference's
    loss, plus a charge for each column; lower is better. It is what `SubsetRegressor` searches.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features, with up to 8,000 columns once each level of a category has its own.
    y : array of shape (n_rows,)
        The target: numbers or classes.
    cv : int or splitter, default=5
        The folds that tune the reference model. A number of folds is shuffled.
    classes : bool, optional
        Whether the target holds classes. By default that is guessed from its values.
    groups : array of shape (n_rows,), optional
        Rows with the same value stay in one fold.
    sample_weight : array of shape (n_rows,), optional
        Relative weights. A weight of 0 leaves the row out.
    random_state : int, default=0
        The seed of the shuffling.

    Attributes
    ----------
    name : str
        "projection".
    feature_names : tuple of str
        A DataFrame's column names, or else "x0", "x1" and so on.
    n_features : int
        The length of a mask.
    direction : str
        "minimize".
    route : str
        How the scores are computed.

    Examples
    --------
    >>> import metasearch as ms
    >>> from sklearn.datasets import load_diabetes
    >>> best = ms.exhaustive(ms.Projection(*load_diabetes(return_X_y=True, as_frame=True)))
    >>> best.proven, "bmi" in best.features, "age" in best.features
    (True, True, False)
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        cv: Any = 5,
        *,
        classes: bool | None = None,
        groups: Any = None,
        sample_weight: Any = None,
        random_state: int = 0,
    ) -> None:
        # Imported here, so that workers which only unpickle an objective never load pandas.
        from metasearch.data.inputs import as_table, as_vector, as_weights, names_of, take_rows
        from metasearch.data.targets import holds_classes
        from metasearch.data.weights import splits_among
        from metasearch.families import default_family
        from metasearch.models.folds import EncodedTable
        from metasearch.objectives.cv.folds import shuffled

        X = as_table(X)
        target, y = getattr(y, "name", ""), as_vector(y, X.shape[0], "The target")
        groups = None if groups is None else as_vector(groups, len(y), "The group")
        weights = as_weights(sample_weight, len(y))
        kept = np.ones(len(y), bool) if weights is None else weights > 0
        classes = holds_classes(y[kept], name=str(target)) if classes is None else classes
        if weights is not None and not kept.all():
            if not isinstance(cv, Integral):  # A splitter may know the rows by their places.
                cv = splits_among(shuffled(cv, y, groups, classes, random_state), kept)
            X, y, weights = take_rows(X, kept), y[kept], weights[kept]
            groups = None if groups is None else groups[kept]
        table = EncodedTable.of(X, y, default_family(classes), weights)
        names, splits = names_of(X), shuffled(cv, table.y, groups, classes, random_state)
        super().__init__(_fit_reference(table, splits), names, _digest(table, names, splits))


def make_projection(
    table: "EncodedTable", names: Sequence[str], splits: Sequence[Split]
) -> ReferenceProjection:
    """Make the same objective as `Projection`, for any family."""
    return ReferenceProjection(_fit_reference(table, splits), names, _digest(table, names, splits))


def _fit_reference(table: "EncodedTable", splits: Sequence[Split]) -> "ReferenceModel":
    from metasearch.models.reference import fit_references

    if (width := table.design.matrix.shape[1]) > _MOST_COLUMNS:
        raise MetasearchError(
            f"The projection objective takes {_MOST_COLUMNS:,} columns, and there are "
            f"{width:,}. Drop some, or use `fit`, which screens them first."
        )
    return fit_references(table, splits)[0]


def _digest(table: "EncodedTable", names: Sequence[str], splits: Sequence[Split]) -> str:
    from metasearch.data.fingerprint import digest

    family, design = table.family, table.design
    kind = family.has_classes if family.is_default else family.name
    columns = tuple(names), design.starts, design.matrix
    rows = [rows for split in splits for rows in split]
    # These count only where they apply, so that stored fingerprints stay valid.
    adjustments: list = design.weighted_fills(table.weights)
    if table.offsets.any():
        adjustments.append(table.offsets)
    if table.frequencies and (table.weights != 1).any():
        adjustments.append("frequencies")
    return digest(_NAME, kind, *columns, table.y, table.weights, *rows, *adjustments)
