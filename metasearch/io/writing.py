"""Writing some of a table's columns, with the user's own values."""

import csv
import math
import os
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.data.limits import EXACT_INTEGERS
from metasearch.io.inference import numbers
from metasearch.io.inference.text_column import TextColumn, as_text
from metasearch.io.reading import Table
from metasearch.support.errors import MetasearchError
from metasearch.support.files import check_destination, replacing

SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
#: Excel's limits.
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_CHARACTERS, SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15
SHEET_FIRST_YEAR = 1900
_ROWS_AT_A_TIME = 100_000


def check_output(path: str | os.PathLike[str], inputs: Sequence[str]) -> None:
    """Refuse, before any work, a path that `write_columns` cannot or must not write."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise MetasearchError(f"Cannot write {path}: its name must end in {', '.join(SUFFIXES)}.")
    check_destination(path, inputs)


def write_columns(table: Table, columns: Sequence[str], path: str | os.PathLike[str]) -> None:
    """Write the input's `columns`, less any totals, in the format that `path`'s suffix names."""
    check_output(path, ())
    names = list(dict.fromkeys(table.column(name) for name in columns))
    positions = [table.names.index(name) for name in names]
    if _is_text(path):
        _write_text(names, (batch.columns for batch in table.source.batches(positions)), path)
    else:
        stored = zip(names, table.source.read_columns(positions), strict=True)
        write_table(
            pa.table({name: _restore_type(table, name, cells) for name, cells in stored}), path
        )


def write_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """Write an Arrow table, in the format that the suffix of `path` names."""
    if _is_text(path):
        batches = (batch.columns for batch in table.to_batches(_ROWS_AT_A_TIME))
        return _write_text(table.column_names, batches, path)
    with replacing(path) as scratch:
        if Path(path).suffix.lower() == ".xlsx":
            _write_sheet(table, scratch)
        else:
            import pyarrow.parquet as pq

            pq.write_table(table, scratch)


def _is_text(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv")


def _write_text(
    names: Sequence[str], batches: Iterable[Sequence[pa.Array]], path: str | os.PathLike[str]
) -> None:
    separator = "," if Path(path).suffix.lower() == ".csv" else "\t"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        # The writer quotes a cell's \r only if lines end in one, so it is cut off afterwards.
        lines = SimpleNamespace(write=lambda line: stream.write(line.removesuffix("\r\n") + "\n"))
        writer = csv.writer(lines, delimiter=separator, lineterminator="\r\n")
        writer.writerow(names)
        for columns in batches:
            writer.writerows(zip(*(as_text(cells).to_pylist() for cells in columns), strict=True))


def _restore_type(table: Table, name: str, cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Turn text that was read as numbers into numbers, unless that would lose something."""
    if not pa.types.is_string(cells.type):
        return cells
    if name in table.frame and table.frame[name].dtype.kind in "if":
        words = TextColumn(cells, ())
        values = numbers.parse(words.distinct, table.decimal_marks.get(name, "."))
        padded = words.distinct.str.fullmatch(numbers.ZERO_PADDED).any()
        if not padded and (abs(values[~words.gap]) < EXACT_INTEGERS).all():
            whole = (values == np.rint(values))[~words.gap].all()
            floats = pa.array(values[words.codes], from_pandas=True)
            return floats.cast(pa.int64()) if whole else floats
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _write_sheet(table: pa.Table, path: Path) -> None:
    """Write an .xlsx workbook, or refuse a table that a sheet cannot hold."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if table.num_rows >= SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
        raise MetasearchError("The table is too large for a sheet. Write .csv or .parquet.")
    columns = [[name, *map(_sheet_value, table[name].to_pylist())] for name in table.column_names]
    for column in columns:
        for text in (value for value in column if isinstance(value, str)):
            if len(text) > SHEET_CELL_CHARACTERS or ILLEGAL_CHARACTERS_RE.search(text):
                raise MetasearchError(
                    f"A sheet cannot hold {text[:40]!r} of column {column[0]!r}: it is too long "
                    "or has control characters. Write .csv or .parquet."
                )
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")

    def cell(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        # openpyxl would make =1+1 a formula, and round floats to 16 digits.
        typed = WriteOnlyCell(sheet, str(value))
        typed.data_type = "s" if isinstance(value, str) else "n"
        return typed

    for row in zip(*columns, strict=True):
        sheet.append([cell(value) for value in row])
    book.save(path)


def _sheet_value(value: Any) -> Any:
    """Return the value, or its text if a sheet has no type that holds it."""
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return str(value) if math.isinf(value) else value
    if isinstance(value, int | Decimal):
        return value if abs(value) < 10**SHEET_DIGITS else str(value)
    if isinstance(value, date) and value.year < SHEET_FIRST_YEAR:
        return str(value)
    native = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
    return value if native or value is None else str(value)
