"""From a raw table to the inputs of a fitted model. Pickled estimators name this module."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from metasearch.data.coding import fill_gaps
from metasearch.data.fitted_columns import Column, learn_column
from metasearch.data.inputs import as_table, check_rows, column_of, names_of
from metasearch.data.interactions import Term
from metasearch.data.names import listed
from metasearch.support.arrays import Flags, Floats
from metasearch.support.errors import MetasearchError

#: The places of two inputs, and the centre that is taken from each. None stands for a product of
#: levels that the training rows lacked, which is always 0.
Product = tuple[int, int, float, float] | None


@dataclass(frozen=True)
class Encoder:
    """Finds a model's columns in new rows, and encodes them as the training rows were."""

    columns: tuple[Column, ...]
    #: Which of the columns' encoded numbers the model takes.
    inputs: tuple[int, ...]
    #: The model takes NaN, so gaps are not filled.
    keeps_gaps: bool = False
    #: For arrays: the width of the training table, and the places of `columns` in it.
    layout: tuple[int, tuple[int, ...]] | None = None
    #: Further inputs, which follow `inputs`.
    products: tuple[Product, ...] = ()
    #: A column that is added to the linear predictor, and one that multiplies the prediction.
    offset: Column | None = None
    exposure: Column | None = None

    @classmethod
    def learn(cls, X: Any, weights: Floats, flags: Flags, keeps_gaps: bool) -> Self:
        """Learn the flagged columns of a training table."""
        names, places = names_of(X), tuple(np.flatnonzero(flags).tolist())
        columns = tuple(
            learn_column(names[place], column_of(X, place), weights) for place in places
        )
        inputs = tuple(range(sum(len(column.fill) for column in columns)))
        return cls(columns, inputs, keeps_gaps, (len(names), places))

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def needed(self) -> tuple[Column, ...]:
        """Every column that new rows must have: the features, then any offset and exposure."""
        return *self.columns, *filter(None, (self.offset, self.exposure))

    @property
    def fill_values(self) -> Floats:
        """For each of `inputs`, what stands in for a gap or an unseen level."""
        return np.concatenate([column.fill for column in self.columns])[list(self.inputs)]

    def encode(self, X: Any) -> tuple[Floats, list[str]]:
        """Return the model's inputs for these rows, and warnings about them."""
        X = as_table(X)
        blocks, notes = [], []
        places = self._places_in(X)[: len(self.columns)]
        for column, place in zip(self.columns, places, strict=True):
            block, warnings = column.encode(column_of(X, place))
            blocks.append(block)
            notes += warnings
        matrix = np.hstack(blocks)[:, self.inputs]
        products = [_multiply(matrix, product) for product in self.products]
        if not self.keeps_gaps:
            matrix = fill_gaps(matrix, self.fill_values)
        return np.column_stack([matrix, *products]) if products else matrix, notes

    def offsets_and_exposures(self, X: Any) -> tuple[Floats | float, Floats | float]:
        """Return these rows' offsets and exposures: 0 and 1, if the model has none."""

        def known(column: Column) -> Floats:
            table = as_table(X)
            cells = column_of(table, self._places_in(table)[self.needed.index(column)])
            numbers = column.encode(cells)[0][:, 0]
            check_rows(column.name, np.isnan(numbers), "missing", "The model cannot guess it.")
            return numbers

        offsets = known(self.offset) if self.offset else 0.0
        if self.exposure is None:
            return offsets, 1.0
        exposures = known(self.exposure)
        check_rows(self.exposure.name, exposures < 0, "negative", "An exposure cannot be.")
        return offsets, exposures

    def labels(self) -> list[str]:
        """Return a name for each of the model's inputs."""
        every = [label for column in self.columns for label in column.labels]
        labels = [every[place] for place in self.inputs]

        def factor(place: int, centre: float) -> str:
            if not centre:
                return labels[place]
            return f"({labels[place]} {'-' if centre > 0 else '+'} {abs(centre):.12g})"

        def product_label(product: Product) -> str:
            if product is None:
                return "(unseen levels)"
            first, second, first_centre, second_centre = product
            return f"{factor(first, first_centre)}:{factor(second, second_centre)}"

        return labels + [product_label(product) for product in self.products]

    def making_terms(self, terms: Mapping[str, Term]) -> Self:
        """Return an encoder that computes these interactions itself, from the plain columns.

        This one was learnt from a table whose last columns are the `terms`.
        """
        columns = tuple(column for column in self.columns if column.name not in terms)
        labels = [label for column in columns for label in column.labels]
        places = {label: place for place, label in enumerate(labels)}
        products = tuple(
            (places[a], places[b], *centres) if a in places and b in places else None
            for term in (terms[name] for name in self.features if name in terms)
            for (a, b), centres in zip(term.labels, term.centres, strict=True)
        )
        layout = self.layout and (self.layout[0] - len(terms), self.layout[1][: len(columns)])
        inputs = self.inputs[: len(self.inputs) - len(products)]
        return dataclasses.replace(
            self, columns=columns, inputs=inputs, layout=layout, products=products
        )

    def _places_in(self, X: Any) -> list[int]:
        """Find the columns: in a DataFrame by name, and in an array by their place in training."""
        wanted = [column.name for column in self.needed]
        needed = listed(wanted, 50)
        if not isinstance(X, pd.DataFrame):
            if self.layout is None or self.layout[0] != X.shape[1]:
                whole = f", or an array of all {self.layout[0]} columns" if self.layout else ""
                raise MetasearchError(f"Pass a DataFrame with {needed}{whole}.")
            return list(self.layout[1])
        names = list(map(str, X.columns))
        if absent := [name for name in wanted if name not in names]:
            raise MetasearchError(f"The table lacks {listed(absent)}. The model needs {needed}.")
        for name in wanted:
            if names.count(name) > 1:
                raise MetasearchError(f"Two columns are named {name!r}. Rename one of them.")
        return [names.index(name) for name in wanted]


def _multiply(matrix: Floats, product: Product) -> Floats:
    """Compute one product of two centred inputs. A gap counts as the centre."""
    if product is None:
        return np.zeros(len(matrix))
    return np.nan_to_num(matrix[:, list(product[:2])] - product[2:]).prod(axis=1)
