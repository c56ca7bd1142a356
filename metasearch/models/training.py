"""Training a linear model of some features, by projecting the reference model onto them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metasearch.families.coefficients import Coefficients
from metasearch.models.encoder import Encoder
from metasearch.models.folds import Fold
from metasearch.models.model import Model
from metasearch.models.reference import ReferenceModel
from metasearch.support.arrays import Flags, Floats


@dataclass(frozen=True)
class Trainer:
    """Trains a model of any subset on one fold's training rows."""

    reference: ReferenceModel

    @property
    def fold(self) -> Fold:
        return self.reference.fold

    def test_predictions(self, subsets: Sequence[Flags]) -> list[Floats]:
        """Train a model of each subset, and return its predictions for the fold's test rows."""
        fold, predictions = self.fold, []
        coef = np.zeros_like(self.reference.coefficients.coef)
        intercept = fold.regression.null_intercept()
        for columns in map(fold.table.design.columns, subsets):  # Each starts from the last.
            fitted = self.reference.project(columns, Coefficients(coef[columns], intercept))
            coef[:], intercept = 0, fitted.intercept
            coef[columns] = fitted.coef
            predictions.append(fold.test_predictions(fitted, columns))
        return predictions

    def model(self, X: Any, flags: Flags) -> Model:
        """Train a model of these features. `X` is the raw table that the fold was made from."""
        columns = self.fold.table.design.columns(flags)
        coefficients = self.fold.in_table_units(self.reference.project(columns), columns)
        return self._as_model(X, flags, coefficients)

    def model_of_all_features(self, X: Any) -> Model:
        """Return the reference itself as a model. `X` is as for `model`."""
        coefficients = self.fold.in_table_units(self.reference.coefficients, slice(None))
        return self._as_model(X, np.ones(X.shape[1], bool), coefficients)

    def _as_model(self, X: Any, flags: Flags, predictor: Any, keeps_gaps: bool = False) -> Model:
        table = self.fold.table
        family = None if table.family.is_default else table.family.name
        encoder = Encoder.learn(X, table.weights, flags, keeps_gaps)
        return Model("y", table.classes, encoder, predictor, family)
