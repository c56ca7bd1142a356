"""What Parquet and Feather share: typed columns, and what pandas recorded about them."""

import json
import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.io.source import RowBatch, Source, check_size, is_number

BATCH_CELLS = 2_000_000


class Columnar(Source):
    """The base class of readers whose library gives Arrow record batches.

    A subclass sets `description`, passes the schema and the number of rows to this constructor, and
    implements `_record_batches`.
    """

    def __init__(self, schema: pa.Schema, rows: int, categories: Collection[str] = ()) -> None:
        """`categories` names columns that were written as such, whatever `schema` now says."""
        check_size(rows, len(schema))
        try:
            metadata = schema.pandas_metadata or {}
        except ValueError:  # The columns are whole without it.
            metadata = {}
        columns = {column.get("field_name"): column for column in metadata.get("columns", [])}
        index = metadata.get("index_columns", [])
        self._stored_names = schema.names
        self._categories = {*categories}.union(
            name for name, column in columns.items() if column["pandas_type"] == "categorical"
        )
        self._period_frequencies = {
            name: match[1]
            for name, column in columns.items()
            if (match := re.fullmatch(r"period\[(.+)\]", column.get("numpy_type") or ""))
        }
        self._closed_sides = {field.name: side for field in schema if (side := _closed_side(field))}
        # An index that counts evenly is not stored, only described.
        self._range_indexes = {
            str(level["name"]): numbers
            for level in index
            if isinstance(level, dict) and level["name"] not in (None, *self._stored_names)
            if len(numbers := range(level["start"], level["stop"], level["step"])) == rows
        }
        self._raw_names = [*self._stored_names, *self._range_indexes]
        self.names = [name.strip() for name in self._raw_names]
        self.row_labels = frozenset(
            position
            for position, name in enumerate(self._raw_names)
            if name in (*index, *self._range_indexes) or re.fullmatch(r"__index_level_\d+__", name)
        )
        self.notes = []

    @abstractmethod
    def _record_batches(self, names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        """Yield the stored columns with these `names`, about so many `rows` at a time."""

    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        names = [self._raw_names[position] for position in positions]
        stored = [name for name in names if name not in self._range_indexes]
        stored = stored or self._stored_names[:1]  # Some column must give the number of rows.
        rows_read = 0
        for batch in filter(len, self._record_batches(stored, max(BATCH_CELLS // len(names), 1))):
            rows = np.arange(rows_read, rows_read + len(batch))
            yield RowBatch([self._column(batch, name, rows) for name in names], rows + 1)
            rows_read += len(batch)

    def _column(self, batch: pa.RecordBatch, name: str, rows: np.ndarray) -> pa.Array:
        """Return a batch's column, restoring pandas' index, periods, intervals and categories."""
        if name in self._range_indexes:
            return pa.array(self._range_indexes[name].start + self._range_indexes[name].step * rows)
        cells = batch[name]
        if pa.types.is_large_string(cells.type) or pa.types.is_string_view(cells.type):
            cells = cells.cast(pa.string())
        if name in self._closed_sides:
            return _intervals_as_words(cells, self._closed_sides[name])
        if pa.types.is_dictionary(cells.type) and pa.types.is_temporal(cells.type.value_type):
            return cells.dictionary_decode()
        if name in self._period_frequencies:
            counts = getattr(cells, "storage", cells)
            if pa.types.is_int64(counts.type):
                ordinals = counts.fill_null(pd.NaT.value).to_numpy()
                periods = pd.PeriodIndex.from_ordinals(
                    ordinals, freq=self._period_frequencies[name]
                )
                return pa.array(periods.to_timestamp())
        if name in self._categories and (is_number(cells.type) or pa.types.is_string(cells.type)):
            return cells.dictionary_encode()
        return cells


def _closed_side(field: pa.Field) -> str | None:
    """Return the closed side of a column of pandas' intervals of numbers. None for any other."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    metadata = field.metadata or {}
    if getattr(kind, "extension_name", "") == "pandas.interval":
        kind, closed = kind.storage_type, kind.closed
    elif metadata.get(b"ARROW:extension:name") == b"pandas.interval":  # It is not registered.
        closed = json.loads(metadata[b"ARROW:extension:metadata"])["closed"]
    else:
        return None
    return closed if is_number(kind.field("left").type) else None


def _intervals_as_words(cells: pa.Array, closed: Any) -> pa.Array:
    """Return intervals as a category, spelled as pandas prints them: (0, 3]."""
    if pa.types.is_dictionary(cells.type):
        return _intervals_as_words(cells.dictionary, closed).take(cells.indices)
    ends = getattr(cells, "storage", cells).to_pylist()
    words = [pair and str(pd.Interval(pair["left"], pair["right"], closed)) for pair in ends]
    return pa.array(words, pa.string()).dictionary_encode()
