"""Reading the columns that a model needs, as what they were when it was fitted.

A few rows cannot show what a column is, so nothing is guessed that the model knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data.fitted_columns import Column
from metasearch.data.names import folded, listed, own_spelling
from metasearch.io.formats.opening import open_source, refuse_unused
from metasearch.io.inference import clock, dates
from metasearch.io.inference.columns import ColumnParser, ColumnValues
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.inference.totals import leave_out_totals
from metasearch.io.options import ReadOptions
from metasearch.io.reading import holds_times
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted

_FIRST_COLUMNS = 3


@dataclass
class NewRows:
    """The rows to predict, as read from a file."""

    #: The model's columns, under the model's names.
    frame: pd.DataFrame
    #: Further columns, with the file's own names and cells.
    copied: dict[str, pa.ChunkedArray]
    notes: list[str]


def read_new_rows(
    path: str, columns: Sequence[Column], options: ReadOptions, copy: Sequence[str] = ()
) -> NewRows:
    """Read a model's `columns` from a file, and the columns in `copy` as they stand."""
    with open_source(path, columns[0].name, options) as source:
        refuse_unused(options, [source])
        names = source.column_names()
        in_file = _match_columns(source, columns)
        copy = [own_spelling(name, names) for name in copy]
        numeric = tuple(own_spelling(name, names) for name in options.numeric)
        # A total's label and its other sums are likely to be in the first columns.
        leading = [name for name in names[:_FIRST_COLUMNS] if names.count(name) == 1]
        wanted = list(dict.fromkeys([*in_file.values(), *copy, *leading]))
        cells, lines, notes = _read_cells(source, wanted)
        missing = (*columns[0].spelling.missing, *(word.strip() for word in options.missing))
        words = {name: TextColumn(cells[name], missing) for name in (*in_file.values(), *leading)}
        if leave_out_totals(source, [], words.values(), lines, options.decimal):
            cells, lines, notes = _read_cells(source, wanted)
            words = {name: TextColumn(cells[name], missing) for name in in_file.values()}

    options = replace(options, missing=missing, numeric=numeric)
    parser = _make_parser(
        source, {in_file[column.name]: column for column in columns}, words, lines, options
    )
    frame = pd.DataFrame(
        {
            column.name: _convert(parser, column, name, cells[name], words[name])
            for column, name in zip(columns, in_file.values(), strict=True)
        }
    )
    summary = f"Read {counted(len(frame), 'row')} ({source.description})."
    notes = [summary, *source.notes, *notes, *parser.notes()]
    return NewRows(frame, {name: cells[name] for name in copy}, notes)


def _match_columns(source: Source, columns: Sequence[Column]) -> dict[str, str]:
    """Map the model's name for each column to the file's. Refuse a file that lacks one."""
    names = source.column_names()
    present = set(map(folded, names))
    if absent := [column.name for column in columns if folded(column.name) not in present]:
        hint = source.header_hint if len(absent) == len(columns) else ""
        raise MetasearchError(
            f"The table lacks {listed(absent, 20)}, which the model needs. Its columns are "
            f"{listed(names)}.{hint}"
        )
    in_file = {column.name: own_spelling(column.name, names) for column in columns}
    if len(set(in_file.values())) < len(in_file):
        lacking = [name for name in in_file if name not in names]
        raise MetasearchError(f"The table lacks {listed(lacking)}, which the model needs.")
    return in_file


def _make_parser(
    source: Source,
    columns: dict[str, Column],
    words: dict[str, TextColumn],
    lines: np.ndarray,
    options: ReadOptions,
) -> ColumnParser:
    """Make a parser that knows how the `columns`, by the file's names, were written for the fit."""
    spellings = {name: column.spelling for name, column in columns.items()}
    words_are_gaps = [name for name in spellings if spellings[name].words_are_gaps]
    options = replace(options, numeric=(*options.numeric, *words_are_gaps))
    numbers = [words[name] for name, column in columns.items() if column.kind == "number"]
    marks = set().union(*(column.proven_marks for column in numbers))
    fitted = next(iter(spellings.values()))  # The separator and the mark are the whole table's.
    if not marks and fitted.decimal and fitted.separator == source.separator:
        marks = {fitted.decimal}
    return ColumnParser(
        source,
        options,
        lines,
        target="",
        roles=set(),
        needed=set(columns),
        unnamed=set(),
        table_marks=marks,
        date_orders={
            name: spelling.date_order for name, spelling in spellings.items() if spelling.date_order
        },
    )


