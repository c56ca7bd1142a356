"""How closely a subset can follow a regularised model of all the features."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf, dtrtri

from metasearch.engine.objective import Objective
from metasearch.kernels.linalg.cholesky import chosen_columns
from metasearch.kernels.linalg.projection import unexplained
from metasearch.objectives.criteria.ols import OLS
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.threads import one_blas_thread

if TYPE_CHECKING:
    from metasearch.models.reference import Reference
    from metasearch.models.standardised import Fold, Sample

_PERCENT = 100
#: The share of the loss that is worth giving up to shed as many columns as the lasso uses.
WORTH_OF_SPARSITY = 0.025
#: The inner products of more columns would take over half a gigabyte.
_MOST_COLUMNS = 8000
#: The ridge penalty, as a share of what the reference model leaves unexplained.
_SHRINKAGE = 0.03
#: Rows that the reference is sure of still count a little.
_LEAST_CURVATURE = 0.01


class Projection(Objective):
    """The loss that a subset adds to a reference model's, in percent, plus a charge per column.

    The reference blends ridge and lassos on all features, tuned by cross-validation. A subset is
    fitted to its predictions, with shrinkage. Those hold far less noise than the target, so a
    hard search finds less noise to fit. `classes` says if the target holds classes.

    >>> from sklearn.datasets import load_diabetes
    >>> from metasearch import exhaustive
    >>> best = exhaustive(Projection(*load_diabetes(return_X_y=True, as_frame=True)))
    >>> best.proven, "bmi" in best.features, "age" in best.features
    (True, True, False)
    """

    name = "projection"
    direction = "minimize"
    route = "compiled least squares on the Gram matrix"
    _cheap = True
    _resolution = 1e-6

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
        from metasearch.data.inputs import as_table, as_vector, names_of
        from metasearch.data.targets import holds_classes
        from metasearch.models.standardised import Sample
        from metasearch.objectives.cv.folds import shuffled

        X = as_table(X)
        name, y = getattr(y, "name", ""), as_vector(y, X.shape[0], "The target")
        classes = holds_classes(y, name=str(name)) if classes is None else classes
        sample = Sample.of(X, y, classes, sample_weight)
        groups = None if groups is None else as_vector(groups, len(y), "The group")
        self._learn(sample, names_of(X), shuffled(cv, sample.y, groups, classes, random_state))

    @classmethod
    def _of(cls, sample: "Sample", names: Sequence[str], splits: list) -> Self:
        objective = cls.__new__(cls)
        objective._learn(sample, names, splits)
        return objective

    def _learn(self, sample: "Sample", names: Sequence[str], splits: list) -> None:
        from metasearch.data.fingerprint import digest
        from metasearch.models.reference import fit_references

        if (width := sample.design.matrix.shape[1]) > _MOST_COLUMNS:
            raise MetasearchError(
                f"The projection objective takes {_MOST_COLUMNS:,} columns, and there are "
                f"{width:,}. Drop some, or use `fit`, which screens them first."
            )
        whole, folds = sample.folds(splits)
        with one_blas_thread():
            reference = fit_references(whole, folds)[0]
            self._prepare(whole, reference, names, np.ones(len(names), bool))
        design, rows = sample.design, [rows for split in splits for rows in split]
        kind = sample.family or sample.classes is not None
        described = self.name, kind, self.feature_names, design.starts, design.matrix
        self._digest = digest(*described, sample.y, sample.weights, *rows)

    @classmethod
    def _onto(
        cls, fold: "Fold", reference: "Reference", names: Sequence[str], flags: NDArray[np.bool_]
    ) -> Self:
        """For a reference that is fitted already, and only the flagged features.

        The charge is low, so that a search also passes the sizes beyond the best.
        """
        objective = cls.__new__(cls)
        objective._prepare(fold, reference, names, flags)
        objective._charge /= 4
        return objective

    def _prepare(
        self, fold: "Fold", reference: "Reference", names: Sequence[str], flags: NDArray[np.bool_]
    ) -> None:
        """A likelihood is taken to second order about the reference, and so is least squares."""
        rows, design = fold.regression, fold.sample.design
        self.feature_names = tuple(name for name, flag in zip(names, flags, strict=True) if flag)
        self._n_bytes = (self.n_features + 7) // 8
        self._starts = np.cumsum([0, *np.diff(design.starts)[flags]])
        self._single = (np.diff(self._starts) == 1).tolist()
        targets, weights = reference.line.at(rows.X), rows.shares
        n_targets = targets.shape[1]
        if rows.classes:
            chances = reference.expected(rows)
            curvature = (chances * (1 - chances)).sum(axis=1) / max(n_targets - 1, 1)
            weights = weights * (curvature + _LEAST_CURVATURE) / 2
        elif rows.family:
            weights = weights * rows.mean(targets)[:, 0] + 1e-100
        if n_targets > 1:  # Only the differences between the classes' predictors matter.
            targets = targets - targets.mean(axis=1, keepdims=True)
        self._charge = _PERCENT * WORTH_OF_SPARSITY / max(int(reference.in_lasso.sum()), 1)
        block = np.column_stack([rows.X[:, design.columns(flags)], targets])
        block -= weights @ block / weights.sum()
        block *= np.sqrt(weights / reference.noise(fold))[:, None]
        self._gram = block.T @ block
        columns = np.arange(self._starts[-1])
        self._n_regressors = len(columns) * n_targets
        self._gram[columns, columns] += _SHRINKAGE * weights.sum()

    def _score(self, subset: int) -> float:
        packed = subset.to_bytes(self._n_bytes, "little")
        left, count = unexplained(packed, self._gram, self._starts)
        return _PERCENT * math.log1p(left) + self._charge * count

    def _columns(self, subset: int) -> NDArray[np.int64]:
        return chosen_columns(subset.to_bytes(self._n_bytes, "little"), self._starts, 0)

    def _inverse_root(self, columns: NDArray[np.int64]) -> Floats:
        """Of the Cholesky factor of these columns' inner products."""
        if not len(columns):
            return np.zeros((0, 0))
        root = dpotrf(self._gram[columns][:, columns], lower=True, overwrite_a=True)[0]
        return dtrtri(root, lower=True, overwrite_c=True)[0]

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Every addition of a one-column feature, from one factorisation."""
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
            if (subset ^ common).bit_count() == 1 and self._single[feature]
        ]
        at = [column for _, column in single]
        along = gram[width:, at] - reduced[:, width:].T @ reduced[:, at]
        left = lengths[width:].sum() - (along**2).sum(axis=0) / lengths[at]
        scores = _PERCENT * np.log1p(left) + self._charge * (len(columns) + 1)
        return dict(zip((subset for subset, _ in single), scores.tolist(), strict=True))

    def _ranking(self, subset: int) -> tuple[list[float], Floats]:
        """A feature's importance is what its columns' fit would lose, one at a time."""
        columns = self._columns(subset)
        inverse_root = self._inverse_root(columns)
        coef = inverse_root.T @ (inverse_root @ self._gram[columns, self._starts[-1] :])
        lost = (coef**2).sum(axis=1) / np.einsum("ij,ij->j", inverse_root, inverse_root)
        owners = np.searchsorted(self._starts, columns, side="right") - 1
        by_feature = np.bincount(owners, lost, self.n_features)
        return [self._score(subset)], by_feature / np.diff(self._starts)

    def _least_squares(self) -> OLS:
        """The same scores from one regression, which has a copy of each column for each target."""
        width = self._starts[-1]
        copies = len(self._gram) - width
        gram = np.empty((width * copies + 1,) * 2)
        gram[:-1, :-1] = np.kron(self._gram[:width, :width], np.eye(copies))
        gram[-1, :-1] = gram[:-1, -1] = self._gram[:width, width:].ravel()
        gram[-1, -1] = 1 + self._gram.diagonal()[width:].sum()
        charges = self._charge * np.arange(len(gram)) / copies
        return OLS._of_gram(self, gram, self._starts * copies, _PERCENT, charges)

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        return 1.0, "1% of the loss"

    def _cautions(self, subset: int) -> list[str]:
        return []

    def _fingerprint(self) -> str:
        return self._digest
