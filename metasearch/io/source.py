"""What every file format offers: column names, and rows that can be read again in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metasearch.data.limits import MAX_CELLS, MAX_COLUMNS
from metasearch.support.errors import MetasearchError


class Batch(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray  # where the user finds each row in the file


class Source(ABC):
    names: list[str]  # an unnamed column has ""
    notes: list[str]
    description: str
    #: Where rows without any cell were passed over, once the batches have been read.
    empty: frozenset[int] = frozenset()
    #: Where rows stand that are not data, and are in no batch.
    left_out: Sequence[int] = ()
    #: The positions of columns that name the rows, and describe nothing.
    row_labels: frozenset[int] = frozenset()
    #: Which of the options that depend on the format apply to this one.
    flags: tuple[str, ...] = ()
    unit = "row"
    separator: str | None = None
    header_hint = ""  # what to try when the target is not among the names

    @abstractmethod
    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]: ...

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """The rows of the columns at `positions`, as the file has them."""
        for batch in self._batches(positions):
            kept = ~np.isin(batch.lines, self.left_out)
            if kept.all():
                yield batch
            elif kept.any():
                yield Batch([cells.filter(kept) for cells in batch.columns], batch.lines[kept])

    def all_named(self) -> list[str]:
        return [name or f"column {number}" for number, name in enumerate(self.names, start=1)]

    def whole(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        batches = [batch.columns for batch in self.batches(positions)] if positions else []
        return [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise MetasearchError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a table with fewer columns."
        )
    if rows * columns > MAX_CELLS:
        raise MetasearchError(
            f"The table has about {rows:,} rows of {columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Save a sample of its rows."
        )
