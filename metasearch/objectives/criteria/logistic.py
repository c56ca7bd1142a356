"""Information criteria of a logistic regression with relative weights."""

from typing import Any

import numpy as np

from metasearch.data.fingerprint import digest
from metasearch.data.inputs import as_table, as_weights
from metasearch.families.logistic import Binomial
from metasearch.objectives.criteria.glm import GLM
from metasearch.support.arrays import Floats


class Logistic(GLM):
    """An information criterion of a logistic regression on two classes, as an objective.

    BIC, AIC and AICc are those of statsmodels, and lower is better. For more classes, or for
    weights that count rows, use `GLM`.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. A text or categorical column is one feature, which costs its levels less one.
        A gap in a numeric column gets the column's weighted median.
    y : array of shape (n_rows,)
        The target: any two labels.
    criterion : {"bic", "aic", "aicc", "ebic"}, default="bic"
        Use "ebic" when there are about as many columns as rows, or more. "aicc" is AIC with a
        correction for few rows.
    sample_weight : array of shape (n_rows,), optional
        Relative weights: scaling them all changes nothing. A weight of 0 leaves the row out.
    offset : array of shape (n_rows,), optional
        A known term of the log odds, whose coefficient is 1.

    Attributes
    ----------
    name : str
        The regression and the criterion, as in "logistic BIC".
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
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(ms.Logistic(X[:, :2], y, criterion="aic")([True, True]), 2)
    297.12
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        criterion: str = "bic",
        *,
        sample_weight: Any = None,
        offset: Any = None,
    ):
        X = as_table(X)
        weights = as_weights(sample_weight, X.shape[0])
        weights = np.ones(X.shape[0]) if weights is None else weights
        weights = weights / weights[weights > 0].mean()
        self._weights = weights[weights > 0]
        super().__init__(X, y, Binomial.name, criterion, freq_weights=weights, offset=offset)

    def _count_rows(self, weights: Floats) -> float:
        return len(self._weights)

    def _fingerprint(self) -> str:
        design, signs = self._likelihood.design, 2 * self._likelihood.response.y - 1
        table = self.name, self.feature_names, design.starts, design.matrix
        return digest(*table, self._weights > 0, signs, self._weights, *self._adjustments)