def _read_cells(source: Source, wanted: list[str]) -> tuple[dict, np.ndarray, list[str]]:
    """Return the columns' cells, each row's line, and a note if rows were passed over."""
    names = source.column_names()
    for name in wanted:
        if names.count(name) > 1:
            raise MetasearchError(f"Two columns are named {name!r}. Rename one of them.")
    batches = list(source.batches([names.index(name) for name in wanted]))
    if not batches:
        raise MetasearchError("The table is empty: it has a header but no rows.")
    lines = np.concatenate([batch.lines for batch in batches])
    chunks = zip(*(batch.columns for batch in batches), strict=True)
    cells = dict(zip(wanted, map(pa.chunked_array, chunks), strict=True))
    empty = sorted(line for line in source.empty_lines if line < lines[-1])
    if not empty:
        return cells, lines, []
    if len(names) == 1:  # In a single column, an empty line is how a gap is written.
        all_lines = np.union1d(lines, empty)
        places = pa.array(np.searchsorted(lines, all_lines), mask=np.isin(all_lines, empty))
        return {name: column.take(places) for name, column in cells.items()}, all_lines, []
    note = (
        f"Empty {source.row_noun}s get no prediction: {listed(empty)}. To match predictions to "
        "rows, copy an identifier with --keep."
    )
    return cells, lines, [note]


def _convert(
    parser: ColumnParser, column: Column, name: str, cells: pa.ChunkedArray, words: TextColumn
) -> ColumnValues | None:
    """Convert the file's column `name` to the type that the model's `column` has."""
    if column.kind == "category":
        if words.distinct[words.codes[-1]] not in column.levels:
            parser.refuse_total_row(name, words)
        return words.categories(words.blank)
    if words.gap.all():
        return np.full(len(words.codes), np.nan)
    if column.kind == "date":
        if holds_times(cells):
            return parser.from_times(name, cells.to_pandas())
        dated = dates.look_like_dates(words.distinct) | words.distinct.str.fullmatch(dates.COMPACT)
        if words.is_month.any() and not dated.any():
            return parser.as_months(name, words)
        return parser.as_dates(name, words, dated.to_numpy(bool) & ~words.gap)
    if column.spelling.unit == clock.UNIT:
        return parser.as_hours(name, words)
    if pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64()).to_numpy()
    return _convert_numbers(parser, column, name, words)


def _convert_numbers(
    parser: ColumnParser, column: Column, name: str, words: TextColumn
) -> ColumnValues | None:
    """Convert text to numbers. Refuse other words, and a unit other than the model's."""
    stray = ~words.numeric & ~words.gap
    if stray.any() and name not in parser.options.numeric:
        raise parser.refusal(
            name,
            words,
            stray,
            f"and the model needs numbers there. Correct the cell, or pass --missing "
            f"{words.first(stray)[1]!r} if it marks a gap.",
        )
    values = parser.as_numbers(name, words)
    fitted_unit, new_unit = column.spelling.unit, parser.units.get(name, "")
    # A plain 5 may be 5% or 500%, unless a sheet has stored it as a number.
    percent_in_doubt = (
        "%" in (fitted_unit, new_unit) and fitted_unit is not None and words.stored_as_text
    )
    if fitted_unit != new_unit and ((fitted_unit and new_unit) or percent_in_doubt):
        written = f"was in {fitted_unit}" if fitted_unit else "had no percent sign"
        explanation = f"but it {written} when the model was fitted. Write it as it was then."
        raise parser.refusal(name, words, words.numeric, explanation)
    return values
