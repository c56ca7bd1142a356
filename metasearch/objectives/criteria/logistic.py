"""Information criteria of a logistic regression with an intercept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metasearch.data import encoding
from metasearch.data.encoding import Floats
from metasearch.engine.bits import to_flags
from metasearch.engine.objective import Objective
from metasearch.objectives.criteria import penalties
from metasearch.support.errors import MetasearchError, unknown

_MOST_STEPS = 100
_CONVERGED = 1e-10


class Logistic(Objective):
    """BIC, AIC or EBIC of a logistic regression on two classes. Weights are relative.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(Logistic(X[:, :2], y, criterion="aic")([True, True]), 2)
    297.12
    """

    direction = "minimize"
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
        self._signs = 2.0 * codes - 1
        self._weights = np.ones(len(codes)) if weights is None else weights
        self._rows = self._weights > 0
        matrix = encoding.filled(design.matrix, design.fill_values())[self._rows]
        matrix -= matrix[0]
        matrix -= matrix.mean(axis=0)
        self._matrix = matrix / np.maximum(np.linalg.norm(matrix, axis=0), np.finfo(float).tiny)
        self._signs, self._weights = self._signs[self._rows], self._weights[self._rows]
        self._weights /= self._weights.mean()
        self._by_rank = penalties.size_penalties(criterion, *matrix.shape)
        self._size_limits = 0, penalties.size_cap(*matrix.shape)

    def _score(self, subset: int) -> float:
        deviance, rank = self._fit(subset)
        return float(deviance + self._by_rank[rank])

    def _fit(self, subset: int) -> tuple[float, int]:
        """Newton's method on an orthonormal basis, which also settles the rank."""
        chosen = self._matrix[:, self._design.columns(to_flags(subset, self.n_features))]
        intercept = np.full(len(chosen), len(chosen) ** -0.5)
        basis, lengths, _ = np.linalg.svd(np.column_stack([intercept, chosen]), full_matrices=False)
        basis = basis[:, lengths > 1e-10] * self._signs[:, None]
        margins = np.zeros(len(basis))
        deviance = self._deviance(margins)
        for _ in range(_MOST_STEPS):
            wrong = np.exp(-np.logaddexp(0, margins))
            curvature = (basis.T * (self._weights * wrong * (1 - wrong))) @ basis
            curvature[np.diag_indices_from(curvature)] += 1e-15 * self._weights.mean()
            step = basis @ np.linalg.solve(curvature, basis.T @ (self._weights * wrong))
            while (reached := self._deviance(margins + step)) > deviance + _CONVERGED:
                step /= 2
            margins += step
            deviance, gain = reached, deviance - reached
            if gain < _CONVERGED:
                break
        return deviance, basis.shape[1] - 1

    def _deviance(self, margins: Floats) -> float:
        return float(2 * self._weights @ np.logaddexp(0, -margins))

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
