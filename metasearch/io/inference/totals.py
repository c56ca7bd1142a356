"""Finding rows that only sum up others. Their numbers give them away, in any language."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from metasearch.data.names import listed
from metasearch.io.inference import numbers
from metasearch.io.inference.numbers import PlainNumbers
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.source import Source

#: Such a label alone proves nothing: it may be a film, or a rating.
TOTAL_LABEL = r"(?i)\b(?:(?:sub)?totals?|sums?)\b"
_AVERAGE_LABEL = r"(?i)\b(?:averages?|avg|means?)\b"
_COLUMNS_TO_CHECK = 20
_FEWEST_ROWS = 3
#: With so many rows, one column is proof enough.
_MANY_ROWS = 10
_MOST_FOOTERS = 4


def leave_out_totals(
    source: Source,
    plain: Iterable[PlainNumbers],
    words: Collection[TextColumn],
    lines: np.ndarray,
    decimal: str | None,
) -> bool:
    """Exclude from `source` the `lines` that sum up others, and return whether there are any."""
    mark = decimal or min((mark for column in words for mark in column.proven_marks), default=".")
    rows = _TotalsFinder([column.values() for column in plain], words, mark).rows(len(lines))
    if rows:
        source.excluded_lines = lines[rows].tolist()
        noun = f"{source.row_noun}s" if len(rows) > 1 else source.row_noun
        source.notes.append(
            f"Left out as totals or averages of other rows: {noun} {listed(source.excluded_lines)}."
        )
    return bool(rows)


class _Evidence(NamedTuple):
    """How many of a row's numbers sum up their columns, and how many do not."""

    agree: int
    differ: int
    most_rows: int  # the most rows that an agreeing number sums up

    def convinces(self, labelled: bool) -> bool:
        """Tell whether the row is a total. A label such as "Total" lowers the bar."""
        if self.agree == 1 and not labelled:
            return not self.differ and self.most_rows >= _MANY_ROWS
        return self.agree >= max(self.differ, 1)


class _TotalsFinder:
    """A search for rows of totals in a table's numeric columns."""

    def __init__(self, plain: list[np.ndarray], words: Collection[TextColumn], mark: str) -> None:
        """`mark` is the decimal mark of columns that do not prove their own."""
        self._plain, self._words = plain, words
        self._parsed = [
            (numbers.parse(column.bare, min(column.proven_marks, default=mark)), column)
            for column in self._words
            if column.mostly(column.numeric)
        ]

    def rows(self, count: int) -> list[int]:
        """Find subtotals, totals at the top or foot, and averages at the foot, in `count` rows."""
        total, average = (
            self._rows_labelled(TOTAL_LABEL, count),
            self._rows_labelled(_AVERAGE_LABEL, count),
        )
        is_data = np.ones(count, bool)
        is_data[self._subtotals(total)] = False
        for first in range(max(count - _MOST_FOOTERS, _FEWEST_ROWS), count):
            above = is_data & (np.arange(count) < first)
            if all(
                not is_data[row]
                or self._evidence(row, above, np.sum).convinces(total[row])
                or (average[row] and self._evidence(row, above, np.mean).convinces(True))
                for row in reversed(range(first, count))
            ):
                is_data[first:] = False
                break
        below = is_data & (np.arange(count) > 0)
        if below.sum() >= _FEWEST_ROWS:
            is_data[0] = not self._evidence(0, below, np.sum).convinces(total[0])
        return np.flatnonzero(~is_data).tolist()

    def _subtotals(self, labelled: np.ndarray) -> list[int]:
        """Return the `labelled` rows, if each sums up the rows since the last one.

        If any does not, the label is just a word, and no row is returned.
        """
        rows, start, proven = [], 0, False
        for row in np.flatnonzero(labelled).tolist():
            if row > start:
                evidence = self._evidence(row, slice(start, row), np.sum)
                if evidence.agree >= evidence.differ:
                    rows.append(row)
                    proven |= evidence.agree > 0
                elif row < len(labelled) - 1:
                    return []
            start = row + 1
        return rows if proven and start - len(rows) >= _FEWEST_ROWS else []

    def _rows_labelled(self, label: str, count: int) -> np.ndarray:
        """Flag the rows in which some cell matches the pattern `label`."""
        flags = np.zeros(count, bool)
        for words in self._words:
            if (matches := words.distinct.str.contains(label).to_numpy(bool)).any():
                flags |= matches[words.codes]
        return flags

    def _evidence(
        self, row: int, others: slice | np.ndarray, summary: Callable[[np.ndarray], float]
    ) -> _Evidence:
        """Compare the numbers in `row` with the `summary` (sum or mean) of the `others`."""
        agree = differ = most_rows = 0
        for value, cells in islice(self._columns_with_number(row, others), _COLUMNS_TO_CHECK):
            parts = cells[np.isfinite(cells)]
            if not len(parts):
                continue
            if not _rounds_to(float(summary(parts)), float(value), parts):
                # A row of totals often has the mean of what cannot be added, such as prices.
                differ += not _rounds_to(float(parts.mean()), float(value), parts)
            elif value not in parts:  # An ordinary value, as in a column of zeros, shows nothing.
                agree, most_rows = agree + 1, max(most_rows, len(parts))
        return _Evidence(agree, differ, most_rows)

    def _columns_with_number(
        self, row: int, others: slice | np.ndarray
    ) -> Iterator[tuple[float, np.ndarray]]:
        """Yield the number in `row` and those in the `others`, for each column that has one."""
        for values, words in self._parsed:
            if math.isfinite(value := values[words.codes[row]]):
                yield value, values[words.codes[others]]
        for values in self._plain:
            if math.isfinite(values[row]):
                yield values[row], values[others]


def _rounds_to(exact: float, shown: float, parts: np.ndarray) -> bool:
    """Tell whether `shown` is the `exact` summary of the `parts`, apart from rounding.

    A sheet saves numbers as it shows them, so the total and its parts may both be rounded.
    """
    if any(math.isclose(round(exact, digits), shown) for digits in range(7)):
        return shown != 0 or exact == 0
    for digits in range(7):
        if np.allclose(parts[:100], parts[:100].round(digits), rtol=1e-12, atol=0):
            drift = 10.0**-digits * math.sqrt(len(parts))
            return abs(exact - shown) <= min(drift, abs(exact) / 100)
    return math.isclose(exact, shown, rel_tol=1e-6)
