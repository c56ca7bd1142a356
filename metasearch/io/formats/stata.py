"""Reading Stata's .dta files."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data.limits import MAX_HELD_BYTES
from metasearch.io.content import FileContent
from metasearch.io.inference.charset import explaining_decode_errors, guess_encoding
from metasearch.io.options import ReadOptions
from metasearch.io.source import RowBatch, Source, check_size
from metasearch.support.errors import MetasearchError

_FIRST_UTF_8_RELEASE = 118


class Stata(Source):
    """The reader of a Stata file, which it holds in memory."""

    description = "Stata"

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self.notes = []
        frame = _read_frame(content)
        check_size(*frame.shape)
        self.names, self._rows = list(frame), np.arange(len(frame)) + 1
        release = re.search(rb"<release>(\d+)", content.head(64))
        if release and int(release[1]) >= _FIRST_UTF_8_RELEASE:
            self._columns = [_to_arrow(cells, str) for _, cells in frame.items()]
            return
        # An older file does not say how its text is encoded, and pandas takes it for Latin-1.
        self.format_options = ("encoding",)
        texts = frame.select_dtypes(exclude=["number", "datetime"])
        words = (str(word) for _, cells in texts.items() for word in cells.unique())
        raw = "\n".join([*self.names, *words]).encode("latin-1", "replace")
        encoding = options.encoding or guess_encoding(raw, content.name, self.notes)

        def decode(word: object) -> str:
            return str(word).encode("latin-1", "replace").decode(encoding)

        with explaining_decode_errors(content.name, encoding):
            self.names = list(map(decode, self.names))
            self._columns = [_to_arrow(cells, decode) for _, cells in frame.items()]

    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        if len(self._rows):
            yield RowBatch([self._columns[position] for position in positions], self._rows)


def _read_frame(content: FileContent) -> pd.DataFrame:
    if content.size > MAX_HELD_BYTES:
        raise MetasearchError(
            f"{content.name} is larger than the limit of {MAX_HELD_BYTES:,} bytes for Stata files. "
            "Export it as CSV or Parquet, or save a sample of its rows."
        )
    try:
        with content.open() as stream, warnings.catch_warnings(action="ignore"):
            return pd.read_stata(stream)
    except MemoryError:
        raise
    except Exception as error:  # pandas lets through whatever a damaged file causes.
        cause = str(error).strip().split(". ")[0]
        raise MetasearchError(
            f"Cannot read the Stata file {content.name}: {cause}. Save it again, or export it as "
            "CSV."
        ) from error


def _to_arrow(cells: pd.Series, decode: Callable[[object], str]) -> pa.Array:
    """Convert a column to Arrow. It is categorical if all of its values have labels."""
    if cells.dtype == np.float32:  # Stata's usual type. Its 0.1 is meant as 0.1, as it exports it.
        return pa.array(cells).cast(pa.string()).cast(pa.float64())
    if cells.dtype.kind in "ifM":
        return pa.array(cells)
    codes, values = pd.factorize(cells)
    words = pa.array([decode(_as_word(value)) for value in values], pa.string())
    levels = pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), words)
    # Where only some values have a label, such as 99 for "refused", the rest are still numbers.
    labelled = cells.dtype == "category" and all(isinstance(value, str) for value in values)
    return levels if labelled else levels.dictionary_decode()


def _as_word(value: object) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")
