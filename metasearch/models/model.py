"""A fitted model with the encoding of its columns: from a raw table to predictions."""

import dataclasses
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data import design_matrix
from metasearch.data.fitted_columns import Column
from metasearch.data.inputs import as_table, column_of
from metasearch.data.interactions import Term
from metasearch.data.names import listed
from metasearch.models.penalised import Line, as_predictions
from metasearch.models.rates import rates
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    target: str
    #: In the order of the probabilities' columns. None for a number.
    classes: NDArray | None
    _columns: tuple[Column, ...]
    #: Which of the columns' encoded numbers the predictor takes.
    _inputs: tuple[int, ...]
    #: A `Line`, or a fitted estimator whose classes count from 0.
    _predictor: Any
    _keeps_gaps: bool = False
    #: The width of the table that it was fitted on and its columns' places, if that was in Python.
    _layout: tuple[int, tuple[int, ...]] | None = None
    #: "poisson" predicts a mean count, and "cox" a risk relative to the average row's.
    family: str | None = None
    #: Further inputs, each the product of two of `_inputs` less their centres. None is always 0.
    _products: tuple[tuple[int, int, float, float] | None, ...] = ()

    @property
    def features(self) -> list[str]:
        """The only columns that it needs."""
        return [column.name for column in self._columns]

    def __repr__(self) -> str:
        return f"<Model of {self.target} from {listed(self.features)}>"

    def predict(self, X: Any) -> NDArray:
        """A DataFrame's columns are found by name. An array needs all that `fit` had."""
        return self._decided(self._warning(X))

    def predict_proba(self, X: Any) -> Floats:
        if self.classes is None:
            raise MetasearchError(f"This model predicts {self.target}, which has no classes.")
        return self._warning(X)

    def _decided(self, predictions: Floats) -> NDArray:
        return predictions if self.classes is None else self.classes[predictions.argmax(axis=1)]

    def _warning(self, X: Any) -> Floats:
        predictions, notes = self._apply(X)
        for note in notes:
            warnings.warn(note, UserWarning, stacklevel=3)
        return predictions

    def _apply(self, X: Any) -> tuple[Floats, list[str]]:
        """Numbers or probabilities, and what the user should know about them."""
        X = as_table(X)
        places = zip(self._columns, self._places(X), strict=True)
        blocks, notes = zip(*(one.encode(column_of(X, at)) for one, at in places), strict=True)
        matrix = np.hstack(blocks)[:, self._inputs]
        products = [_product(matrix, factors) for factors in self._products]
        if not self._keeps_gaps:
            fill = np.concatenate([one.fill for one in self._columns])
            matrix = design_matrix.filled(matrix, fill[list(self._inputs)])
        count = 0 if self.classes is None else len(self.classes)
        matrix = np.column_stack([matrix, *products]) if products else matrix
        predictions = predictions_of(self._predictor, matrix, count)
        return rates(predictions) if self.family else predictions, [n for own in notes for n in own]

    def _labels(self) -> list[str]:
        """Of the predictor's inputs."""
        every = [label for column in self._columns for label in column.labels]
        labels = [every[at] for at in self._inputs]

        def factor(at: int, centre: float) -> str:
            return f"({labels[at]} {'+-'[centre > 0]} {abs(centre):.6g})" if centre else labels[at]

        return labels + [
            f"{factor(*one[::2])}:{factor(*one[1::2])}" if one else "(unseen levels)"
            for one in self._products
        ]

    def _multiplying(self, terms: Mapping[str, Term]) -> Self:
        """It was fitted on a table that ends with these terms. Now it makes them by itself."""
        columns = tuple(column for column in self._columns if column.name not in terms)
        places = {label: at for at, label in enumerate(x for one in columns for x in one.labels)}
        products = tuple(
            (places[a], places[b], *centres) if a in places and b in places else None
            for term in (terms[name] for name in self.features if name in terms)
            for (a, b), centres in zip(term.labels, term.centres, strict=True)
        )
        layout = self._layout and (self._layout[0] - len(terms), self._layout[1][: len(columns)])
        inputs = self._inputs[: len(self._inputs) - len(products)]
        return dataclasses.replace(
            self, _columns=columns, _inputs=inputs, _layout=layout, _products=products
        )

    def _places(self, X: Any) -> list[int]:
        if isinstance(X, pd.DataFrame):
            names = list(map(str, X.columns))
            if absent := [name for name in self.features if name not in names]:
                needed = listed(self.features, 50)
                raise MetasearchError(
                    f"The table lacks {listed(absent)}. The model needs {needed}."
                )
            for name in self.features:
                if names.count(name) > 1:
                    raise MetasearchError(f"Two columns are named {name!r}. Rename one of them.")
            return [names.index(name) for name in self.features]
        if self._layout is None or self._layout[0] != X.shape[1]:
            whole = f", or an array of all {self._layout[0]} columns" if self._layout else ""
            raise MetasearchError(f"Pass a DataFrame with {listed(self.features, 50)}{whole}.")
        return list(self._layout[1])


def _product(matrix: Floats, factors: tuple[int, int, float, float] | None) -> Floats:
    """A gap counts as the centre."""
    if factors is None:
        return np.zeros(len(matrix))
    return np.nan_to_num(matrix[:, list(factors[:2])] - factors[2:]).prod(axis=1)


def predictions_of(predictor: Any, matrix: Floats, n_classes: int) -> Floats:
    if isinstance(predictor, Line):
        return as_predictions(predictor.at(matrix), n_classes > 0)
    # LightGBM makes up names for an array's columns, and then misses them.
    with filters_kept(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if not n_classes:
            return np.ravel(predictor.predict(matrix)).astype(float)
        chances = np.zeros((len(matrix), n_classes))  # Its rows may have lacked a class.
        seen = predictor.classes_
        chances[:, seen] = predictor.predict_proba(matrix)[:, : len(seen)]
    return chances
