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
    """Tell `source` which of the columns' `lines` sum up others. Returns whether any do."""
    mark = decimal or min((mark for one in words for mark in one.proven_marks), default=".")
    rows = _Totals([one.values() for one in plain], words, mark).rows(len(lines))
    if rows:
        source.left_out = lines[rows].tolist()
        source.notes.append(
            "Left out as totals or averages of other rows: "
            f"{source.unit}{'s' * (len(rows) > 1)} {listed(source.left_out)}."
        )
    return bool(rows)


class _Evidence(NamedTuple):
    """How many of a row's numbers sum up their columns, and how many do not."""

    agree: int
    differ: int
    most_rows: int

    def convinces(self, labelled: bool) -> bool:
        if self.agree == 1 and not labelled:
            return not self.differ and self.most_rows >= _MANY_ROWS
        return self.agree >= max(self.differ, 1)


class _Totals:
    def __init__(self, plain: list[np.ndarray], words: Collection[TextColumn], mark: str) -> None:
        """`mark` is the decimal mark of columns that do not prove their own."""
        self._plain, self._words = plain, words
        self._spelled = [
            (numbers.parse(one.bare, min(one.proven_marks, default=mark)), one)
            for one in self._words
            if one.mostly(one.numeric)
        ]

    def rows(self, count: int) -> list[int]:
        """Of `count` rows: subtotals, totals at the top or the foot, and averages at the foot."""
        total, average = self._labelled(TOTAL_LABEL, count), self._labelled(_AVERAGE_LABEL, count)
        data = np.ones(count, bool)
        data[self._subtotals(total)] = False
        for first in range(max(count - _MOST_FOOTERS, _FEWEST_ROWS), count):
            above = data & (np.arange(count) < first)
            if all(
                not data[row]
                or self._evidence(row, above, np.sum).convinces(total[row])
                or (average[row] and self._evidence(row, above, np.mean).convinces(True))
                for row in reversed(range(first, count))
            ):
                data[first:] = False
                break
        below = data & (np.arange(count) > 0)
        if below.sum() >= _FEWEST_ROWS:
            data[0] = not self._evidence(0, below, np.sum).convinces(total[0])
        return np.flatnonzero(~data).tolist()

    def _subtotals(self, labelled: np.ndarray) -> list[int]:
        """Each sums up the rows since the last one. If any does not, the label is just a word."""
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

    def _labelled(self, label: str, count: int) -> np.ndarray:
        found = np.zeros(count, bool)
        for words in self._words:
            if (kind := words.distinct.str.contains(label).to_numpy(bool)).any():
                found |= kind[words.codes]
        return found

    def _evidence(
        self, row: int, others: slice | np.ndarray, summary: Callable[[np.ndarray], float]
    ) -> _Evidence:
        agree = differ = most_rows = 0
        for value, cells in islice(self._numbers(row, others), _COLUMNS_TO_CHECK):
            parts = cells[np.isfinite(cells)]
            if not len(parts):
                continue
            if not _rounds_to(float(summary(parts)), float(value), parts):
                # A row of totals often has the mean of what cannot be added, such as prices.
                differ += not _rounds_to(float(parts.mean()), float(value), parts)
            elif value not in parts:  # An ordinary value, as in a column of zeros, shows nothing.
                agree, most_rows = agree + 1, max(most_rows, len(parts))
        return _Evidence(agree, differ, most_rows)

    def _numbers(self, row: int, others: slice | np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """For each column in which `row` has a number: that, and those of the `others`."""
        for values, words in self._spelled:
            if math.isfinite(value := values[words.codes[row]]):
                yield value, values[words.codes[others]]
        for values in self._plain:
            if math.isfinite(values[row]):
                yield values[row], values[others]


def _rounds_to(exact: float, shown: float, parts: np.ndarray) -> bool:
    """A sheet saves numbers as it shows them, so the total and its parts may both be rounded."""
    if any(math.isclose(round(exact, digits), shown) for digits in range(7)):
        return shown != 0 or exact == 0
    for digits in range(7):
        if np.allclose(parts[:100], parts[:100].round(digits), rtol=1e-12, atol=0):
            drift = 10.0**-digits * math.sqrt(len(parts))
            return abs(exact - shown) <= min(drift, abs(exact) / 100)
    return math.isclose(exact, shown, rel_tol=1e-6)
