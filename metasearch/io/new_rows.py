"""Reading the columns that a model needs, as what they were when it was fitted.

A few rows cannot show what a column is, so nothing is guessed that the model knows. Every row is
read, and what a cell means never depends on the rows around it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.data.fitted_columns import DAYS, HOURS, Column
from metasearch.data.names import folded, listed, own_spelling
from metasearch.io.formats.opening import open_source, unused_option_notes
from metasearch.io.inference import dates
from metasearch.io.inference.columns import ColumnParser, ColumnValues
from metasearch.io.inference.date_order import order_for_new_rows
from metasearch.io.inference.decimal_mark import mark_for_new_rows
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.inference.totals import TOTAL_LABEL, find_totals
from metasearch.io.options import ReadOptions
from metasearch.io.reading import holds_times
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted


@dataclass
class NewRows:
    """The rows to predict, as read from a file."""

    #: The model's columns, under the model's names.
    frame: pd.DataFrame
    #: Further columns, with the file's own names and cells.
    copied: dict[str, pa.ChunkedArray]
    #: Which rows have no cell at all, also in the file's other columns.
    is_empty: np.ndarray
    #: How the file was read, what was guessed about it, and what to check about its rows.
    notes: list[str]
    guesses: list[str]
    warnings: list[str]


def read_new_rows(
    path: str, columns: Sequence[Column], options: ReadOptions, copy: Sequence[str] = ()
) -> NewRows:
    """Read a model's `columns` from a file, and the columns in `copy` as they stand."""
    missing = (*columns[0].spelling.missing, *(word.strip() for word in options.missing))
    coded = [column.name for column in columns if column.spelling.labels_are_codes]
    opening = replace(options, missing=missing, numeric=(*options.numeric, *coded))
    with open_source(path, columns[0].name, opening) as source:
        names = source.column_names()
        by_file_name = dict(zip(_match_columns(source, columns).values(), columns, strict=True))
        copy = [own_spelling(name, names) for name in copy]
        numeric = tuple(own_spelling(name, names) for name in options.numeric)
        cells, lines, warnings = _read_cells(source, list(dict.fromkeys([*by_file_name, *copy])))

    warnings += unused_option_notes(options, [source])
    words = {name: TextColumn(cells[name], missing) for name in by_file_name}
    totals = find_totals([], words.values(), len(lines), options.decimal)
    if rows := sorted([*totals.plain, *totals.doubtful]):
        warnings.append(
            f"Predicted, but may be totals of other rows: {source.places(lines[rows])}."
        )
        for name, column in by_file_name.items():
            if column.kind != "category" and words[name].stored_as_text:
                words[name] = TextColumn(_without_labels(cells[name], rows), missing)

    options = replace(options, missing=missing, numeric=numeric)
    parser = _make_parser(source, by_file_name, words, lines, options)
    frame = pd.DataFrame(
        {
            column.name: _convert(parser, column, name, cells[name], words[name])
            for name, column in by_file_name.items()
        }
    )
    summary = f"Read {counted(len(frame), 'row')} ({source.description})."
    copied, is_empty = {name: cells[name] for name in copy}, np.isin(lines, list(source.empty_rows))
    return NewRows(frame, copied, is_empty, [summary, *parser.notes()], source.notes, warnings)


def _without_labels(cells: pa.ChunkedArray, rows: list[int]) -> pa.ChunkedArray:
    """Empty the cells of these `rows` that have a label, such as "Total", for a number or date."""
    is_label = pc.match_substring_regex(cells, rf"^\PN*$|{TOTAL_LABEL}")
    return pc.if_else(pc.and_(is_label, np.isin(np.arange(len(cells)), rows)), None, cells)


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
    """Make a parser for the `columns`, by the file's names, that knows their words for gaps."""
    words_are_gaps = [name for name, column in columns.items() if column.spelling.words_are_gaps]
    options = replace(options, numeric=(*options.numeric, *words_are_gaps))
    unexpected_marks = {
        mark
        for name, column in columns.items()
        if column.kind == "number"
        for mark in words[name].proven_marks - {_learnt_mark(source, column)}
    }
    return ColumnParser(
        source,
        options,
        lines,
        target="",
        roles=set(),
        needed=set(columns),
        unnamed=set(),
        table_marks=unexpected_marks,
    )


