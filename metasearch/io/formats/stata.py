"""Reading Stata's .dta files."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.data.limits import MAX_HELD_BYTES
from metasearch.data.names import folded, listed
from metasearch.io.content import FileContent
from metasearch.io.inference import numbers
from metasearch.io.inference.charset import explaining_decode_errors, guess_encoding
from metasearch.io.inference.text_column import as_text
from metasearch.io.options import ReadOptions
from metasearch.io.source import RowBatch, Source, check_size
from metasearch.support.errors import MetasearchError

_FIRST_UTF_8_RELEASE = 118
#: A column's labels, by the numbers that they stand for.
_Labels = dict[int, str]


class Stata(Source):
    """The reader of a Stata file, which it holds in memory."""

    description = "Stata"
    has_value_labels = True

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self.notes = []
        frame, labels = _read_frame(content)
        check_size(*frame.shape)
        self._rows, self._options = np.arange(len(frame)) + 1, options
        release = re.search(rb"<release>(\d+)", content.head(64))
        if release and int(release[1]) >= _FIRST_UTF_8_RELEASE:
            self._take_columns(frame, labels, str)
            return
        # An older file does not say how its text is encoded, and pandas takes it for Latin-1.
        self.format_options = ("encoding",)
        texts = frame.select_dtypes(exclude=["number", "datetime"])
        words = [str(word) for _, cells in texts.items() for word in cells.unique()]
        words += [label for of_column in labels for label in of_column.values()]
        raw = "\n".join([*frame, *words]).encode("latin-1", "replace")
        encoding = options.encoding or guess_encoding(raw, content.name, self.notes)

        def decode(word: object) -> str:
            return str(word).encode("latin-1", "replace").decode(encoding)

        with explaining_decode_errors(content.name, encoding):
            self._take_columns(frame, labels, decode)

    def _take_columns(
        self, frame: pd.DataFrame, labels: list[_Labels], decode: Callable[[object], str]
    ) -> None:
        self.names, self._columns = list(map(decode, frame)), []
        for name, (_, cells), of_column in zip(self.names, frame.items(), labels, strict=True):
            decoded = {code: decode(label) for code, label in of_column.items()}
            shown = self._labels_to_read(name, decoded)
            self._columns.append(_with_labels(_to_arrow(cells, decode), shown))

    def _labels_to_read(self, name: str, labels: _Labels) -> _Labels:
        """Return the labels that are read in place of their codes, and note what that changes."""
        is_numeric = folded(name) in map(folded, self._options.numeric)
        words = pd.Series(list(labels.values()), dtype="str")
        # pandas saves a category of numbers with those as the labels of 0, 1, 2 and so on.
        if not is_numeric or numbers.look_like_numbers(words, ".").all():
            if words.duplicated().any():
                self.notes.append(
                    f"Codes with one label are one level: {words[words.duplicated()].iloc[0]!r} "
                    f"in {name} (--numeric)."
                )
            return labels
        missing = {word.strip().lower() for word in self._options.missing}
        gaps = {code: label for code, label in labels.items() if label.strip().lower() in missing}
        if coded := [f"{code} for {label!r}" for code, label in labels.items() if code not in gaps]:
            self.notes.append(f"Read as codes in {name}: {listed(coded)} (--missing).")
        return gaps

    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        if len(self._rows):
            yield RowBatch([self._columns[position] for position in positions], self._rows)


def _read_frame(content: FileContent) -> tuple[pd.DataFrame, list[_Labels]]:
    """Read the columns with their codes, and for each the labels of the codes that it has."""
    if content.size > MAX_HELD_BYTES:
        raise MetasearchError(
            f"{content.name} is larger than the limit of {MAX_HELD_BYTES:,} bytes for Stata files. "
            "Export it as CSV or Parquet, or save a sample of its rows."
        )
    try:
        with (
            content.open() as stream,
            warnings.catch_warnings(action="ignore"),
            pd.read_stata(stream, iterator=True, convert_categoricals=False) as reader,
        ):
            frame, label_sets = reader.read(), reader.value_labels()
            # pandas cannot apply repeated labels, and does not publish which set a column has.
            set_names = reader._lbllist  # noqa: SLF001
    except MemoryError:
        raise
    except Exception as error:  # pandas lets through whatever a damaged file causes.
        cause = str(error).strip().split(". ")[0]
        raise MetasearchError(
            f"Cannot read the Stata file {content.name}: {cause}. Save it again, or export it as "
            "CSV."
        ) from error
    labels = []
    for (_, cells), set_name in zip(frame.items(), set_names, strict=True):
        label_set = label_sets.get(set_name, {}) if cells.dtype.kind in "if" else {}
        present = set(cells.unique()) if label_set else set()
        labels.append({int(code): label for code, label in label_set.items() if code in present})
    return frame, labels


def _to_arrow(cells: pd.Series, decode: Callable[[object], str]) -> pa.Array:
    if cells.dtype == np.float32:  # Stata's usual type. Its 0.1 is meant as 0.1, as it exports it.
        exact = pa.array(cells).cast(pa.float64())
        shortest = pa.array(cells).cast(pa.string()).cast(pa.float64())
        return pc.if_else(pc.equal(exact, pc.floor(exact)), exact, shortest)
    if cells.dtype.kind in "ifM":
        return pa.array(cells)
    codes, words = pd.factorize(cells)
    return pa.array(list(map(decode, words)), pa.string()).take(pa.array(codes, mask=codes < 0))


def _with_labels(codes: pa.Array, labels: _Labels) -> pa.Array:
    """Put the labels in place of their codes. The column is categorical if every code has one."""
    if not labels:
        return codes
    places = pc.index_in(codes.cast(pa.float64()), pa.array(list(labels), pa.float64()))
    words = pa.array(list(labels.values()), pa.string()).take(places)
    if words.null_count == codes.null_count:
        return words.dictionary_encode()
    # Where only some values have a label, such as 99 for "refused", the rest are still numbers.
    return pc.coalesce(words, as_text(codes).cast(pa.string()))
