"""What every file format offers: column names, and rows that can be read again in batches."""

import io
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from metasearch.data.limits import MAX_CELLS, MAX_COLUMNS
from metasearch.support.errors import MetasearchError

SMALL_FILE_BYTES = 32 << 20


class Content:
    """The input's bytes. A large file stays on disk, and must not change between readings."""

    def __init__(self, source: str) -> None:
        self.name = "standard input" if source == "-" else source
        self._path = Path(source).expanduser().absolute()
        self._held: bytes | None = None
        if source == "-":
            self._held = sys.stdin.buffer.read()
        elif self._path.is_dir():
            raise MetasearchError(f"{source} is a folder. Give the path of a table.")
        else:
            self._first_stamp = self._stamp()
            if self._first_stamp[0] <= SMALL_FILE_BYTES:
                self._held = self._path.read_bytes()
        self.size = self._first_stamp[0] if self._held is None else len(self._held)

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_size, status.st_mtime_ns

    def open(self) -> BinaryIO:
        if self._held is not None:
            return io.BytesIO(self._held)
        if not self._path.exists() or self._stamp() != self._first_stamp:
            raise MetasearchError(f"{self.name} changed while it was in use. Run again.")
        return self._path.open("rb")

    def head(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


class Batch(NamedTuple):
    columns: list[pa.Array]
    lines: np.ndarray  # where the user finds each row in the file


class Source(ABC):
    names: list[str]  # an unnamed column has ""
    notes: list[str]
    description: str
    #: Where rows without any cell were passed over, once the batches have been read.
    empty: frozenset[int] = frozenset()
    unit = "row"
    separator: str | None = None
    header_hint = ""  # what to try when the target is not among the names

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """All rows of the columns at `positions`, as the file has them."""

    def all_named(self) -> list[str]:
        return [name or f"column {number}" for number, name in enumerate(self.names, start=1)]

    def whole(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        batches = [batch.columns for batch in self.batches(positions)] if positions else []
        return [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]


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
