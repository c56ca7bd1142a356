"""The columns that an estimator is given, at any depth of a pipeline.

A column keeps its name in every subset, so names tie a subset's columns to the whole table's.
Nothing is fitted or computed until a name is asked for.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metasearch.data.inputs import take_columns, take_rows
from metasearch.learners.nesting import safe_clone
from metasearch.support.errors import MetasearchError, unknown


class ColumnView(ABC):
    """The columns at one point of a pipeline: their names and, on demand, their values."""

    #: The features that were turned into a column for each level.
    one_hot_encoded: frozenset[str] = frozenset()

    def __init__(self, y: Any, has_labels: bool) -> None:
        self.y = y
        #: Whether the estimator sees these names too, as the labels of a data frame.
        self.has_labels = has_labels
        self._derived: dict[str, ColumnView] = {}

    @abstractmethod
    def data(self) -> Any:
        """Return the values of these columns."""

    @abstractmethod
    def _names(self) -> Sequence[str]:
        """Work out the name of each column."""

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self._names()))

    @cached_property
    def positions_of(self) -> dict[str, list[int]]:
        """The positions that have each name. A one-hot encoded feature has several."""
        positions: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            positions.setdefault(name, []).append(place)
        return positions

    def after(self, key: str, step: Any) -> "ColumnView":
        """Return the view of what a pipeline's step makes of these columns, cached under `key`."""
        if not hasattr(step, "transform"):  # "passthrough", or a step that changes only rows.
            return self
        return self._derived.setdefault(key, _TransformedView(self, step))

    def part(self, key: str, selections: list[Any], rest: bool = False) -> "ColumnView":
        """Return the view of a `ColumnTransformer`'s `selections`, or with `rest` of the others."""
        return self._derived.setdefault(key, _SelectedView(self, selections, rest))

    def places(self, selection: Any) -> list[int]:
        """Convert names, positions, a mask, a slice, or a function that gives one, to positions."""
        if callable(selection):
            selection = selection(self.data())
        everything = np.arange(len(self.names))
        if isinstance(selection, slice):
            start, stop = selection.start, selection.stop
            start = self._place(start) if isinstance(start, str) else start
            stop = self._place(stop) + 1 if isinstance(stop, str) else stop
            return everything[start : stop : selection.step].tolist()
        items = [selection] if np.isscalar(selection) else list(selection)
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            self.require_one_each(items)
            return everything[np.array(items)].tolist()
        return [self._place(item) for item in items]

    def require_one_each(self, values: Sequence[Any]) -> None:
        """Refuse `values` unless there is one for each column."""
        if len(values) != len(self.names):
            raise MetasearchError(f"It has {len(values)} values for {len(self.names)} columns.")

    def _place(self, column: Any) -> int:
        width = len(self.names)
        if isinstance(column, str):
            if column not in self.positions_of:
                raise unknown("column", column, self.names)
            return self.positions_of[column][0]
        if not -width <= column < width:
            raise MetasearchError(f"There is no position {column} among {width} columns.")
        return int(column) % width


class TableView(ColumnView):
    """The columns of a table itself, with some of its `rows` or all.

    A feature's name is repeated for each of its levels.
    """

    def __init__(self, X: Any, y: Any, names: Sequence[str], rows: Any = None) -> None:
        has_labels = isinstance(X, pd.DataFrame) and all(
            isinstance(label, str) for label in X.columns
        )
        super().__init__(y, has_labels)
        self._X, self._column_names, self._rows = X, names, rows

    def data(self) -> Any:
        return self._X if self._rows is None else take_rows(self._X, self._rows)

    def _names(self) -> Sequence[str]:
        return self._column_names


class _TransformedView(ColumnView):
    """The output of a pipeline's step, which is fitted when first needed."""

    def __init__(self, source: ColumnView, step: Any) -> None:
        super().__init__(source.y, source.has_labels)
        self._source, self._step = source, step

    @cached_property
    def _fitted(self) -> Any:
        return safe_clone(self._step).fit(self._source.data(), self.y)

    def data(self) -> Any:
        output = self._fitted.transform(self._source.data())
        # Names that scikit-learn makes up for an array, such as x0, shift with the subset.
        return output.set_axis(self.names, axis=1) if isinstance(output, pd.DataFrame) else output

    def _names(self) -> Sequence[str]:
        source = self._source
        try:
            return self._fitted.get_feature_names_out(source.names)
        except (AttributeError, TypeError):
            output = self._fitted.transform(source.data())
        if hasattr(output, "columns") and source.has_labels:
            return output.columns
        if output.shape[1] == len(source.names):
            return source.names
        raise MetasearchError(
            f"{type(self._step).__name__}, which comes before it, does not say which columns it "
            "makes. Give it get_feature_names_out (or feature_names_out=)."
        )


class _SelectedView(ColumnView):
    """Some of the columns of another view."""

    def __init__(self, source: ColumnView, selections: list[Any], rest: bool) -> None:
        super().__init__(source.y, source.has_labels)
        self._source, self._selections, self._rest = source, selections, rest

    @cached_property
    def _places(self) -> list[int]:
        source = self._source
        taken = [place for selection in self._selections for place in source.places(selection)]
        return sorted(set(range(len(source.names))) - set(taken)) if self._rest else taken

    def data(self) -> Any:
        return take_columns(self._source.data(), self._places)

    def _names(self) -> Sequence[str]:
        return [self._source.names[place] for place in self._places]
