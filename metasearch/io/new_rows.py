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
from metasearch.io.formats.opening import opened, refuse_unused
from metasearch.io.inference import clock, dates
from metasearch.io.inference.columns import ColumnJudge, Values
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.inference.totals import leave_out_totals
from metasearch.io.options import ReadOptions
from metasearch.io.reading import holds_times
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

_FIRST_COLUMNS = 3


@dataclass
class NewRows:
    #: Under the model's names.
    frame: pd.DataFrame
    #: Further columns, with the file's own names and cells.
    copied: dict[str, pa.ChunkedArray]
    notes: list[str]


def read_new_rows(
    path: str, columns: Sequence[Column], options: ReadOptions, copy: Sequence[str] = ()
) -> NewRows:
    with opened(path, columns[0].name, options) as source:
        refuse_unused(options, [source])
        names = source.all_named()
        present = set(map(folded, names))
        if absent := [column.name for column in columns if folded(column.name) not in present]:
            raise MetasearchError(
                f"The table lacks {listed(absent, 20)}, which the model needs. Its columns are "
                f"{listed(names)}.{source.header_hint * (len(absent) == len(columns))}"
            )
        own = {column.name: own_spelling(column.name, names) for column in columns}
        if len(set(own.values())) < len(own):
            lacking = [name for name in own if name not in names]
            raise MetasearchError(f"The table lacks {listed(lacking)}, which the model needs.")
        copy = [own_spelling(name, names) for name in copy]
        numeric = tuple(own_spelling(name, names) for name in options.numeric)
        # A total's label and its other sums are likely to be in the first columns.
        first = [name for name in names[:_FIRST_COLUMNS] if names.count(name) == 1]
        wanted = list(dict.fromkeys([*own.values(), *copy, *first]))
        cells, lines, notes = _cells(source, wanted)
        known = columns[0].spelling
        missing = (*known.missing, *(word.strip() for word in options.missing))
        words = {name: TextColumn(cells[name], missing) for name in (*own.values(), *first)}
        if leave_out_totals(source, [], words.values(), lines, options.decimal):
            cells, lines, notes = _cells(source, wanted)
            words = {name: TextColumn(cells[name], missing) for name in own.values()}

    spellings = {own[column.name]: column.spelling for column in columns}
    options = replace(
        options,
        missing=missing,
        numeric=(*numeric, *(name for name in spellings if spellings[name].words_are_gaps)),
    )
    numbers = [words[own[column.name]] for column in columns if column.kind == "number"]
    marks = set().union(*(column.proven_marks for column in numbers))
    if not marks and known.decimal and known.separator == source.separator:
        marks = {known.decimal}
    judge = ColumnJudge(source, options, lines, "", set(), set(spellings), set(), marks)
    judge.date_orders = {name: one.date_order for name, one in spellings.items() if one.date_order}
    frame = pd.DataFrame(
        {
            column.name: _values(judge, column, name, cells[name], words[name])
            for column, name in zip(columns, own.values(), strict=True)
        }
    )
    opening = f"Read {len(frame):,} row{'s' * (len(frame) > 1)} ({source.description})."
    notes = [opening, *source.notes, *notes, *judge.notes()]
    return NewRows(frame, {name: cells[name] for name in copy}, notes)


def _cells(source: Source, wanted: list[str]) -> tuple[dict, np.ndarray, list[str]]:
    """The columns' cells, each row's line, and a note if rows were passed over."""
    names = source.all_named()
    for name in wanted:
        if names.count(name) > 1:
            raise MetasearchError(f"Two columns are named {name!r}. Rename one of them.")
    batches = list(source.batches([names.index(name) for name in wanted]))
    if not batches:
        raise MetasearchError("The table is empty: it has a header but no rows.")
    lines = np.concatenate([batch.lines for batch in batches])
    chunks = zip(*(batch.columns for batch in batches), strict=True)
    cells = dict(zip(wanted, map(pa.chunked_array, chunks), strict=True))
    empty = sorted(line for line in source.empty if line < lines[-1])
    if not empty:
        return cells, lines, []
    if len(names) == 1:  # In a single column, an empty line is how a gap is written.
        every = np.union1d(lines, empty)
        places = pa.array(np.searchsorted(lines, every), mask=np.isin(every, empty))
        return {name: column.take(places) for name, column in cells.items()}, every, []
    note = (
        f"Empty {source.unit}s get no prediction: {listed(empty)}. To match predictions to rows, "
        "copy an identifier with --keep."
    )
    return cells, lines, [note]


def _values(
    judge: ColumnJudge, column: Column, name: str, cells: pa.ChunkedArray, words: TextColumn
) -> Values | None:
    if column.kind == "category":
        if words.distinct[words.codes[-1]] not in column.levels:
            judge.check_no_total(name, words)
        return words.categories(words.blank)
    if words.gap.all():
        return np.full(len(words.codes), np.nan)
    if column.kind == "date":
        if holds_times(cells):
            return judge.from_times(name, cells.to_pandas())
        dated = dates.look_like_dates(words.distinct) | words.distinct.str.fullmatch(dates.COMPACT)
        if words.monthly.any() and not dated.any():
            return judge.as_months(name, words)
        return judge.as_dates(name, words, dated.to_numpy(bool) & ~words.gap)
    if column.spelling.unit == clock.UNIT:
        return judge.as_hours(name, words)
    if pa.types.is_boolean(cells.type):
        return cells.cast(pa.float64()).to_numpy()
    stray = ~words.numeric & ~words.gap
    if stray.any() and name not in judge.options.numeric:
        raise judge.refusal(
            name,
            words,
            stray,
            f"and the model needs numbers there. Correct the cell, or pass --missing "
            f"{words.first(stray)[1]!r} if it marks a gap.",
        )
    values = judge.as_numbers(name, words)
    was, now = column.spelling.unit, judge.units.get(name, "")
    # A plain 5 may be 5% or 500%, unless a sheet has stored it as a number.
    clash = (was and now) or ("%" in (was, now) and was is not None and words.stored_as_text)
    if was != now and clash:
        written = f"was in {was}" if was else "had no percent sign"
        rest = f"but it {written} when the model was fitted. Write it as it was then."
        raise judge.refusal(name, words, words.numeric, rest)
    return values
