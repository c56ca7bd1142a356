"""Reading a table into typed columns."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from metasearch.data.fitted_columns import Spelling
from metasearch.data.names import folded, listed, own_spelling
from metasearch.io.formats.opening import open_source
from metasearch.io.inference.columns import ColumnParser, ColumnValues, may_hold_compact_dates
from metasearch.io.inference.decimal_mark import point_may_group_thousands
from metasearch.io.inference.numbers import PlainNumbers
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.inference.totals import Totals, find_totals, leave_out_totals
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source, check_size
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted


@dataclass
class Table:
    """A table that was read from a file: its typed columns, and notes on what was guessed."""

    frame: pd.DataFrame  # the features, the target and the roles
    target: str
    features: list[str]
    notes: list[str]
    names: list[str] = field(repr=False)  # every column of the file
    source: Source = field(repr=False)
    decimal_marks: dict[str, str] = field(repr=False)
    spellings: dict[str, Spelling] = field(repr=False)  # how each column was written

    def column(self, typed: str) -> str:
        """Return the table's own spelling of a typed column name."""
        return own_spelling(typed, self.names)


def read_table(
    path: str,
    *,
    target: str | None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    roles: Sequence[str] = (),
    groups: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    by_level: bool = False,
) -> Table:
    """Read a file, or standard input for "-".

    `roles` (time order, weights) and the folds' `groups` are in the frame but are not features.
    `keep` columns are never set aside; with `by_level`, `column=level` stands for its column.
    `drop` columns are not even checked.
    """
    with open_source(path, target, options) as source:
        if by_level:
            columns = set(map(folded, source.column_names()))
            keep = [name if folded(name) in columns else name.split("=")[0] for name in keep]
        return _read(source, target, options, roles, groups, keep, drop)


def _read(
    source: Source,
    target: str | None,
    options: ReadOptions,
    roles: Sequence[str],
    groups: str | None,
    keep: Sequence[str],
    drop: Sequence[str],
) -> Table:
    names = source.column_names()
    target = _find_target(source, names, target)
    groups = groups and own_spelling(groups, names)
    roles = [*roles, groups] if groups else roles
    roles, keep, drop = (_own_spellings(typed, names) for typed in (roles, keep, drop))
    options = _resolve_options(options, names)
    wanted = _positions(names, set(drop) - {target, *roles})

    raw = _RawColumns(source, wanted, target, options)
    if not options.keep_totals:
        totals = raw.totals()
        leave_out_totals(source, totals, raw.lines)
        if totals.plain:  # Once more, so that their labels and digits decide nothing.
            raw = _RawColumns(source, wanted, target, options)
    notes = [*source.notes, *raw.drop_rows_without_target()]
    header = {name: source.names[position] for name, position in wanted.items()}
    if not any(header[name] for name in raw.plain):  # A name among numbers would make them text.
        _check_header_is_not_repeated(raw.text, header, raw.lines, source.row_noun)
    marks = raw.proven_marks()
    points_in_doubt = not options.decimal and point_may_group_thousands(source.separator, marks)
    if options.decimal == "," or points_in_doubt:
        raw.reread_doubtful_points()

    unnamed = {name for name in wanted if not header[name]}
    needed = {target, *roles, *keep, *options.categorical, *options.numeric}
    parser = ColumnParser(
        source, options, raw.lines, target, set(roles), needed, unnamed, marks, groups
    )
    columns = raw.convert(parser)
    features = [name for name in columns if name != target and name not in roles]
    notes += parser.notes()
    if nameless := [name for name in features if name in unnamed]:
        notes.append(f"Features without a name in the header: {listed(nameless)} (--drop).")
    if not features:
        raise MetasearchError(" ".join([f"The table has no features beside {target!r}.", *notes]))
    size = f"{counted(len(raw.lines), 'row')} and {counted(len(names), 'column')}"
    notes.insert(0, f"Read {size} ({source.description}).")
    frame = pd.DataFrame(columns, copy=False)
    spellings = {name: parser.spelling(name) for name in columns}
    return Table(frame, target, features, notes, names, source, parser.marks, spellings)


