"""Reading a table into typed columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data.fitted_columns import Spelling
from metasearch.data.names import listed, own_spelling
from metasearch.io.formats.opening import opened
from metasearch.io.inference.columns import ColumnJudge, doubts_points, may_hold_compact_dates
from metasearch.io.inference.numbers import PlainNumbers
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.inference.totals import leave_out_totals
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source, check_size
from metasearch.support.errors import MetasearchError
from metasearch.support.spelling import counted


@dataclass
class Table:
    frame: pd.DataFrame  # the features, the target and the roles
    target: str
    features: list[str]
    notes: list[str]
    names: list[str] = field(repr=False)  # every column of the file
    source: Source = field(repr=False)
    decimal_marks: dict[str, str] = field(repr=False)
    spellings: dict[str, Spelling] = field(repr=False)

    def column(self, typed: str) -> str:
        """The table's own spelling of a typed column name."""
        return own_spelling(typed, self.names)


def read_table(
    source: str,
    *,
    target: str | None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    roles: Sequence[str] = (),
    groups: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Table:
    """Read a file, or standard input for "-".

    `roles` (time order, weights) and the folds' `groups` are in the frame but are not features.
    `keep` columns are never set aside. `drop` columns are not even checked.
    """
    with opened(source, target, options) as cells:
        return _read(cells, target, options, roles, groups, keep, drop)


def _read(
    source: Source,
    target: str | None,
    options: ReadOptions,
    roles: Sequence[str],
    groups: str | None,
    keep: Sequence[str],
    drop: Sequence[str],
) -> Table:
    names = source.all_named()
    target = _target(source, names, target)
    groups = groups and own_spelling(groups, names)
    roles = [*roles, groups] if groups else roles
    roles, keep, drop, categorical, numeric = (
        tuple(own_spelling(name, names) for name in typed)
        for typed in (roles, keep, drop, options.categorical, options.numeric)
    )
    if both := set(categorical) & set(numeric):
        raise MetasearchError(f"Both --categorical and --numeric name {listed(sorted(both))}.")
    missing = tuple(word.strip() for word in options.missing)
    options = replace(options, categorical=categorical, numeric=numeric, missing=missing)
    wanted = _positions(names, set(drop) - {target, *roles})
    plain, cells, lines = _gather(source, wanted, target, options)
    words = _words(cells, target, options)
    if leave_out_totals(source, plain.values(), words.values(), lines, options.decimal):
        # Once more, so that their labels and digits decide nothing.
        plain, cells, lines = _gather(source, wanted, target, options)
        words = _words(cells, target, options)

    notes = list(source.notes)
    rows = _rows_with_target(target, words[target], lines, source.unit, options)
    if not rows.all():
        notes.append(f"Dropped {(~rows).sum():,} of {len(rows):,} rows for their missing target.")
        cells = {name: column.filter(rows) for name, column in cells.items()}
        words = _words(cells, target, options)
    cells = {name: column for name, column in cells.items() if name not in words}
    if not plain:
        _check_header_is_not_repeated(words, lines[rows], source.unit)
    marks = {"."} if any(column.proves_point for column in plain.values()) else set()
    marks = marks.union(*(words[name].proven_marks for name in words if name not in categorical))
    if options.decimal == "," or (not options.decimal and doubts_points(source, marks)):
        doubted = [
            name
            for name, column in plain.items()
            if column.has_points and (options.decimal or not column.proves_point)
        ]
        for name, column in zip(doubted, source.whole([wanted[n] for n in doubted]), strict=True):
            words[name] = TextColumn(column.filter(rows), missing)
            del plain[name]

    unnamed = {name for name, position in wanted.items() if not source.names[position]}
    needed = {target, *roles, *keep, *categorical, *numeric}
    judge = ColumnJudge(
        source, options, lines[rows], target, set(roles), needed, unnamed, marks, groups
    )
    columns = {}
    for name, position in wanted.items():
        if position in source.row_labels and judge.sets_aside(name, "row labels"):
            continue
        if name in plain:
            numbers = plain.pop(name).values()
            values = judge.from_numbers(name, numbers if rows.all() else numbers[rows])
        elif name in words:
            values = judge.from_words(name, words.pop(name))
        else:
            values = judge.from_times(name, cells.pop(name).to_pandas())
        if values is not None:
            columns[name] = values
    features = [name for name in columns if name != target and name not in roles]
    notes += judge.notes()
    if nameless := [name for name in features if name in unnamed]:
        notes.append(f"Features without a name in the header: {listed(nameless)} (--drop).")
    if not features:
        raise MetasearchError(" ".join([f"The table has no features beside {target!r}.", *notes]))
    size = f"{counted(rows.sum(), 'row')} and {counted(len(names), 'column')}"
    notes.insert(0, f"Read {size} ({source.description}).")
    frame = pd.DataFrame(columns, copy=False)
    spellings = {name: judge.spelling(name) for name in features}
    return Table(frame, target, features, notes, names, source, judge.marks, spellings)


def _target(source: Source, names: list[str], typed: str | None) -> str:
    if typed is None:
        raise MetasearchError(
            f"Name the column to predict with --target. The columns are: {listed(names, 100)}."
        )
    try:
        return own_spelling(typed, names)
    except MetasearchError as error:
        unsplit = len(names) == 1 and source.separator
        hint = " Only one column was found: check --separator." if unsplit else source.header_hint
        raise MetasearchError(f"{error}{hint}") from None


def _positions(names: list[str], dropped: set[str]) -> dict[str, int]:
    for name, count in Counter(names).items():
        if count > 1 and name not in dropped:
            places = listed(number for number, other in enumerate(names, start=1) if other == name)
            raise MetasearchError(
                f"Columns {places} are all named {name!r}. "
                f"Rename them, or leave them out with --drop {name}."
            )
    return {name: position for position, name in enumerate(names) if name not in dropped}


def _gather(
    source: Source, wanted: dict[str, int], target: str, options: ReadOptions
) -> tuple[dict[str, PlainNumbers], dict[str, pa.ChunkedArray], np.ndarray]:
    """The columns of plain numbers, the cells of all others, and each row's line."""
    plain = {
        name: PlainNumbers(options.missing)
        for name in wanted
        if name not in (target, *options.categorical) and not may_hold_compact_dates(name)
    }
    chunks: dict[str, list[pa.Array]] = {name: [] for name in wanted if name not in plain}
    lines: list[np.ndarray] = []
    row_count = 0
    for batch in source.batches(list(wanted.values())):
        for name, column in zip(wanted, batch.columns, strict=True):
            if name in plain and not plain[name].add(column):
                del plain[name]
                if not lines:
                    chunks[name] = []
            if name in chunks:
                chunks[name].append(column)
        lines.append(batch.lines)
        row_count += len(batch.lines)
        check_size(row_count, len(source.names))
    if not row_count:
        raise MetasearchError("The table is empty: it has a header but no rows.")
    cells = {name: pa.chunked_array(column) for name, column in chunks.items()}
    # Columns that began as plain numbers have lost their text, and are read again.
    late = [name for name in wanted if name not in plain and name not in cells]
    cells.update(zip(late, source.whole([wanted[name] for name in late]), strict=True))
    return plain, cells, np.concatenate(lines)


def _words(
    cells: dict[str, pa.ChunkedArray], target: str, options: ReadOptions
) -> dict[str, TextColumn]:
    return {
        name: TextColumn(column, options.missing)
        for name, column in cells.items()
        if name in (target, *options.categorical, *options.numeric) or not holds_times(column)
    }


def _check_header_is_not_repeated(
    words: dict[str, TextColumn], lines: np.ndarray, unit: str
) -> None:
    """Joined exports repeat it, and among categories it would pass for one more row."""
    echoes = np.full(len(lines), len(words) > 1)
    for name, column in words.items():
        if not echoes.any():
            return
        echoes &= (column.distinct == name).to_numpy()[column.codes]
    if echoes.any():
        raise MetasearchError(f"The header is repeated on {unit} {lines[echoes][0]}. Remove it.")


def holds_times(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def _rows_with_target(
    target: str, words: TextColumn, lines: np.ndarray, unit: str, options: ReadOptions
) -> np.ndarray:
    if target in options.categorical:
        gaps = words.blank
    elif target in options.numeric:
        gaps = ~words.numeric
    elif words.mostly(words.numeric):
        gaps = words.gap
    else:  # "None" is a common class, but "NA" is how a missing one is exported
        gaps = words.blank | (words.gap & (words.distinct.str.lower() != "none").to_numpy())
    absent = gaps[words.codes]
    if absent.all():
        raise MetasearchError(f"The target {target!r} has no values. Check --target.")
    if absent.any() and not options.drop_missing_target:
        word = "" if (gaps == words.blank).all() else words.first(gaps & ~words.blank)[1]
        raise MetasearchError(
            f"The target {target!r} is missing on {unit}{'s' if absent.sum() > 1 else ''} "
            f"{listed(lines[absent])}. Fill it in, or pass --drop-missing-target."
            + (f" If {word!r} is a class, pass --categorical {target}." if word else "")
        )
    return ~absent
