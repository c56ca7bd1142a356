"""Reading Feather files, also called Arrow IPC files."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from metasearch.io.content import FileContent
from metasearch.io.formats.columnar import Columnar
from metasearch.io.options import ReadOptions
from metasearch.support.errors import MetasearchError

_Opened = TypeVar("_Opened")


class Feather(Columnar):
    """The reader of a file in version 2 of Feather."""

    description = "Feather"

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self._content = content
        if content.head(4) == b"FEA1":
            raise MetasearchError(
                f"{content.name} is in version 1 of Feather, which Arrow is giving up. "
                "Save it in version 2, or as Parquet."
            )
        with content.open() as stream:
            try:
                file = ds.IpcFileFormat().make_fragment(stream)
                schema, rows = _open(
                    lambda: (file.physical_schema, file.count_rows(use_threads=False))
                )
            except (pa.ArrowException, OSError) as error:
                raise MetasearchError(
                    f"{content.name} is a damaged Feather file. Copy or save it again."
                ) from error
        super().__init__(schema, rows)

    def _record_batches(self, names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        with self._content.open() as stream:
            file = _open(lambda: pa.ipc.open_file(stream))
            for number in range(file.num_record_batches):
                batch = file.get_batch(number).select(names)
                yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))


def _open(read_schema: Callable[[], _Opened]) -> _Opened:
    """Call `read_schema`, if need be without pandas' type for intervals.

    Once pandas has registered that type, Arrow fails on a category of them, as `pd.cut` makes.
    """
    try:
        return read_schema()
    except TypeError:
        interval = pa.array(pd.arrays.IntervalArray.from_breaks([0, 1])).type
        pa.unregister_extension_type(interval.extension_name)
        try:
            return read_schema()
        finally:
            pa.register_extension_type(interval)
