"""A table as the regularised models see it: in folds, without gaps, every column on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from metasearch.data.coding import fill_gaps
from metasearch.data.design_matrix import Design, encode
from metasearch.data.inputs import as_vector, as_weights
from metasearch.data.scaling import centre_and_scale, group_means
from metasearch.families.base import Family
from metasearch.families.coefficients import Coefficients
from metasearch.support.arrays import Floats, Rows, Split
from metasearch.support.errors import MetasearchError

#: Each fold keeps a copy of its rows, so on a huge table it takes only a sample of them.
_MOST_CELLS_PER_FOLD, _ROWS_ALWAYS_TAKEN = 10_000_000, 10_000
#: The average row counts as no more than so many, however light the lightest is.
_LARGEST_MEAN_WEIGHT = 5
#: A column with no more than this share of its spread within the strata is constant in each.
_ROUNDING = 1e-10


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
    #: A column that is added to the linear predictor.
    offsets: Floats
    #: The weights count rows. Otherwise they are relative.
    frequencies: bool = False

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        family: Family,
        weights: Any = None,
        offsets: Floats | None = None,
        frequencies: bool = False,
    ) -> Self:
        y = as_vector(y, X.shape[0], "The target", numeric=not family.has_classes)
        weights = as_weights(weights, len(y))
        weights = np.ones(len(y)) if weights is None else weights
        if len(np.unique(y[weights > 0])) < 2:
            raise MetasearchError(
                f"The target has one value (one class) in {np.count_nonzero(weights)} sample(s): "
                "nothing to predict."
            )
        classes, y = np.unique(y, return_inverse=True) if family.has_classes else (None, y)
        column = np.zeros((len(y), 1)) if offsets is None else offsets[:, None]
        return cls(encode(X), y, weights, family, classes, column, frequencies)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def effective_rows(self, rows: Rows) -> float:
        """Count these rows by their weights. The table's lightest row counts as one.

        If the weights are frequencies, a row counts as at least its weight.
        """
        weights = self.weights[self.weights > 0]
        one_row = max(weights.min(), weights.mean() / _LARGEST_MEAN_WEIGHT)
        return float(self.weights[rows].sum() / (min(one_row, 1) if self.frequencies else one_row))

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
        return target_matrix(self.y[rows], self.n_classes)


def target_matrix(y: NDArray, n_classes: int) -> Floats:
    """Return a target with a column for each linear predictor. Classes count from 0."""
    return np.eye(n_classes)[y] if n_classes > 2 else y[:, None].astype(float)


class Fold:
    """Training and test rows, standardised by what the training rows show."""

    def __init__(self, table: EncodedTable, train: Rows, test: Rows) -> None:
        design = table.design
        self.table, self.train, self.test = table, train, test
        self.fill_values = design.fill_values(train, table.weights)
        shares = table.weights[train] / table.weights[train].sum()
        X, X_test = (fill_gaps(design.matrix[rows], self.fill_values) for rows in (train, test))
        self._centre, scale = centre_and_scale(X, shares)
        X -= self._centre
        X_test -= self._centre
        if (strata := table.family.strata(table.y)) is not None:
            # Differences between strata explain nothing, so they must help or hinder no feature.
            rows = np.append(train, test)
            means = group_means(np.vstack([X, X_test]), strata[rows], table.weights[rows])
            X, X_test = X - means[: len(train)], X_test - means[len(train) :]
            within = np.sqrt(shares @ X**2)
            scale = np.where(within > _ROUNDING * scale, within, np.inf)
        self._scale = _shared_by_levels(scale, design)
        #: The standardised training rows.
        self.regression, self.target_scale = table.family.regression(
            np.asfortranarray(X / self._scale),
            table.target_matrix(train),
            shares,
            table.offsets[train],
        )
        self.X_test = np.asfortranarray(X_test / self._scale)

    def _in_target_units(self, linear: Floats) -> Floats:
        return linear * self.target_scale.unit + self.target_scale.origin

    def in_table_units(self, standardised: Coefficients, columns: Any) -> Coefficients:
        """Convert coefficients of these standardised columns to those of the table's own."""
        coef = standardised.coef * self.target_scale.unit / self._scale[columns, None]
        intercept = self._in_target_units(standardised.intercept) - self._centre[columns] @ coef
        return Coefficients(coef, intercept)

    def test_predictions(self, standardised: Coefficients, columns: Any = slice(None)) -> Floats:
        """Predict the test rows, from coefficients of these standardised columns."""
        return self.table.family.predict(self._test_predictors(standardised, columns))

    def _test_predictors(self, standardised: Coefficients, columns: Any = slice(None)) -> Floats:
        linear = standardised.linear_predictors(self.X_test[:, columns])
        return self._in_target_units(linear) + self.table.offsets[self.test]

    def test_loss(self, standardised: Coefficients) -> float:
        """Return the test rows' mean squared error, log loss or deviance."""
        table, linear = self.table, self._test_predictors(standardised)
        return table.family.mean_loss(
            linear, table.target_matrix(self.test), table.weights[self.test]
        )


def _shared_by_levels(scale: Floats, design: Design) -> Floats:
    """Give the levels of a category one scale, or the rarest level would be shrunk least."""
    widths = np.diff(design.starts)
    squares = np.where(np.isinf(scale), 0, scale) ** 2
    common = np.repeat(np.sqrt(np.add.reduceat(squares, design.starts[:-1])), widths)
    return np.where((np.repeat(widths, widths) > 1) & (squares > 0), common, scale)