class _RawColumns:
    """The wanted columns as they were read: each is `plain` numbers, `text`, or stored times."""

    def __init__(
        self, source: Source, wanted: dict[str, int], target: str, options: ReadOptions
    ) -> None:
        self._source, self._wanted, self._target, self._options = source, wanted, target, options
        self.plain, self._cells, self.lines = _gather(source, wanted, target, options)
        self.text = _text_columns(self._cells, target, options)
        #: Which of the file's rows are kept. The `plain` columns are cut only when converted.
        self._kept = np.ones(len(self.lines), bool)

    def totals(self) -> Totals:
        """Find the rows of totals. A label in a dropped column may settle a doubt."""
        plain, words = [column.values() for column in self.plain.values()], [*self.text.values()]
        totals = find_totals(plain, words, len(self.lines), self._options.decimal)
        dropped = sorted(set(range(len(self._source.names))) - set(self._wanted.values()))
        if not (totals.doubtful and dropped):
            return totals
        with suppress(MetasearchError):  # A dropped column need not be readable.
            others = (TextColumn(cells, ()) for cells in self._source.read_columns(dropped))
            words += [column for column in others if not column.mostly(column.numeric)]
        return find_totals(plain, words, len(self.lines), self._options.decimal)

    def drop_rows_without_target(self) -> list[str]:
        """Drop them if the options allow it, or else refuse. Return a note if any were dropped."""
        target, options, notes = self._target, self._options, []
        kept = self._kept = _rows_with_target(
            target, self.text[target], self.lines, self._source, options
        )
        if not kept.all():
            notes.append(
                f"Dropped {(~kept).sum():,} of {len(kept):,} rows for their missing target."
            )
            self._cells = {name: cells.filter(kept) for name, cells in self._cells.items()}
            self.text = _text_columns(self._cells, target, options)
            self.lines = self.lines[kept]
        # From here on only stored times need their cells, so the others' memory is freed.
        self._cells = {name: cells for name, cells in self._cells.items() if name not in self.text}
        return notes

    def proven_marks(self) -> set[str]:
        """Return the decimal marks that some column proves."""
        marks = {"."} if any(column.proves_point for column in self.plain.values()) else set()
        for name, column in self.text.items():
            if name not in self._options.categorical:
                marks |= column.proven_marks
        return marks

    def reread_doubtful_points(self) -> None:
        """Read again, as text, the plain columns whose points may separate thousands."""
        doubted = [
            name
            for name, column in self.plain.items()
            if column.has_points and (self._options.decimal or not column.proves_point)
        ]
        columns = self._source.read_columns([self._wanted[name] for name in doubted])
        for name, cells in zip(doubted, columns, strict=True):
            self.text[name] = TextColumn(cells.filter(self._kept), self._options.missing)
            del self.plain[name]

    def convert(self, parser: ColumnParser) -> dict[str, ColumnValues]:
        """Return the values of the columns that are not set aside, freeing each raw one in turn."""
        columns, kept = {}, self._kept
        for name, position in self._wanted.items():
            if position in self._source.row_labels and parser.try_set_aside(name, "row labels"):
                continue
            if name in self.plain:
                if self.plain[name].has_points:
                    parser.marks[name] = "."
                numbers = self.plain.pop(name).values()
                values = parser.from_numbers(name, numbers if kept.all() else numbers[kept])
            elif name in self.text:
                values = parser.from_words(name, self.text.pop(name))
            else:
                values = parser.from_times(name, self._cells.pop(name).to_pandas())
            if values is not None:
                columns[name] = values
        return columns


def _own_spellings(typed: Sequence[str], names: list[str]) -> tuple[str, ...]:
    return tuple(own_spelling(name, names) for name in typed)


def _resolve_options(options: ReadOptions, names: list[str]) -> ReadOptions:
    """Return the options with columns in the table's own spelling, and --missing trimmed."""
    categorical = _own_spellings(options.categorical, names)
    numeric = _own_spellings(options.numeric, names)
    if both := set(categorical) & set(numeric):
        raise MetasearchError(f"Both --categorical and --numeric name {listed(sorted(both))}.")
    missing = tuple(word.strip() for word in options.missing)
    return replace(options, categorical=categorical, numeric=numeric, missing=missing)


def _find_target(source: Source, names: list[str], typed: str | None) -> str:
    """Return the target in the table's own spelling, or refuse with a hint at the cause."""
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
    """Map each name that is not `dropped` to its position. Refuse duplicate names."""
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
    """Read the columns of plain numbers, the cells of all others, and each row's line."""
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
    cells.update(zip(late, source.read_columns([wanted[name] for name in late]), strict=True))
    return plain, cells, np.concatenate(lines)


def _text_columns(
    cells: dict[str, pa.ChunkedArray], target: str, options: ReadOptions
) -> dict[str, TextColumn]:
    """Wrap each column in a `TextColumn`, but for stored times that can stay as they are."""
    return {
        name: TextColumn(column, options.missing)
        for name, column in cells.items()
        if name in (target, *options.categorical, *options.numeric) or not holds_times(column)
    }


def _check_header_is_not_repeated(
    words: dict[str, TextColumn], header: dict[str, str], lines: np.ndarray, row_noun: str
) -> None:
    """Refuse a row that repeats the header.

    Joined exports repeat it, and among categories it would pass for one more row.
    """
    repeats = np.full(len(lines), len(words) > 1)
    for name, column in words.items():
        if not repeats.any():
            return
        repeats &= (column.distinct == header[name]).to_numpy()[column.codes]
    if repeats.any():
        raise MetasearchError(
            f"The header is repeated on {row_noun} {lines[repeats][0]}. Remove it."
        )


def holds_times(cells: pa.ChunkedArray) -> bool:
    kinds = pa.types.is_timestamp, pa.types.is_date, pa.types.is_duration
    return any(is_kind(cells.type) for is_kind in kinds)


def _rows_with_target(
    target: str, words: TextColumn, lines: np.ndarray, source: Source, options: ReadOptions
) -> np.ndarray:
    """Flag the rows that have a target. Refuse gaps without --drop-missing-target."""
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
            f"The target {target!r} is missing on {source.places(lines[absent])}. "
            "Fill it in, or pass --drop-missing-target."
            + (f" If {word!r} is a class, pass --categorical {target}." if word else "")
        )
    return ~absent
