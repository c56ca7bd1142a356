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
from metasearch.learners.nesting import copied
from metasearch.support.errors import MetasearchError, unknown


class View(ABC):
    #: The features that were turned into a column for each level.
    encoded: frozenset[str] = frozenset()

    def __init__(self, y: Any, labelled: bool) -> None:
        self.y = y
        #: The estimator sees these names too.
        self.labelled = labelled
        self._derived: dict[str, View] = {}

    @abstractmethod
    def data(self) -> Any: ...

    @abstractmethod
    def _names(self) -> Sequence[str]: ...

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self._names()))

    @cached_property
    def where(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            found.setdefault(name, []).append(place)
        return found

    def after(self, key: str, step: Any) -> "View":
        """What a pipeline's step makes of these columns."""
        if not hasattr(step, "transform"):  # "passthrough", or a step that changes only rows.
            return self
        return self._derived.setdefault(key, _Transformed(self, step))

    def part(self, key: str, selections: list[Any], rest: bool = False) -> "View":
        """The columns that a `ColumnTransformer` selects, or with `rest` those that it does not."""
        return self._derived.setdefault(key, _Part(self, selections, rest))

    def places(self, selection: Any) -> list[int]:
        """Of names, positions, a mask, a slice, or a function that gives one of these."""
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
        if len(values) != len(self.names):
            raise MetasearchError(f"It has {len(values)} values for {len(self.names)} columns.")

    def _place(self, column: Any) -> int:
        width = len(self.names)
        if isinstance(column, str):
            if column not in self.where:
                raise unknown("column", column, self.names)
            return self.where[column][0]
        if not -width <= column < width:
            raise MetasearchError(f"There is no position {column} among {width} columns.")
        return int(column) % width


class Table(View):
    """Some rows of a table, or all. A feature's name is repeated for each of its levels."""

    def __init__(self, X: Any, y: Any, names: Sequence[str], rows: Any = None) -> None:
        labelled = isinstance(X, pd.DataFrame) and all(isinstance(x, str) for x in X.columns)
        super().__init__(y, labelled)
        self._X, self._given, self._rows = X, names, rows

    def data(self) -> Any:
        return self._X if self._rows is None else take_rows(self._X, self._rows)

    def _names(self) -> Sequence[str]:
        return self._given


class _Transformed(View):
    def __init__(self, source: View, step: Any) -> None:
        super().__init__(source.y, source.labelled)
        self._source, self._step = source, step

    @cached_property
    def _fitted(self) -> Any:
        return copied(self._step).fit(self._source.data(), self.y)

    def data(self) -> Any:
        made = self._fitted.transform(self._source.data())
        # Names that scikit-learn makes up for an array, such as x0, shift with the subset.
        return made.set_axis(self.names, axis=1) if isinstance(made, pd.DataFrame) else made

    def _names(self) -> Sequence[str]:
        source = self._source
        try:
            return self._fitted.get_feature_names_out(source.names)
        except (AttributeError, TypeError):
            made = self._fitted.transform(source.data())
        if hasattr(made, "columns") and source.labelled:
            return made.columns
        if made.shape[1] == len(source.names):
            return source.names
        raise MetasearchError(
            f"{type(self._step).__name__}, which comes before it, does not say which columns it "
            "makes. Give it get_feature_names_out (or feature_names_out=)."
        )


class _Part(View):
    def __init__(self, source: View, selections: list[Any], rest: bool) -> None:
        super().__init__(source.y, source.labelled)
        self._source, self._selections, self._rest = source, selections, rest

    @cached_property
    def _places(self) -> list[int]:
        source = self._source
        taken = [place for one in self._selections for place in source.places(one)]
        return sorted(set(range(len(source.names))) - set(taken)) if self._rest else taken

    def data(self) -> Any:
        return take_columns(self._source.data(), self._places)

    def _names(self) -> Sequence[str]:
        return [self._source.names[place] for place in self._places]
