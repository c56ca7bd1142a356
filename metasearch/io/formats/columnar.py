"""What Parquet and Feather share: typed columns, and what pandas recorded about them."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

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
        stored = [name for name in names if name not in self._range_indexes] or self._stored_names[
            :1
        ]
        rows_read = 0
        for batch in filter(len, self._record_batches(stored, max(BATCH_CELLS // len(names), 1))):
            rows = np.arange(rows_read, rows_read + len(batch))
            yield RowBatch([self._column(batch, name, rows) for name in names], rows + 1)
            rows_read += len(batch)

    def _column(self, batch: pa.RecordBatch, name: str, rows: np.ndarray) -> pa.Array:
        """Return a column of the batch, restoring pandas' index, periods and categories."""
        if name in self._range_indexes:
            return pa.array(self._range_indexes[name].start + self._range_indexes[name].step * rows)
        cells = batch[name]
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
