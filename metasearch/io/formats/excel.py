"""Reading Excel workbooks."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter

from metasearch.data.names import listed, own_spelling
from metasearch.io.content import FileContent
from metasearch.io.formats.merged_cells import (
    Grid,
    MergedRange,
    fill_across,
    fill_down,
    last_merged_row,
)
from metasearch.io.formats.sheet_xml import scan_sheet
from metasearch.io.inference.header import SAMPLE_ROWS, mentions, take_header
from metasearch.io.options import ReadOptions
from metasearch.io.source import RowBatch, Source, check_size
from metasearch.support.errors import MetasearchError

TOP_ROWS = 20  # where a sheet's header is looked for when choosing among sheets


class Excel(Source):
    """The reader of one sheet of an .xlsx workbook, which it holds in memory."""

    format_options = ("sheet", "header_row")

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self.notes = []
        try:
            with content.open() as stream, warnings.catch_warnings(action="ignore"):
                reader = ExcelReader(stream, read_only=True, data_only=True)
                reader.read()
                title = self._choose_sheet(reader.wb, options.sheet, target)
                grid = dict(_filled_rows(reader.wb[title]))
                merges, unsaved = scan_sheet(reader, title, grid)
        except MetasearchError:
            raise
        except Exception as error:  # openpyxl lets the errors of zip and XML parsers through
            raise MetasearchError(
                f"{content.name} is not a readable .xlsx workbook. Save it as .xlsx or CSV."
            ) from error
        self.description = f"sheet {title!r}; --sheet"
        fill_down(grid, merges)
        header_row = self._take_header(grid, merges, target, options.header_row)
        body = {row: cells for row, cells in grid.items() if row > header_row}
        fill_across(body, merges, {number for number, name in enumerate(self.names, 1) if name})
        width = max([len(self.names), *map(len, body.values())])
        self.names = _padded(self.names, width, "")
        self._rows = np.array(list(body))
        self.empty_rows = frozenset(
            row
            for row in range(header_row + 1, max(grid))
            if row not in body and not any(merge.top < row <= merge.bottom for merge in merges)
        )
        self._unsaved_formulas = [(row, column) for row, column in unsaved if row >= header_row]
        columns = zip(*(_padded(cells, width, None) for cells in body.values()), strict=True)
        self._columns = [_to_arrow(cells) for cells in columns]

    def _take_header(
        self, grid: Grid, merges: list[MergedRange], target: str | None, header_row: int | None
    ) -> int:
        """Set the names from the header, and return its row."""
        first_rows = list(islice(grid.items(), SAMPLE_ROWS + max(header_row or 0, 0)))
        widest = max((len(cells) for _, cells in first_rows), default=0)
        sample = [
            (row, _padded(list(map(_cell_text, cells)), widest, "")) for row, cells in first_rows
        ]
        row = take_header(self, sample, target, header_row)
        if (lowest := last_merged_row(row, grid, merges)) != row:
            row = take_header(self, sample, target, lowest)
        self.header_hint += " If the table is on another sheet, pass --sheet."
        return row

    def _choose_sheet(self, book: Any, typed: str | None, target: str | None) -> str:
        """Return the title of the sheet to read.

        Unless one was `typed`, it is the first visible sheet that names the target, or else the
        first that looks like a table.
        """

        def merit(title: str) -> tuple[bool, bool]:
            top = [cells for _, cells in islice(_filled_rows(book[title]), TOP_ROWS)]
            tabular = [list(map(_cell_text, cells)) for cells in top if len(cells) > 1]
            return any(mentions(cells, target) for cells in tabular), bool(tabular)

        if typed:
            title = own_spelling(typed, book.sheetnames, "sheet")
        else:
            titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            title = max(titles, key=merit)
            if others := [other for other in titles if other != title]:
                self.notes.append(f"Other sheets, not read: {listed(others)} (--sheet).")
        return title

    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        wanted = set(positions)
        for row, column in self._unsaved_formulas:
            if column - 1 in wanted:
                raise MetasearchError(
                    f"Column {self.column_names()[column - 1]!r} has a formula without a saved "
                    f"value in cell {get_column_letter(column)}{row}. Open the workbook in a "
                    "spreadsheet program, recalculate it and save it."
                )
        if len(self._rows):
            yield RowBatch([self._columns[position] for position in positions], self._rows)


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Yield the number and the cells of each row that has any, without trailing blanks."""
    sheet.reset_dimensions()  # the stored size is often wrong
    for row, stored in enumerate(sheet.iter_rows(), start=1):
        cells = list(map(_value, stored))
        while cells and not _cell_text(cells[-1]).strip():
            cells.pop()
        if cells:
            check_size(row, len(cells))
            yield row, cells


def _value(cell: Any) -> Any:
    """Return a cell's value, or its text if its format makes a code of it, as 00000 does."""
    value = cell.value
    if type(value) not in (int, float) or not (pattern := _code_pattern(cell.number_format)):
        return value
    if value < 0 or value % 1:
        return value
    digits = str(int(value)).zfill(pattern.count("0"))
    extra = len(digits) - pattern.count("0")
    return digits[:extra] + pattern.replace("0", "{}").format(*digits[extra:])


@cache
def _code_pattern(number_format: str) -> str:
    """Return a format such as 00000 or 00000-0000 without its escapes, and "" for any other."""
    pattern = re.sub(r'\[.*?\]|[\\"]', "", number_format.partition(";")[0])
    return pattern if re.fullmatch(r"0[- 0]*0", pattern) else ""


def _padded(cells: Sequence[Any], width: int, filler: str | None) -> list[Any]:
    return [*cells, *[filler] * (width - len(cells))]


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta) and cell.days > 0:  # As the sheet shows it: 26:30:00.
        hours, _, rest = str(cell - timedelta(cell.days)).partition(":")
        return f"{24 * cell.days + int(hours)}:{rest}"
    return "" if cell is None else str(cell)


def _to_arrow(cells: Sequence[Any]) -> pa.Array:
    """Convert a column to Arrow. One of mixed types becomes text, to be parsed as CSV is."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds in ({datetime}, {bool}, {int}, {float}, {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells)
    texts = []
    for cell in cells:
        # A true 1.234 gains a zero, so that its point cannot pass for a thousands separator.
        three_decimals = isinstance(cell, float) and str(cell)[-4:-3] == "."
        texts.append(f"{cell}0" if three_decimals else _cell_text(cell))
    return pa.array(texts, pa.string())
