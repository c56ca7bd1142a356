"""A table as the regularised models see it: no gaps, and every column on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metasearch.data import design_matrix
from metasearch.data.design_matrix import Design, filled
from metasearch.data.inputs import as_vector, as_weights
from metasearch.models.penalised import Line, Regression, as_predictions, row_losses
from metasearch.models.rates import Counts, RiskSets, Times, poisson_deviances, rates
from metasearch.support.arrays import Floats, Rows
from metasearch.support.errors import MetasearchError

#: Each fold keeps a copy of its rows, so on a huge table it takes only a sample of them.
_MOST_CELLS_PER_FOLD, _ROWS_ALWAYS_TAKEN = 10_000_000, 10_000
_MOST_ROWS_PER_ROW = 5


@dataclass(frozen=True)
class Sample:
    """`y` holds numbers, or each row's class as a count from 0."""

    design: Design
    y: NDArray
    weights: Floats
    #: None for a number.
    classes: NDArray | None
    #: "poisson" or "cox", if the numbers are counts or survival outcomes.
    family: str | None = None

    @classmethod
    def of(cls, X: Any, y: Any, classes: bool, weights: Any, family: str | None = None) -> Self:
        y = as_vector(y, X.shape[0], "The target", numeric=not classes)
        weights = as_weights(weights, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        if len(np.unique(y[weights > 0])) < 2:
            raise MetasearchError(
                f"The target has one value (one class) in {np.count_nonzero(weights)} sample(s): "
                "nothing to predict."
            )
        labels, y = np.unique(y, return_inverse=True) if classes else (None, y)
        return cls(design_matrix.encode(X), y, weights, labels, family)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def count(self, rows: Rows) -> float:
        """How many rows these stand for. The lightest stands for one, unless it is far lighter."""
        weights = self.weights[self.weights > 0]
        one = max(weights.min(), weights.mean() / _MOST_ROWS_PER_ROW)
        return float(self.weights[rows].sum() / one)

    def folds(self, splits: Sequence[tuple[Rows, Rows]]) -> tuple["Fold", list["Fold"]]:
        """A fold that trains on all rows, and one for each split. Weightless rows are in none."""
        most = max(_ROWS_ALWAYS_TAKEN, _MOST_CELLS_PER_FOLD // self.design.matrix.shape[1])
        rng = np.random.default_rng(0)

        def taken(rows: Rows) -> Rows:
            rows = rows[self.weights[rows] > 0]
            return np.sort(rng.choice(rows, most, replace=False)) if len(rows) > most else rows

        pairs = [(taken(train), taken(test)) for train, test in splits]
        folds = [Fold(self, train, test) for train, test in pairs if len(train) and len(test)]
        if not folds:
            raise MetasearchError("No fold has rows with weight both to train on and to test.")
        everything = np.flatnonzero(self.weights)
        return Fold(self, everything, everything[:0]), folds

    def targets(self, rows: Any) -> Floats:
        """A column for each linear predictor."""
        if self.n_classes > 2:
            return np.eye(self.n_classes)[self.y[rows]]
        return self.y[rows, None].astype(float)


class Fold:
    """Training and test rows, scaled by what the training rows show."""

    def __init__(self, sample: Sample, train: Rows, test: Rows) -> None:
        design, classes = sample.design, sample.n_classes > 0
        self.sample, self.train, self.test = sample, train, test
        self.fill = design.fill_values(train)
        shares = sample.weights[train] / sample.weights[train].sum()
        X, Y = filled(design.matrix[train], self.fill), sample.targets(train)
        self._centre, self._scale = _centre_and_scale(X, shares)
        # The levels of a category share a scale, or the rarest would be shrunk least.
        widths = np.diff(design.starts)
        squares = np.where(np.isinf(self._scale), 0, self._scale) ** 2
        common = np.repeat(np.sqrt(np.add.reduceat(squares, design.starts[:-1])), widths)
        self._scale = np.where((np.repeat(widths, widths) > 1) & (squares > 0), common, self._scale)
        self._origin, self._unit = np.zeros(1), np.ones(1)
        if not (classes or sample.family):
            self._origin, unit = _centre_and_scale(Y, shares)
            self._unit = np.where(np.isinf(unit), 1.0, unit)
        self.unit_of_loss = float(self._unit[0]) ** 2
        self.regression: Regression
        if sample.family == "poisson":
            self.unit_of_loss = max(float(shares @ Y[:, 0]), 1e-12)
            self._origin = np.log([self.unit_of_loss])
            self.regression = Counts(self.scaled(X), Y / self.unit_of_loss, shares, False)
        elif sample.family == "cox":
            sets = RiskSets(Y[:, 0], shares)
            self.regression = Times(self.scaled(X), (Y > 0).astype(float), shares, False, sets)
        else:
            Y = (Y - self._origin) / self._unit
            self.regression = Regression(self.scaled(X), Y, shares, classes)
        self.X_test = self.scaled(design.matrix[test])

    def scaled(self, matrix: Floats) -> Floats:
        return np.asfortranarray((filled(matrix, self.fill) - self._centre) / self._scale)

    def in_units(self, linear: Floats) -> Floats:
        """Linear predictors in the target's own units."""
        return linear * self._unit + self._origin

    def unscaled(self, line: Line, columns: Any) -> Line:
        """A line on these scaled columns, as one on the table's own numbers."""
        coef = line.coef * self._unit / self._scale[columns, None]
        return Line(coef, self.in_units(line.intercept) - self._centre[columns] @ coef)

    def predictions(self, linear: Floats) -> Floats:
        if self.sample.family:
            return rates(self.in_units(linear)[:, 0])
        return as_predictions(self.in_units(linear), self.regression.classes)

    def test_loss(self, linear: Floats) -> float:
        """The mean squared error, log loss or deviance."""
        sample, classes = self.sample, self.regression.classes
        y, weights = sample.y[self.test], sample.weights[self.test]
        if sample.family == "cox":
            return RiskSets(y, weights / weights.sum()).deviance(self.predictions(linear))
        if sample.family == "poisson":
            return float(
                np.average(poisson_deviances(y, self.predictions(linear)), weights=weights)
            )
        losses = row_losses(self.in_units(linear), sample.targets(self.test), classes)
        return float(weights @ losses / weights.sum()) * (1 if classes else 2)


def _centre_and_scale(X: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """A column that varies only by rounding has an infinite scale, which makes it zeros."""
    centre = X[0] + shares @ (X - X[0])
    scale = np.sqrt(shares @ (X - centre) ** 2)
    return centre, np.where(scale > 1e-14 * np.abs(centre), scale, np.inf)
