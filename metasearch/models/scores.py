"""Scores of predictions that are already made: numbers, or a probability for each class."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metasearch.families.base import Family
from metasearch.support.arrays import Floats
from metasearch.support.warning_filters import silenced

#: A tree gives probabilities of 0, whose logarithm would outweigh all other rows.
_LEAST_CHANCE = 1e-6


def score(
    scoring: str,
    family: Family,
    y: NDArray,
    predictions: Floats,
    weights: Floats,
    labels: NDArray | None = None,
) -> float:
    """Score predictions by the scorer of this name. Higher is better, as in scikit-learn.

    Classes count from 0, and a scorer sees them as their `labels`, if there are any. The score is
    NaN if these rows allow none.
    """
    if scoring in family.own_scorers:
        return family.own_scorers[scoring](y, predictions, weights)
    if scoring == "neg_log_loss":
        chances = predictions[np.arange(len(y)), y].clip(_LEAST_CHANCE)
        return float(np.average(np.log(chances), weights=weights))
    if scoring == "neg_mean_squared_error" and not family.has_classes:
        return -float(np.average((predictions - y) ** 2, weights=weights))
    if predictions.ndim == 2:
        labels = np.arange(predictions.shape[1]) if labels is None else labels
        y = labels[y]
    return _score_with_scikit_learn(scoring, y, predictions, weights, labels)


def _score_with_scikit_learn(
    scoring: str, y: NDArray, predictions: Floats, weights: Floats, labels: Any
) -> float:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import get_scorer

    # Scorers take an estimator, so the predictions stand in for the rows.
    class GivenNumbers(RegressorMixin, BaseEstimator):
        """A regressor whose predictions are its input."""

        def predict(self, given: Floats) -> Floats:
            return given

    class GivenProbabilities(ClassifierMixin, BaseEstimator):
        """A classifier whose probabilities are its input."""

        classes_ = labels

        def predict(self, given: Floats) -> NDArray:
            return labels[given.argmax(axis=1)]

        def predict_proba(self, given: Floats) -> Floats:
            return given

    weighting = {} if np.ptp(weights) == 0 else {"sample_weight": weights}
    model = GivenProbabilities() if predictions.ndim == 2 else GivenNumbers()
    try:
        with silenced():
            return float(get_scorer(scoring)(model, predictions, y, **weighting))
    except ValueError:
        return math.nan


def as_loss(scoring: str, value: float) -> float:
    """Turn a score into a loss, of which 0 is perfect for most scorers.

    Those whose names begin with neg_ are at most 0, and most others at most 1. The loss of one that
    has no such limit, as a likelihood ratio has none, may be negative.
    """
    return -value if scoring.startswith("neg_") else 1 - value


def loss_name(scoring: str) -> str:
    name = scoring.removeprefix("neg_").replace("_", " ")
    return name if scoring.startswith("neg_") else f"1 - {scoring}"
