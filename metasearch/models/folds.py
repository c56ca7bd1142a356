"""A table as the regularised models see it: in folds, without gaps, every column on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metasearch.data.coding import fill_gaps
from metasearch.data.design_matrix import Design, encode
from metasearch.data.inputs import as_vector, as_weights
from metasearch.data.scaling import centre_and_scale
from metasearch.families.base import Family
from metasearch.families.coefficients import Coefficients
from metasearch.support.arrays import Floats, Rows, Split
from metasearch.support.errors import MetasearchError

#: Each fold keeps a copy of its rows, so on a huge table it takes only a sample of them.
_MOST_CELLS_PER_FOLD, _ROWS_ALWAYS_TAKEN = 10_000_000, 10_000
#: The average row counts as no more than so many, however light the lightest is.
_LARGEST_MEAN_WEIGHT = 5


@dataclass(frozen=True)
class EncodedTable:
    """A design matrix with its target and weights."""

    design: Design
    #: Numbers, or each row's place in `classes`.
    y: NDArray
    weights: Floats
    family: Family
    #: None if the family has no classes.
    classes: NDArray | None

    @classmethod
    def of(cls, X: Any, y: Any, family: Family, weights: Any = None) -> Self:
        y = as_vector(y, X.shape[0], "The target", numeric=not family.has_classes)
        weights = as_weights(weights, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        if len(np.unique(y[weights > 0])) < 2:
            raise MetasearchError(
                f"The target has one value (one class) in {np.count_nonzero(weights)} sample(s): "
                "nothing to predict."
            )
        classes, y = np.unique(y, return_inverse=True) if family.has_classes else (None, y)
        return cls(encode(X), y, weights, family, classes)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def effective_rows(self, rows: Rows) -> float:
        """Count these rows by their weights, where the lightest row of the table counts as one."""
        weights = self.weights[self.weights > 0]
        one_row = max(weights.min(), weights.mean() / _LARGEST_MEAN_WEIGHT)
        return float(self.weights[rows].sum() / one_row)

    def folds(self, splits: Sequence[Split]) -> tuple["Fold", list["Fold"]]:
        """Return a fold that trains on all rows, and one for each split.

        Rows of weight 0 are in none.
        """
        most = max(_ROWS_ALWAYS_TAKEN, _MOST_CELLS_PER_FOLD // self.design.matrix.shape[1])
        rng = np.random.default_rng(0)

        def usable(rows: Rows) -> Rows:
            rows = rows[self.weights[rows] > 0]
            return np.sort(rng.choice(rows, most, replace=False)) if len(rows) > most else rows

        pairs = [(usable(train), usable(test)) for train, test in splits]
        folds = [Fold(self, train, test) for train, test in pairs if len(train) and len(test)]
        if not folds:
            raise MetasearchError("No fold has rows with weight both to train on and to test.")
        everything = np.flatnonzero(self.weights)
        return Fold(self, everything, everything[:0]), folds

    def target_matrix(self, rows: Rows) -> Floats:
        """Return these rows' target, with a column for each linear predictor."""
        if self.n_classes > 2:
            return np.eye(self.n_classes)[self.y[rows]]
        return self.y[rows, None].astype(float)


class Fold:
    """Training and test rows, standardised by what the training rows show."""

    def __init__(self, table: EncodedTable, train: Rows, test: Rows) -> None:
        design = table.design
        self.table, self.train, self.test = table, train, test
        self.fill_values = design.fill_values(train, table.weights)
        shares = table.weights[train] / table.weights[train].sum()
        X = fill_gaps(design.matrix[train], self.fill_values)
        self._centre, scale = centre_and_scale(X, shares)
        self._scale = _shared_by_levels(scale, design)
        #: The standardised training rows.
        self.regression, self.target_scale = table.family.regression(
            self._standardise(X), table.target_matrix(train), shares
        )
        self.X_test = self._standardise(design.matrix[test])

    def _standardise(self, matrix: Floats) -> Floats:
        return np.asfortranarray((fill_gaps(matrix, self.fill_values) - self._centre) / self._scale)

    def _in_target_units(self, linear: Floats) -> Floats:
        return linear * self.target_scale.unit + self.target_scale.origin

    def in_table_units(self, standardised: Coefficients, columns: Any) -> Coefficients:
        """Convert coefficients of these standardised columns to those of the table's own."""
        coef = standardised.coef * self.target_scale.unit / self._scale[columns, None]
        intercept = self._in_target_units(standardised.intercept) - self._centre[columns] @ coef
        return Coefficients(coef, intercept)

    def test_predictions(self, standardised: Coefficients, columns: Any = slice(None)) -> Floats:
        """Predict the test rows, from coefficients of these standardised columns."""
        linear = standardised.linear_predictors(self.X_test[:, columns])
        return self.table.family.predict(self._in_target_units(linear))

    def test_loss(self, standardised: Coefficients) -> float:
        """Return the test rows' mean squared error, log loss or deviance."""
        table, linear = self.table, standardised.linear_predictors(self.X_test)
        return table.family.mean_loss(
            self._in_target_units(linear), table.target_matrix(self.test), table.weights[self.test]
        )


def _shared_by_levels(scale: Floats, design: Design) -> Floats:
    """Give the levels of a category one scale, or the rarest level would be shrunk least."""
    widths = np.diff(design.starts)
    squares = np.where(np.isinf(scale), 0, scale) ** 2
    common = np.repeat(np.sqrt(np.add.reduceat(squares, design.starts[:-1])), widths)
    return np.where((np.repeat(widths, widths) > 1) & (squares > 0), common, scale)