def _learnt_mark(source: Source, column: Column) -> str | None:
    """Return the training file's decimal mark, unless the separator shows another convention."""
    spelling = column.spelling
    if len(source.names) == 1 or source.separator == spelling.separator:
        return spelling.decimal
    return None if source.separator in (",", ";") else spelling.decimal


def _read_cells(source: Source, wanted: list[str]) -> tuple[dict, np.ndarray, list[str]]:
    """Return the columns' cells, each row's line, and warnings about empty rows and lines."""
    names = source.column_names()
    for name in wanted:
        if names.count(name) > 1:
            raise MetasearchError(f"Two columns are named {name!r}. Rename one of them.")
    batches = list(source.batches([names.index(name) for name in wanted]))
    lines = np.concatenate([np.empty(0, int), *(batch.lines for batch in batches)])
    cells = {
        name: pa.chunked_array(
            [batch.columns[place] for batch in batches] or [pa.array([], pa.string())]
        )
        for place, name in enumerate(wanted)
    }
    empty, warnings = sorted(source.empty_rows), []
    last = max([*lines[-1:], *empty], default=0)
    blank = sorted(line for line in source.blank_lines if line < last)
    if len(names) == 1:  # In a single column, a blank line is how a gap is written.
        empty = sorted(empty + blank)
    elif blank:
        warnings.append(
            f"Blank lines are not rows, and get no prediction: {listed(blank)}. To match "
            "predictions to rows, copy an identifier with --keep."
        )
    if empty:
        warnings.append(f"Predicted, though every cell is empty: {source.places(empty)}.")
        filled, lines = lines, np.union1d(lines, empty)
        places = pa.array(np.searchsorted(filled, lines), mask=np.isin(lines, empty))
        cells = {name: column.take(places) for name, column in cells.items()}
    if not len(lines):
        raise MetasearchError("The table is empty: it has a header but no rows.")
    return cells, lines, warnings


def _convert(
    parser: ColumnParser, column: Column, name: str, cells: pa.ChunkedArray, words: TextColumn
) -> ColumnValues | None:
    """Convert the file's column `name` to the type that the model's `column` has."""
    if column.kind == "category":
        return words.categories(words.blank)
    if words.gap.all():
        return np.full(len(words.codes), np.nan)
    if column.kind == "date":
        if holds_times(cells) and not pa.types.is_duration(cells.type):
            return parser.from_times(name, cells.to_pandas())
        return _convert_dates(parser, column, name, words)
    if column.spelling.unit in (DAYS, HOURS) and pa.types.is_duration(cells.type):
        return cells.to_numpy()  # The model counts them in its own unit.
    if column.spelling.unit == HOURS:
        return parser.as_hours(name, words)
    if pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64()).to_numpy()
    return _convert_numbers(parser, column, name, words)


def _convert_dates(
    parser: ColumnParser, column: Column, name: str, words: TextColumn
) -> ColumnValues:
    """Convert text to dates, in the order that the model learnt."""
    spelled = dates.look_like_dates(words.distinct) | words.distinct.str.fullmatch(dates.COMPACT)
    dated = spelled.to_numpy(bool) & ~words.gap
    if words.is_month.any() and not dated.any():
        return parser.as_months(name, words)
    typed, learnt = parser.options.date_order, column.spelling.date_order
    refuse = partial(parser.refusal, name, words)
    order = order_for_new_rows(words.distinct[dated], typed, learnt, refuse)
    return parser.as_dates(name, words, dated, order)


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
    mark, source = parser.options.decimal, parser.source
    if words.stored_as_text and not mark:
        learnt, refuse = _learnt_mark(source, column), partial(parser.refusal, name, words)
        mark = mark_for_new_rows(words, learnt, source.separator, parser.table_marks, refuse)
    values = parser.as_numbers(name, words, mark)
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
