"""Parquet files."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from metasearch.io.source import Batch, Content, Source, check_size
from metasearch.support.errors import MetasearchError

BATCH_CELLS = 2_000_000


class Parquet(Source):
    description = "Parquet"

    def __init__(self, content: Content) -> None:
        self._content = content
        self.notes = []
        with content.open() as stream:
            try:
                file = pq.ParquetFile(stream)
            except (pa.ArrowException, OSError) as error:
                raise MetasearchError(f"{content.name} is a damaged Parquet file.") from error
            self.names = [name.strip() for name in file.schema_arrow.names]
            check_size(file.metadata.num_rows, len(self.names))

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        with self._content.open() as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            stored = file.schema_arrow.names
            names, row = [stored[position] for position in positions], 1
            size = max(BATCH_CELLS // len(names), 1)
            for batch in file.iter_batches(size, columns=names, use_threads=False):
                yield Batch([batch[name] for name in names], np.arange(row, row + len(batch)))
                row += len(batch)
