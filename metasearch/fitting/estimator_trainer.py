"""Training a scikit-learn estimator of some features, in place of the linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from metasearch.data.coding import fill_gaps
from metasearch.learners.learner import Learner
from metasearch.models.model import Model, estimator_predictions
from metasearch.models.training import Trainer
from metasearch.support.arrays import Flags, Floats, Rows
from metasearch.support.errors import MetasearchError


@dataclass(frozen=True)
class EstimatorTrainer(Trainer):
    """Trains an estimator on the fold's encoded columns. The reference only guides the search."""

    estimator: Any
    #: The estimator with its weights and groups. Without it, only the weights are passed.
    learner: Learner | None = None

    def train(self, flags: Flags) -> Any:
        """Return the estimator, fitted on these features."""
        train, table = self.fold.train, self.fold.table
        columns = table.design.columns(flags)
        features = np.searchsorted(table.design.starts, columns, side="right") - 1
        X, y = self._matrix(train, columns), table.y[train]
        try:
            if self.learner is None:
                return clone(self.estimator).fit(X, y, sample_weight=table.weights[train])
            return self.learner.fit(X, y, train, features)
        except Exception as error:
            raise MetasearchError(f"The model failed: {type(error).__name__}: {error}") from error

    def test_predictions(self, subsets: Sequence[Flags]) -> list[Floats]:
        """As for a linear model, but with NaN for a subset on which the estimator fails."""
        n_rows, n_classes = len(self.fold.test), self.fold.table.n_classes
        predictions = []
        for flags in subsets:
            try:
                predictions.append(self.train_and_predict(flags))
            except MetasearchError:
                predictions.append(np.full((n_rows, n_classes) if n_classes else n_rows, np.nan))
        return predictions

    def train_and_predict(self, flags: Flags) -> Floats:
        """Predict the fold's test rows from these features. Raises if the estimator fails."""
        table, estimator = self.fold.table, self.train(flags)
        X = self._matrix(self.fold.test, table.design.columns(flags))
        try:
            return estimator_predictions(estimator, X, table.n_classes)
        except ValueError as error:
            raise MetasearchError(f"The model failed: {error}") from error

    def model(self, X: Any, flags: Flags) -> Model:
        return self._as_model(X, flags, self.train(flags), self._keeps_gaps)

    @property
    def _keeps_gaps(self) -> bool:
        return get_tags(self.estimator).input_tags.allow_nan

    def _matrix(self, rows: Rows, columns: Rows) -> Floats:
        block = self.fold.table.design.matrix[np.ix_(rows, columns)]
        return block if self._keeps_gaps else fill_gaps(block, self.fold.fill_values[columns])
