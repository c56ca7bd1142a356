"""CSV and its relatives, read in blocks so that a large file is never held as text."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from metasearch.io.content import SMALL_FILE_BYTES, Content
from metasearch.io.inference.charset import decoding, encoding_of
from metasearch.io.inference.header import (
    SAMPLE_ROWS,
    Row,
    filled,
    mentions,
    take_header,
    usual_width,
)
from metasearch.io.inference.row_names import has_row_names
from metasearch.io.options import ReadOptions
from metasearch.io.source import Batch, Source, check_size
from metasearch.support.errors import MetasearchError

BLOCK_CHARACTERS = 4 << 20
# The comma is last, to lose ties: it also occurs inside numbers and names.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
_NAMES = SEPARATORS | {" ": "space"}


class Delimited(Source):
    flags = ("separator", "encoding", "header_row")
    unit = "line"
    separator: str

    def __init__(self, content: Content, target: str | None, options: ReadOptions) -> None:
        self._content = content
        self.notes = []
        head = content.head(SMALL_FILE_BYTES)
        self._encoding = options.encoding or encoding_of(head, content.name, self.notes)
        csv.field_size_limit(max(csv.field_size_limit(), 1 << 30))
        with self._text() as text:
            lines = list(islice(text, max(options.header_row or 0, 0)))
            lines += text.readlines(BLOCK_CHARACTERS)[:SAMPLE_ROWS]
        lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]  # A codec may keep it.
        self.separator = _separator(options.separator, lines, target)
        rows = _sample(lines, self.separator)
        header_line = take_header(self, rows, target, options.header_row)
        reader = _reader(lines[header_line - 1 :], self.separator)
        next(reader)
        self._lines_to_skip = header_line - 1 + reader.line_num
        body = [row for row in rows if row[0] > header_line]
        if has_row_names((header_line, dict(rows)[header_line]), body, lines, self.separator):
            self.names.insert(0, "")
            self.row_labels = frozenset([0])
            self.notes.append("The header is one name short, so each row begins with its own name.")
        self._width = max(len(self.names), usual_width(body))
        line_ends = max(head.count(b"\n"), head.count(b"\r"))
        check_size(line_ends * content.size // len(head), len(self.names))
        self.description = (
            f"{_NAMES.get(self.separator, repr(self.separator))}-separated "
            f"{self._encoding.lower()} text; --separator, --encoding"
        )

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        with (
            decoding(self._content.name, self._encoding),
            self._content.open() as raw,
            io.TextIOWrapper(raw, self._encoding) as text,
        ):
            yield text

    def _batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        with self._text() as text:
            line = 1 + len(list(islice(text, self._lines_to_skip)))
            while block := text.readlines(BLOCK_CHARACTERS):
                if self.row_labels:  # R writes a quote inside a cell as \".
                    block = [row.replace('\\"', '""') for row in block]
                if columns := self._regular(block):
                    lines = np.arange(line, line + len(block))
                else:
                    columns, lines = self._irregular(block, text, line)
                line += len(block)
                if len(lines):
                    yield Batch([columns[position] for position in positions], lines)

    def _regular(self, block: list[str]) -> list[pa.Array] | None:
        """The quick way, for a block in which every line is one complete row."""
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
        beyond_header = columns[len(self.names) :]
        if table.num_rows != len(block) or not all(_blank(c).all() for c in beyond_header):
            return None
        blank_rows = np.ones(len(block), bool)
        for column in columns:
            blank_rows &= _blank(column)
            if not blank_rows.any():
                return columns
        return None

    def _irregular(
        self, block: list[str], rest: TextIO, first_line: int
    ) -> tuple[list[pa.Array], np.ndarray]:
        """Row by row. `block` grows by the lines of a quoted cell that runs past its end."""

        def overrun() -> Iterator[str]:
            for line in rest:
                block.append(line)
                yield line

        reader = _reader(chain(block.copy(), overrun()), self.separator)
        rows, lines, empty = [], [], []
        while (start := reader.line_num) < len(block):
            try:
                cells = next(reader)
                if reader.line_num > start + 1:
                    # A stray quote would swallow the rows that follow it.
                    next(_reader(block[start : reader.line_num], self.separator, strict=True))
            except csv.Error as error:
                raise MetasearchError(
                    f"Line {first_line + start} opens a quote that is not closed properly. "
                    'Close it, and write a quote inside a cell as "".'
                ) from error
            if any(map(str.strip, cells)):
                rows.append(self._fitted(cells, first_line + start))
                lines.append(first_line + start)
            else:
                empty.append(first_line + start)
        self.empty = self.empty.union(empty)
        return [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)], np.array(lines)

    def _fitted(self, cells: list[str], line: int) -> list[str]:
        width = len(self.names)
        # A trailing separator on one row alone may be a split cell that shifted the others.
        trailing = len(cells) == self._width and not filled(cells[width:])
        if trailing or (len(cells) == width and cells[-1].strip()):
            return cells[:width]
        start = self.separator.join(cells)[:60]
        unnamed = " If a column lacks its name, add it." * (len(cells) == self._width > width)
        raise MetasearchError(
            f"Line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has "
            f"{width}: {start!r}. Mend or remove the line, quote cells that hold the separator, or "
            f"check --separator and --header-row.{unnamed}"
        )


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _blank(cells: pa.Array) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False)


def _sample(lines: list[str], separator: str) -> list[Row]:
    reader, rows, line = _reader(lines, separator), [], 1
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append((line, cells))
        line = reader.line_num + 1
    return rows


def _separator(given: str | None, lines: list[str], target: str | None) -> str:
    if given is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(separator) != 1 or separator in '"\r\n':
            raise MetasearchError(f"--separator takes one character, tab or space, not {given!r}.")
        return separator

    def merit(separator: str) -> tuple[bool, int, bool]:
        rows = [row for row in _sample(lines, separator) if len(row[1]) > 1]
        width = usual_width(rows)
        names_target = any(mentions(cells, target) for _, cells in rows)
        even_rows = sum(len(cells) == width for _, cells in rows)
        return names_target, even_rows, not rows and separator == ","

    best = max(SEPARATORS, key=merit)
    return " " if _is_spaced(lines, _sample(lines, best), target) else best


def _is_spaced(lines: list[str], otherwise: list[Row], target: str | None) -> bool:
    """Spaces are also inside names and words, so they count only where nothing else will do."""
    if any(mentions(cells, target) for _, cells in otherwise):
        return False
    unsplit = {line for line, cells in otherwise if len(cells) == 1}
    rows = [row for row in _sample(lines, " ") if len(row[1]) > 1]
    width = usual_width(rows)
    even = sum(len(cells) == width for _, cells in rows) >= len(otherwise) / 2 > 0
    headed = any(line in unsplit and mentions(cells, target) for line, cells in rows)
    return even and (headed or len(unsplit) == len(otherwise))
