"""One sheet of an Excel workbook."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from metasearch.data.names import listed, own_spelling
from metasearch.io.header import SAMPLE_ROWS, mentions, take_header
from metasearch.io.options import ReadOptions
from metasearch.io.source import Batch, Content, Source, check_size
from metasearch.support.errors import MetasearchError

SheetRow = tuple[int, Sequence[Any]]
TOP_ROWS = 20  # where a sheet's header is looked for when choosing among sheets


class Excel(Source):
    def __init__(self, content: Content, target: str | None, options: ReadOptions) -> None:
        self.notes = []
        try:
            with content.open() as stream, warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
                rows = self._read_sheet(book, options.sheet, target)
        except MetasearchError:
            raise
        except Exception as error:  # openpyxl lets the errors of zip and XML parsers through
            raise MetasearchError(
                f"{content.name} is not a readable .xlsx workbook. Save it as .xlsx or CSV."
            ) from error
        first_rows = rows[: SAMPLE_ROWS + (options.header_row or 0)]
        widest = max((len(cells) for _, cells in first_rows), default=0)
        sample = [(row, _padded(list(map(_text, cells)), widest, "")) for row, cells in first_rows]
        header_row = take_header(self, sample, target, options.header_row)
        self.header_hint += " If the table is on another sheet, pass --sheet."
        body = [(row, cells) for row, cells in rows if row > header_row]
        width = max([len(self.names), *(len(cells) for _, cells in body)])
        self.names = _padded(self.names, width, "")
        self._rows = np.array([row for row, _ in body])
        self.empty = frozenset(range(header_row + 1, rows[-1][0])) - set(self._rows.tolist())
        columns = zip(*(_padded(cells, width, None) for _, cells in body), strict=True)
        self._columns = [_array(cells) for cells in columns]

    def _read_sheet(self, book: Any, typed: str | None, target: str | None) -> list[SheetRow]:
        def merit(title: str) -> tuple[bool, bool]:
            top = [cells for _, cells in islice(_filled_rows(book[title]), TOP_ROWS)]
            tabular = [list(map(_text, cells)) for cells in top if len(cells) > 1]
            return any(mentions(cells, target) for cells in tabular), bool(tabular)

        if typed:
            title = own_spelling(typed, book.sheetnames, "sheet")
        else:
            titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            title = max(titles, key=merit)
            if others := [other for other in titles if other != title]:
                self.notes.append(f"Other sheets, not read: {listed(others)} (--sheet).")
        self.description = f"sheet {title!r}; --sheet"
        return list(_filled_rows(book[title]))

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        if len(self._rows):
            yield Batch([self._columns[position] for position in positions], self._rows)


def _filled_rows(sheet: Any) -> Iterator[SheetRow]:
    sheet.reset_dimensions()  # the stored size is often wrong
    for row, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = list(values)
        while cells and not _text(cells[-1]).strip():
            cells.pop()
        if cells:
            check_size(row, len(cells))
            yield row, cells


def _padded(cells: Sequence[Any], width: int, filler: str | None) -> list[Any]:
    return [*cells, *[filler] * (width - len(cells))]


def _text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _array(cells: Sequence[Any]) -> pa.Array:
    """A column of one type keeps it. A mixed one becomes text, to be judged as CSV is."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds in ({datetime}, {bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells)
    texts = []
    for cell in cells:
        # A true 1.234 gains a zero, so that its point cannot pass for a thousands separator.
        three_decimals = isinstance(cell, float) and str(cell)[-4:-3] == "."
        texts.append(_text(cell) + "0" * three_decimals)
    return pa.array(texts, pa.string())
