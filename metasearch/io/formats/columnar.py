"""What Parquet and Feather share: typed columns, and what pandas recorded about them."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.io.source import Batch, Source, check_size, is_number

BATCH_CELLS = 2_000_000


class Columnar(Source):
    def __init__(self, schema: pa.Schema, rows: int, categories: Collection[str] = ()) -> None:
        """`categories` are columns that were such when written, whatever `schema` now says."""
        check_size(rows, len(schema))
        try:
            recorded = schema.pandas_metadata or {}
        except ValueError:  # The columns are whole without it.
            recorded = {}
        columns = {one.get("field_name"): one for one in recorded.get("columns", [])}
        index = recorded.get("index_columns", [])
        self._stored = schema.names
        self._categories = {*categories}.union(
            name for name, one in columns.items() if one["pandas_type"] == "categorical"
        )
        self._periods = {
            name: match[1]
            for name, one in columns.items()
            if (match := re.fullmatch(r"period\[(.+)\]", one.get("numpy_type") or ""))
        }
        # An index that counts evenly is not stored, only described.
        self._counted = {
            str(one["name"]): numbers
            for one in index
            if isinstance(one, dict) and one["name"] not in (None, *self._stored)
            if len(numbers := range(one["start"], one["stop"], one["step"])) == rows
        }
        self._every = [*self._stored, *self._counted]
        self.names = [name.strip() for name in self._every]
        self.row_labels = frozenset(
            position
            for position, name in enumerate(self._every)
            if name in (*index, *self._counted) or re.fullmatch(r"__index_level_\d+__", name)
        )
        self.notes = []

    @abstractmethod
    def _record_batches(self, names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        """The stored columns, about so many `rows` at a time."""

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        names = [self._every[position] for position in positions]
        stored = [name for name in names if name not in self._counted] or self._stored[:1]
        done = 0
        for batch in filter(len, self._record_batches(stored, max(BATCH_CELLS // len(names), 1))):
            rows = np.arange(done, done + len(batch))
            yield Batch([self._column(batch, name, rows) for name in names], rows + 1)
            done += len(batch)

    def _column(self, batch: pa.RecordBatch, name: str, rows: np.ndarray) -> pa.Array:
        if name in self._counted:
            return pa.array(self._counted[name].start + self._counted[name].step * rows)
        cells = batch[name]
        if pa.types.is_dictionary(cells.type) and pa.types.is_temporal(cells.type.value_type):
            return cells.dictionary_decode()
        if name in self._periods:
            counts = getattr(cells, "storage", cells)
            if pa.types.is_int64(counts.type):
                ordinals = counts.fill_null(pd.NaT.value).to_numpy()
                periods = pd.PeriodIndex.from_ordinals(ordinals, freq=self._periods[name])
                return pa.array(periods.to_timestamp())
        if name in self._categories and (is_number(cells.type) or pa.types.is_string(cells.type)):
            return cells.dictionary_encode()
        return cells
