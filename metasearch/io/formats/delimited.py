"""Reading CSV and its relatives."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from metasearch.io.content import SMALL_FILE_BYTES, FileContent
from metasearch.io.inference.charset import explaining_decode_errors, guess_encoding
from metasearch.io.inference.header import (
    SAMPLE_ROWS,
    count_filled,
    take_header,
    usual_width,
)
from metasearch.io.inference.row_names import has_row_names
from metasearch.io.inference.separator import (
    SEPARATOR_NAMES,
    csv_reader,
    guess_separator,
    parse_separator,
    split_lines,
)
from metasearch.io.options import ReadOptions
from metasearch.io.source import RowBatch, Source, check_size
from metasearch.support.errors import MetasearchError

BLOCK_CHARACTERS = 4 << 20


class Delimited(Source):
    """The reader of delimited text. It works in blocks, so a large file is never held as text."""

    format_options = ("separator", "encoding", "header_row")
    row_noun = "line"
    separator: str

    def __init__(self, content: FileContent, target: str | None, options: ReadOptions) -> None:
        self._content = content
        self.notes = []
        head = content.head(SMALL_FILE_BYTES)
        self._encoding = options.encoding or guess_encoding(head, content.name, self.notes)
        csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
        lines = self._first_lines(options.header_row)
        if options.separator is None:
            self.separator = guess_separator(lines, target)
        else:
            self.separator = parse_separator(options.separator)
        self._read_header(lines, target, options.header_row)
        line_ends = max(head.count(b"\n"), head.count(b"\r"))
        check_size(line_ends * content.size // len(head), len(self.names))
        self.description = (
            f"{SEPARATOR_NAMES.get(self.separator, repr(self.separator))}-separated "
            f"{self._encoding.lower()} text; --separator, --encoding"
        )

    def _first_lines(self, header_row: int | None) -> list[str]:
        """Read the lines up to `header_row`, if it is given, and a sample of those after it."""
        with self._open_text() as text:
            lines = list(islice(text, max(header_row or 0, 0)))
            lines += text.readlines(BLOCK_CHARACTERS)[:SAMPLE_ROWS]
        lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]  # A codec may keep it.
        return lines

    def _read_header(self, lines: list[str], target: str | None, header_row: int | None) -> None:
        """Find the names, the line on which the data start, and the number of cells in a row."""
        rows = split_lines(lines, self.separator)
        header_line = take_header(self, rows, target, header_row)
        reader = csv_reader(lines[header_line - 1 :], self.separator)
        next(reader)  # A quoted name may span lines.
        self._lines_to_skip = header_line - 1 + reader.line_num
        body = [row for row in rows if row[0] > header_line]
        if has_row_names((header_line, dict(rows)[header_line]), body, lines, self.separator):
            self.names.insert(0, "")
            self.row_labels = frozenset([0])
            self.notes.append("The header is one name short, so each row begins with its own name.")
        self._width = max(len(self.names), usual_width(body))

    @contextmanager
    def _open_text(self) -> Iterator[TextIO]:
        with (
            explaining_decode_errors(self._content.name, self._encoding),
            self._content.open() as raw,
            io.TextIOWrapper(raw, self._encoding) as text,
        ):
            yield text

    def _batches(self, positions: Sequence[int]) -> Iterator[RowBatch]:
        with self._open_text() as text:
            line = 1 + len(list(islice(text, self._lines_to_skip)))
            while block := text.readlines(BLOCK_CHARACTERS):
                if self.row_labels:  # R writes a quote inside a cell as \".
                    block = [row.replace('\\"', '""') for row in block]
                if columns := self._parse_with_arrow(block):
                    lines = np.arange(line, line + len(block))
                else:
                    columns, lines = self._parse_row_by_row(block, text, line)
                line += len(block)
                if len(lines):
                    yield RowBatch([columns[position] for position in positions], lines)

    def _parse_with_arrow(self, block: list[str]) -> list[pa.Array] | None:
        """Parse a block quickly if each of its lines is one complete row; else return None."""
        joined = "".join(block)
        if '"' in joined and (joined.count('"') % 2 or f'{self.separator} "' in joined):
            return None
        if self.separator == " " or not self.separator.isascii():
            return None
        data, names = joined.encode(), [str(position) for position in range(self._width)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        unnamed = columns[len(self.names) :]
        if table.num_rows != len(block) or not all(_is_blank(cells).all() for cells in unnamed):
            return None
        blank_rows = np.ones(len(block), bool)
        for column in columns:
            blank_rows &= _is_blank(column)
            if not blank_rows.any():
                return columns
        return None

    def _parse_row_by_row(
        self, block: list[str], rest: TextIO, first_line: int
    ) -> tuple[list[pa.Array], np.ndarray]:
        """Parse any block, and return its columns and the line of each row.

        `block` grows by the lines of a quoted cell that runs past its end.
        """

        def overrun() -> Iterator[str]:
            for line in rest:
                block.append(line)
                yield line

        reader = csv_reader(chain(block.copy(), overrun()), self.separator)
        rows, lines, empty, blank = [], [], [], []
        while (start := reader.line_num) < len(block):
            try:
                cells = next(reader)
                if reader.line_num > start + 1:
                    # A stray quote would swallow the rows that follow it.
                    next(csv_reader(block[start : reader.line_num], self.separator, strict=True))
            except csv.Error as error:
                raise MetasearchError(
                    f"Line {first_line + start} opens a quote that is not closed properly. "
                    'Close it, and write a quote inside a cell as "".'
                ) from error
            if any(map(str.strip, cells)):
                rows.append(self._fit_to_header(cells, first_line + start))
                lines.append(first_line + start)
            elif len(cells) > 1 or '"' in block[start]:
                empty.append(first_line + start)
            else:
                blank.append(first_line + start)
        self.empty_rows = self.empty_rows.union(empty)
        self.blank_lines = self.blank_lines.union(blank)
        return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], np.array(lines)

    def _fit_to_header(self, cells: list[str], line: int) -> list[str]:
        """Return one cell for each name, or refuse a row that has too many or too few."""
        width = len(self.names)
        # A trailing separator on one row alone may be a split cell that shifted the others.
        trailing = len(cells) == self._width and not count_filled(cells[width:])
        if trailing or (len(cells) == width and cells[-1].strip()):
            return cells[:width]
        start = self.separator.join(cells)[:60]
        noun = "cells" if len(cells) > 1 else "cell"
        hint = " If a column lacks its name, add it." if len(cells) == self._width > width else ""
        usual = f"the header has {width}" if len(cells) != width else f"most have {self._width}"
        raise MetasearchError(
            f"Line {line} has {len(cells)} {noun}, but "
            f"{usual}: {start!r}. Mend or remove the line, quote cells that hold the separator, or "
            f"check --separator and --header-row.{hint}"
        )


def _is_blank(cells: pa.Array) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False)
