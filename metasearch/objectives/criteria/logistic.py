"""Information criteria of a logistic regression with an intercept."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metasearch.data import encoding
from metasearch.data.encoding import Floats
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.kernels import glm, likelihood, newton
from metasearch.objectives.absorbing import check_levels
from metasearch.objectives.criteria import penalties
from metasearch.support.errors import MetasearchError, unknown

#: With more columns, their Gram matrix and the fit of all cost more than a search gains by them.
_MOST_GUIDED = 400
#: On the fit of all columns, per unit of variance. It keeps that fit finite under separation.
_GUIDE_RIDGE = 2.0


class Logistic(Objective):
    """BIC, AIC or EBIC of a logistic regression on two classes. Weights are relative.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(Logistic(X[:, :2], y, criterion="aic")([True, True]), 2)
    297.12
    """

    direction = "minimize"
    route = "compiled Newton's method"
    _resolution = 1e-7

    def __init__(self, X: Any, y: Any, criterion: str = "bic", *, sample_weight: Any = None):
        if criterion not in penalties.NAMES:
            raise unknown("criterion for two classes", criterion, penalties.NAMES)
        X = encoding.as_table(X)
        classes, codes = np.unique(
            encoding.as_vector(y, X.shape[0], "The target"), return_inverse=True
        )
        if len(classes) != 2:
            raise MetasearchError(
                f"Logistic {penalties.NAMES[criterion]} needs two classes, and the target has "
                f"{len(classes)} class(es). Use cross-validation."
            )
        weights = encoding.as_weights(sample_weight, len(codes))
        self.name = f"logistic {penalties.NAMES[criterion]}"
        self.feature_names = encoding.names_of(X)
        self._design = design = encoding.encode(X, drop_first=True)
        check_levels(design.starts)
        self._signs = 2.0 * codes - 1
        self._weights = np.ones(len(codes)) if weights is None else weights
        self._rows = self._weights > 0
        matrix = encoding.filled(design.matrix, design.fill_values())[self._rows]
        matrix -= matrix[0]
        matrix -= matrix.mean(axis=0)
        matrix /= np.maximum(np.linalg.norm(matrix, axis=0), np.finfo(float).tiny)
        self._signs, self._weights = self._signs[self._rows], self._weights[self._rows]
        self._weights /= self._weights.mean()
        self._model = glm.model_of(glm.BINOMIAL, matrix, self._signs > 0, self._weights)
        self._n_bytes = (self.n_features + 7) // 8
        gram = guide = np.empty((0, 0))
        full_rank = False
        if matrix.shape[1] <= _MOST_GUIDED:
            gram, guide = matrix.T @ matrix, self._fit_of_all()
            full_rank = bool((np.linalg.eigvalsh(gram) > likelihood.SMALL_PIVOT).all())
        self._arguments = design.starts, self._model, gram, guide, full_rank
        self._by_rank = penalties.size_penalties(criterion, *matrix.shape)
        self._size_limits = 0, penalties.size_cap(*matrix.shape)

    def _warm_up(self) -> None:
        self._fit(0)
        self._fit_on_basis(0)

    def _score(self, subset: int) -> float:
        deviance, rank = self._fit(subset)
        return float(deviance + self._by_rank[rank])

    def _fit_of_all(self) -> Floats:
        """The `guide` from which the kernel takes each subset's warm start."""
        columns = np.arange(len(self._model[1]))
        ridge = np.where(columns < columns[-1], _GUIDE_RIDGE / len(self._signs), 0.0)
        point, work = np.zeros(len(columns)), glm.workspace(self._model, 1)
        newton.minimise(self._model, columns, ridge, point, newton.COLD, newton.CONVERGED)
        glm.evaluate(self._model, columns, ridge, point, np.empty(len(columns)), work)
        upper = np.triu(glm.curvature(self._model, columns, ridge, work)[np.ix_(columns, columns)])
        hessian = upper + np.triu(upper, 1).T
        return np.vstack([hessian, hessian @ point])

    def _fit(self, subset: int) -> tuple[float, int]:
        deviance, rank = likelihood.fit(subset.to_bytes(self._n_bytes, "little"), *self._arguments)
        return self._fit_on_basis(subset) if math.isnan(deviance) else (deviance, rank)

    def _fit_on_basis(self, subset: int) -> tuple[float, int]:
        """An orthonormal basis settles the rank of nearly dependent columns."""
        columns = self._design.columns(to_flags(subset, self.n_features))
        chosen = self._model[1][columns, : len(self._signs)].T
        basis, lengths, _ = np.linalg.svd(chosen, full_matrices=False)
        basis = basis[:, lengths > likelihood.DEPENDENT]
        model = glm.model_of(glm.BINOMIAL, basis, self._signs > 0, self._weights)
        count = basis.shape[1] + 1
        loss = newton.minimise(
            model, np.arange(count), np.zeros(count), np.zeros(count), newton.COLD, newton.CONVERGED
        )
        return 2 * loss, count - 1

    def _fingerprint(self) -> str:
        return encoding.digest(
            self.name,
            self.feature_names,
            self._design.starts,
            self._design.matrix,
            self._rows,
            self._signs,
            self._weights,
        )

    def _margin(self, parts: Sequence[float]) -> tuple[float, str]:
        return penalties.MARGIN

    def _cautions(self, subset: int) -> list[str]:
        if self._fit(subset)[0] < 1e-3:
            return [
                "These features separate the classes perfectly. Check for a leak of the target."
            ]
        return []
