"""Information criteria of a logistic regression with relative weights."""

from typing import Any

import numpy as np

from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_weights
from metasearch.objectives.criteria.glm import GLM
from metasearch.support.arrays import Floats


class Logistic(GLM):
    """BIC, AIC or EBIC of a logistic regression on two classes. Weights are relative.

    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(Logistic(X[:, :2], y, criterion="aic")([True, True]), 2)
    297.12
    """

    def __init__(self, X: Any, y: Any, criterion: str = "bic", *, sample_weight: Any = None):
        X = as_table(X)
        weights = as_weights(sample_weight, X.shape[0])
        weights = np.ones(X.shape[0]) if weights is None else weights
        self._rows = weights > 0
        weights = weights / weights[self._rows].mean()
        self._weights = weights[self._rows]
        super().__init__(X, y, "binomial", criterion, freq_weights=weights)
        self._cheap = False  # Default budgets, and so seeded results, depend on this.

    def _count(self, weights: Floats) -> float:
        return len(self._weights)

    def _fingerprint(self) -> str:
        described = self.name, self.feature_names, self._design.starts, self._design.matrix
        return digest(*described, self._rows, 2 * self._response.y - 1, self._weights)
