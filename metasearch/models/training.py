"""A model of some features, trained on a fold's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from metasearch.data import design_matrix
from metasearch.data.inputs import column_of, names_of
from metasearch.data.interactions import learn_column
from metasearch.learners.learner import Learner
from metasearch.models.model import Model, predictions_of
from metasearch.models.penalised import Line
from metasearch.models.reference import Reference
from metasearch.models.standardised import Fold
from metasearch.support.arrays import Flags, Floats, Rows
from metasearch.support.errors import MetasearchError


@dataclass(frozen=True)
class Trainer:
    """Trains `estimator`, or without one, projects the reference onto the features."""

    fold: Fold
    reference: Reference
    estimator: Any = None
    #: The estimator with its weights and groups. Without it, the sample's weights are passed.
    learner: Learner | None = None

    @property
    def keeps_gaps(self) -> bool:
        return self.estimator is not None and get_tags(self.estimator).input_tags.allow_nan

    def matrix(self, rows: Rows, columns: Rows) -> Floats:
        block = self.fold.sample.design.matrix[np.ix_(rows, columns)]
        return block if self.keeps_gaps else design_matrix.filled(block, self.fold.fill[columns])

    def trained(self, flags: Flags) -> Any:
        fold, sample = self.fold, self.fold.sample
        columns = sample.design.columns(flags)
        if self.estimator is None:
            return fold.unscaled(self.reference.projected(fold, columns), columns)
        features = np.searchsorted(sample.design.starts, columns, side="right") - 1
        X, y = self.matrix(fold.train, columns), sample.y[fold.train]
        try:
            if self.learner is None:
                return clone(self.estimator).fit(X, y, sample_weight=sample.weights[fold.train])
            return self.learner.fit(X, y, fold.train, features)
        except Exception as error:
            raise MetasearchError(f"The model failed: {type(error).__name__}: {error}") from error

    def tested(self, subsets: Sequence[Flags]) -> list[Floats]:
        """Each subset's predictions for the fold's test rows."""
        fold, design = self.fold, self.fold.sample.design
        if self.estimator is not None:
            return [self._tested_estimator(flags) for flags in subsets]
        found, coef = [], np.zeros_like(self.reference.line.coef)
        intercept = fold.regression.constant().intercept
        for columns in map(design.columns, subsets):  # Each starts from the one before it.
            line = self.reference.projected(fold, columns, Line(coef[columns], intercept))
            coef[:], intercept = 0, line.intercept
            coef[columns] = line.coef
            found.append(fold.predictions(line.at(fold.X_test[:, columns])))
        return found

    def _tested_estimator(self, flags: Flags) -> Floats:
        """NaN if the estimator fails on these features."""
        try:
            return self.predicted(flags)
        except MetasearchError:
            count = self.fold.sample.n_classes
            return np.full((len(self.fold.test), count) if count else len(self.fold.test), np.nan)

    def predicted(self, flags: Flags) -> Floats:
        sample, estimator = self.fold.sample, self.trained(flags)
        X = self.matrix(self.fold.test, sample.design.columns(flags))
        try:
            return predictions_of(estimator, X, sample.n_classes)
        except ValueError as error:
            raise MetasearchError(f"The model failed: {error}") from error

    def model(self, X: Any, flags: Flags) -> Model:
        """`X` is the table that the sample was made from."""
        return self._deployed(X, flags, self.trained(flags), self.keeps_gaps)

    def reference_model(self, X: Any) -> Model:
        line = self.fold.unscaled(self.reference.line, slice(None))
        return self._deployed(X, np.ones(X.shape[1], bool), line, False)

    def _deployed(self, X: Any, flags: Flags, predictor: Any, keeps_gaps: bool) -> Model:
        names, places = names_of(X), tuple(np.flatnonzero(flags).tolist())
        columns = tuple(learn_column(names[at], column_of(X, at)) for at in places)
        inputs = tuple(range(sum(len(column.fill) for column in columns)))
        classes, family = self.fold.sample.classes, self.fold.sample.family
        layout = len(names), places
        return Model("y", classes, columns, inputs, predictor, keeps_gaps, layout, family)
