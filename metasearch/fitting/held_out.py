"""Predictions for rows that their models never saw, scored beside two that need no selection."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import stdev
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metasearch.data.inputs import take_rows
from metasearch.fitting.regularised import trainers
from metasearch.models import scores
from metasearch.models.model import Model
from metasearch.models.standardised import Fold
from metasearch.models.training import Trainer
from metasearch.records.selection import REGULARISED, Estimate, Scores
from metasearch.support.arrays import Floats, Rows
from metasearch.workflow.problem.task import Task

_METRICS: dict[int | str, tuple[str, ...]] = {
    0: ("r2", "neg_root_mean_squared_error", "neg_median_absolute_error"),
    2: ("neg_log_loss", "roc_auc", "average_precision", "accuracy"),
    3: ("neg_log_loss", "balanced_accuracy", "accuracy"),
    "poisson": (
        "neg_mean_poisson_deviance",
        "neg_root_mean_squared_error",
        "neg_mean_absolute_error",
    ),
    "cox": ("concordance", "neg_partial_deviance"),
}
_JACKKNIFE_BLOCKS = 30
_RANKS = ("roc_auc", "average_precision")


@dataclass(frozen=True)
class Tests:
    """The test rows of one split after another. Classes count from 0."""

    y: NDArray
    weights: Floats
    #: The number of each row's split.
    splits: NDArray
    #: What the regularised model on all features predicts, and the mean of the training rows.
    regularised: Floats
    constant: Floats
    family: str | None
    #: Rows with one value here are not independent.
    groups: NDArray | None = None

    @classmethod
    def of_folds(cls, folds: Sequence[Trainer]) -> Self:
        sample, parts = folds[0].fold.sample, []
        for trainer in folds:
            fold = trainer.fold
            predictions = fold.predictions(trainer.reference.line.at(fold.X_test))
            parts.append((fold.train, fold.test, predictions))
        return cls._of(sample.y, sample.weights, sample.n_classes, sample.family, parts)

    @classmethod
    def of_splits(
        cls, task: Task, splits: Sequence[tuple[Rows, Rows]], references: Sequence[Model]
    ) -> Self:
        classes, y = np.unique(task.y, return_inverse=True) if task.classes else ((), task.y)
        weights = np.ones(len(y)) if task.weights is None else task.weights
        parts = [
            (train, test, predicted(model, task, test))
            for (train, test), model in zip(splits, references, strict=True)
        ]
        tests = cls._of(y, weights, len(classes), task.rate_family, parts)
        rows = np.concatenate([test for _, test in splits])
        return dataclasses.replace(tests, groups=None if task.groups is None else task.groups[rows])

    @classmethod
    def _of(
        cls,
        y: NDArray,
        weights: Floats,
        n_classes: int,
        family: str | None,
        parts: list[tuple[Rows, Rows, Floats]],
    ) -> Self:
        outcomes = np.eye(n_classes)[y] if n_classes else np.ones(len(y)) if family == "cox" else y
        rows = np.concatenate([test for _, test, _ in parts])
        splits = np.repeat(range(len(parts)), [len(test) for _, test, _ in parts])
        means = np.array([np.average(outcomes[train], 0, weights[train]) for train, _, _ in parts])
        regularised = np.concatenate([predictions for _, _, predictions in parts])
        return cls(y[rows], weights[rows], splits, regularised, means[splits], family)

    def score(self, scoring: str, predictions: Floats) -> float:
        """Of all rows together, which a rare class or a tiny fold cannot upset."""
        return scores.score(scoring, self.y, predictions, self.weights)

    def by_split(self, scoring: str, predictions: Floats) -> list[float]:
        parts = (self.splits == split for split in range(self.splits[-1] + 1))
        return [scores.score(scoring, self.y[p], predictions[p], self.weights[p]) for p in parts]

    def standard_error(self, scoring: str, predictions: Floats) -> float | None:
        """Over the splits or, of a single split, by a jackknife over blocks of its rows."""
        if self.splits[-1]:
            return standard_error(self.by_split(scoring, predictions))
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        blocks = np.unique(units, return_inverse=True)[1] % _JACKKNIFE_BLOCKS
        rests = [blocks != block for block in range(blocks.max() + 1)]
        if len(rests) < 2 or not all(self.weights[rest].any() for rest in rests):
            return None
        error = standard_error(
            [scores.score(scoring, self.y[p], predictions[p], self.weights[p]) for p in rests]
        )
        return error and error * (len(rests) - 1)

    def estimate(
        self, predictions: Floats, scoring: str | None, method: str, chose: bool = False
    ) -> Estimate:
        classes = min(predictions.shape[1], 3) if predictions.ndim == 2 else 0
        usual = _METRICS[self.family or classes]
        metric, table = scoring or usual[0], {}
        for name in dict.fromkeys([metric, *usual]):
            # The splits' means differ by chance, which would pass for a ranking of the rows.
            constant = self.constant.mean(0) + 0 * predictions if name in _RANKS else self.constant
            row = (finite(self.score(name, p)) for p in (predictions, self.regularised, constant))
            table[name] = Scores(**dict(zip(Scores.model_fields, row, strict=True)))
        return Estimate(
            method=method,
            metric=metric,
            selected=table[metric].selected,
            all_features=table[metric].regularised,
            standard_error=self.standard_error(metric, predictions),
            comparator=REGULARISED,
            scores=table,
            chose_the_size=chose,
        )


def predicted(model: Model, task: Task, rows: Rows) -> Floats:
    """With a column for each of the task's classes, though the model may have met fewer."""
    predictions = model._apply(take_rows(task.X, rows))[0]
    if model.classes is None:
        return predictions
    return predictions @ (model.classes[:, None] == np.unique(task.y))


def unshrunk(task: Task, train: Rows, test: Rows, mask: NDArray[np.bool_]) -> Floats:
    """What the regression behind a criterion predicts from these features."""
    fold = Fold(task.sample(), train, test)
    columns = fold.sample.design.columns(mask)
    rows = dataclasses.replace(fold.regression, X=fold.regression.X[:, columns])
    line = rows.fit(rows.constant(), ridge=1e-9, gain=1e-11)
    return fold.predictions(line.at(fold.X_test[:, columns]))


def reference_on(task: Task, rows: Rows) -> tuple[Trainer, Task]:
    """The regularised model of these rows, whichever model and folds the task has."""
    cv = task.cv if task.criterion == "projection" else None
    part = dataclasses.replace(task.on(rows), estimator=None, cv=cv)
    return trainers(part)[0], part


def finite(score: float) -> float | None:
    return score if math.isfinite(score) else None


def standard_error(parts: Sequence[float]) -> float | None:
    known = len(parts) > 1 and math.isfinite(sum(parts))
    return stdev(parts) / math.sqrt(len(parts)) if known else None
