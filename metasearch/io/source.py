"""The interface of a format's reader: column names, and rows that can be read again in batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from metasearch.data.limits import MAX_CELLS, MAX_COLUMNS
from metasearch.data.names import listed
from metasearch.support.errors import MetasearchError


class RowBatch(NamedTuple):
    """Some consecutive rows of some columns."""

    columns: list[pa.Array]
    lines: np.ndarray  # where the user finds each row in the file, counted from 1


class Source(ABC):
    """An open table in some file format: the base class of every reader.

    A subclass sets `names`, `notes` and `description`, and implements `_batches`. The other
    attributes are optional.
    """

    #: The header's names; an unnamed column has "".
    names: list[str]
    #: Sentences for the user about what was guessed.
    notes: list[str]
    #: The format as the user is told it, then after a semicolon any flags that would change it.
    description: str
    #: The rows whose cells are all empty, and the lines of text that have no cell at all. They are
    #: in no batch, and are complete once the batches have been read.
    empty_rows: frozenset[int] = frozenset()
    blank_lines: frozenset[int] = frozenset()
    #: The lines that are not data, such as totals. They are in no batch.
    excluded_lines: Sequence[int] = ()
    #: The positions of columns that name the rows, and describe nothing.
    row_labels: frozenset[int] = frozenset()
    #: Which of the options that depend on the format apply to this one, such as "sheet".
    format_options: tuple[str, ...] = ()
    #: Whether a number can have a label, which is read in its place unless --numeric names it.
    has_value_labels = False
    #: What messages call a row of the file.
    row_noun = "row"
    #: The character between cells, in a text file.
    separator: str | None = None
    #: What to try when the target is not among the names.
    header_hint = ""

    @abstractmethod
    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        """Yield all rows of the columns at `positions`, from the start at every call."""

    def batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        """Yield the columns at `positions` as the file has them, without the `excluded_lines`."""
        for batch in self._batches(positions):
            kept = ~np.isin(batch.lines, self.excluded_lines)
            if kept.all():
                yield batch
            elif kept.any():
                yield RowBatch([cells.filter(kept) for cells in batch.columns], batch.lines[kept])

    def column_names(self) -> list[str]:
        """Return the names, with one such as "column 3" for each unnamed column."""
        return [name or f"column {number}" for number, name in enumerate(self.names, start=1)]

    def places(self, lines: Sequence[int] | np.ndarray) -> str:
        """Name some rows as a message does, such as "lines 3, 4"."""
        return f"{self.row_noun}{'s' if len(lines) > 1 else ''} {listed(lines)}"

    def read_columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """Read the whole of the columns at `positions` into memory."""
        batches = [batch.columns for batch in self.batches(positions)] if positions else []
        return [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that has more columns or cells than the limits allow."""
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
