"""Scoring predictions for rows that their models never saw. Every held-out estimate ends here.

Two models that need no selection are scored beside them: the regularised model on all features,
and a constant.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.scorer import mean
from metasearch.families.base import Family
from metasearch.models import scores
from metasearch.models.folds import target_matrix
from metasearch.models.model import Model, predict_with_notes
from metasearch.records.selection import REGULARISED, Estimate, Scores
from metasearch.support.arrays import Floats, Rows, Split
from metasearch.workflow.problem.observations import Observations

_JACKKNIFE_BLOCKS = 30
_RANKING_SCORERS = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class HeldOutRows:
    """The test rows of one split after another. Predictions for them come in the same order."""

    family: Family
    #: Classes count from 0.
    y: NDArray
    weights: Floats
    #: The number of each row's split.
    split_numbers: NDArray
    #: Rows with the same value here are not independent.
    groups: NDArray | None
    #: What the regularised model on all features predicts.
    regularised: Floats
    #: What a model without features predicts, from the split's training rows.
    constant: Floats
    #: A column that is added to every model's linear predictor.
    offsets: Floats
    #: What scorers call the classes, if not 0, 1 and so on.
    labels: NDArray | None

    @classmethod
    def of(
        cls, observations: Observations, splits: Sequence[Split], regularised: Sequence[Floats]
    ) -> Self:
        """Collect the splits' test rows, given the regularised model's predictions for each."""
        family, y, groups = observations.family, observations.y, observations.groups
        classes, y = np.unique(y, return_inverse=True) if family.has_classes else ((), y)
        weights = np.ones(len(y)) if observations.weights is None else observations.weights
        offsets = np.zeros(len(y)) if observations.offsets is None else observations.offsets
        constants = [
            _predict_without_features(family, y, len(classes), weights, offsets, split)
            for split in splits
        ]
        rows = np.concatenate([test for _, test in splits])
        numbers = np.repeat(range(len(splits)), [len(test) for _, test in splits])
        return cls(
            family,
            y[rows],
            weights[rows],
            numbers,
            None if groups is None else groups[rows],
            np.concatenate(regularised),
            np.concatenate(constants),
            offsets[rows, None],
            np.asarray(classes) if observations.scorers_see_labels or len(classes) > 2 else None,
        )

    def score(
        self, scoring: str, predictions: Floats, rows: slice | NDArray = slice(None)
    ) -> float:
        """Score the rows together, which a rare class or a tiny fold cannot upset."""
        return scores.score(
            scoring, self.family, self.y[rows], predictions[rows], self.weights[rows], self.labels
        )

    def estimate(
        self, predictions: Floats, scoring: str | None, method: str, chose_the_size: bool = False
    ) -> Estimate:
        """Estimate from predictions, by `scoring` and by the family's usual scorers."""
        usual = self.family.reported_scorers(predictions.shape[1] if predictions.ndim == 2 else 0)
        metric = scoring or usual[0]
        table = {name: self._scores(name, predictions) for name in dict.fromkeys([metric, *usual])}
        return Estimate(
            method=method,
            metric=metric,
            selected=table[metric].selected,
            all_features=table[metric].regularised,
            standard_error=self._standard_error(metric, predictions),
            comparator=REGULARISED,
            scores=table,
            chose_the_size=chose_the_size,
        )

    def estimate_from_scores(
        self, selected: Sequence[float], all_features: Sequence[float], metric: str, method: str
    ) -> Estimate:
        """Estimate from an estimator's score on each split, as cross-validation does.

        Without its scores on `all_features`, it is compared with the regularised model.
        """
        row = Scores(
            selected=finite_or_none(mean(selected)),
            regularised=finite_or_none(mean(self._scores_by_split(metric, self.regularised))),
            constant=finite_or_none(mean(self._scores_by_split(metric, self.constant))),
        )
        return Estimate(
            method=method,
            metric=metric,
            selected=row.selected,
            all_features=finite_or_none(mean(all_features)) if all_features else row.regularised,
            standard_error=_standard_error_of_mean(selected),
            comparator="the same model" if all_features else REGULARISED,
            scores={metric: row},
        )

    def _scores(self, scoring: str, predictions: Floats) -> Scores:
        constant = self.constant
        # The splits' means differ, which would pass for a ranking.
        if scoring.startswith(_RANKING_SCORERS):
            constant = self.family.predict(self.offsets + np.zeros(_n_predictors(constant)))
        return Scores(
            selected=finite_or_none(self.score(scoring, predictions)),
            regularised=finite_or_none(self.score(scoring, self.regularised)),
            constant=finite_or_none(self.score(scoring, constant)),
        )

    def _scores_by_split(self, scoring: str, predictions: Floats) -> list[float]:
        numbers = range(self.split_numbers[-1] + 1)
        return [self.score(scoring, predictions, self.split_numbers == k) for k in numbers]

    def _standard_error(self, scoring: str, predictions: Floats) -> float | None:
        """Compute it over the splits or, for a single split, by a jackknife over blocks of rows."""
        if self.split_numbers[-1] > 0:
            return _standard_error_of_mean(self._scores_by_split(scoring, predictions))
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        blocks = np.unique(units, return_inverse=True)[1] % _JACKKNIFE_BLOCKS
        rests = [blocks != block for block in range(blocks.max() + 1)]
        if len(rests) < 2 or not all(self.weights[rest].any() for rest in rests):
            return None
        error = _standard_error_of_mean([self.score(scoring, predictions, rest) for rest in rests])
        return error and error * (len(rests) - 1)


def _predict_without_features(
    family: Family, y: NDArray, n_classes: int, weights: Floats, offsets: Floats, split: Split
) -> Floats:
    """Predict the test rows by the training rows' mean or, with offsets, by an intercept."""
    train, test = split
    if not offsets.any():
        mean = np.average(family.perfect_predictions(y[train], n_classes), 0, weights[train])
        return np.repeat([mean], len(test), axis=0)
    shares, Y = weights[train] / weights[train].sum(), target_matrix(y[train], n_classes)
    regression, scale = family.regression(
        np.empty((len(train), 0)), Y, shares, offsets[train, None]
    )
    intercept = scale.origin + scale.unit * regression.null_intercept()
    return family.predict(intercept + offsets[test, None])


def predict_rows(model: Model, observations: Observations, rows: Rows) -> Floats:
    """Predict these rows, with a column for every class, though the model may have met fewer."""
    taken = observations.take(rows)
    predictions = predict_with_notes(model, taken.X, taken.offsets)[0]
    if model.classes is None:
        return predictions
    return predictions @ (model.classes[:, None] == np.unique(observations.y))


def finite_or_none(score: float) -> float | None:
    return score if math.isfinite(score) else None


def _standard_error_of_mean(parts: Sequence[float]) -> float | None:
    known = len(parts) > 1 and math.isfinite(sum(parts))
    return stdev(parts) / math.sqrt(len(parts)) if known else None


def _n_predictors(predictions: Floats) -> int:
    """Count the linear predictors behind these predictions. Two classes share one."""
    return predictions.shape[1] if predictions.ndim == 2 and predictions.shape[1] > 2 else 1
