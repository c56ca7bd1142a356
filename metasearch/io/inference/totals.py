"""Finding rows that only sum up others, by their labels and their numbers."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import numpy as np

from metasearch.io.inference import numbers
from metasearch.io.inference.text_column import TextColumn
from metasearch.io.source import Source

#: Such a label alone proves nothing: it may be a film, or a rating.
TOTAL_LABEL = r"(?i)\b(?:(?:sub)?totals?|sums?)\b"
_TOTAL_ALONE = (
    r"(?i)(?:grand |sub-?)?(?:total[est]?|sums?|totaal|summe|gesamt(?:summe|ergebnis)?|insgesamt"
    r"|итого|всего|合计|总计|合計|総計|합계)(?: \d{4})?:?"
)
_AVERAGE_ALONE = r"(?i)(?:averages?|avg\.?|means?):?"
_COLUMNS_TO_CHECK = 20
_FEWEST_ROWS = 3
#: With so many rows, one column is enough to raise a doubt.
_MANY_ROWS = 10
_MOST_FOOTERS = 4


class _Label(IntEnum):
    """How clearly a row's words say that it sums up others."""

    NONE = 0
    HINT = 1  # such as "East total", or no name where every other row has one
    CLEAR = 2  # such as "Total"


#: How many digits a row must share with the sums, for chance to be ruled out.
_DIGITS_NEEDED = {_Label.NONE: 5.0, _Label.HINT: 1.7, _Label.CLEAR: -math.inf}


class Totals(NamedTuple):
    """The positions of the rows that are plainly totals, and of those that only may be."""

    plain: list[int]
    doubtful: list[int]


def find_totals(
    plain: Iterable[np.ndarray], words: Collection[TextColumn], count: int, decimal: str | None
) -> Totals:
    """Find the totals among `count` rows, from columns of `plain` numbers and of `words`."""
    mark = decimal or min((mark for column in words for mark in column.proven_marks), default=".")
    return _TotalsFinder(list(plain), words, mark, count).find()


def leave_out_totals(source: Source, totals: Totals, lines: np.ndarray) -> None:
    """Exclude the plain totals from `source`, and add notes on them and on the doubtful ones."""
    if totals.plain:
        source.excluded_lines = lines[totals.plain].tolist()
        source.notes.append(
            "Left out as totals or averages of other rows: "
            f"{source.places(source.excluded_lines)} (--keep-totals)."
        )
    if totals.doubtful:
        source.notes.append(
            f"Kept, but may be totals of other rows: {source.places(lines[totals.doubtful])}. "
            "If so, remove them; if not, --keep-totals ends this warning."
        )


class _Evidence(NamedTuple):
    """How many of a row's numbers sum up their columns, and how many do not."""

    agree: int
    differ: int
    most_rows: int  # the most rows that an agreeing number sums up
    digits: float  # the agreement has about one chance in 10**digits

    def suggests_total(self, label: _Label) -> bool:
        if self.agree == 1 and not label:
            return not self.differ and self.most_rows >= _MANY_ROWS
        return self.agree >= max(self.differ, 1)

    def proves_total(self, label: _Label) -> bool:
        return self.suggests_total(label) and self.digits - self.differ >= _DIGITS_NEEDED[label]


class _TotalsFinder:
    """A search for rows of totals in a table's numeric columns."""

    def __init__(
        self, plain: list[np.ndarray], words: Collection[TextColumn], mark: str, count: int
    ) -> None:
        """`mark` is the decimal mark of columns that do not prove their own."""
        self._plain, self._words, self._count = plain, words, count
        self._parsed = [
            (numbers.parse(column.bare, min(column.proven_marks, default=mark)), column)
            for column in self._words
            if column.mostly(column.numeric)
        ]
        self._totals = self._labels(_TOTAL_ALONE, rf"{TOTAL_LABEL}|^(?:over)?all\b")
        self._averages = self._labels(_AVERAGE_ALONE, r"(?i)\b(?:averages?|avg|means?)\b")

    def find(self) -> Totals:
        plain = self._rows(_Evidence.proves_total, _DIGITS_NEEDED[_Label.HINT])
        suspects = self._rows(_Evidence.suggests_total, 0)
        last = self._count - 1
        above = ~plain & (np.arange(self._count) < last)
        suspects[last] |= self._label(last, above, self._totals) == _Label.CLEAR
        return Totals(np.flatnonzero(plain).tolist(), np.flatnonzero(suspects & ~plain).tolist())

    def _rows(
        self, convinces: Callable[[_Evidence, _Label], bool], subtotal_digits: float
    ) -> np.ndarray:
        """Flag subtotals, totals at the top or foot, and averages at the foot."""

        def is_total(row: int, others: np.ndarray) -> bool:
            label = self._label(row, others, self._totals)
            if not label and self._lacks_name(row, others):
                label = _Label.HINT
            return convinces(self._evidence(row, others, np.sum), label)

        def is_average(row: int, others: np.ndarray) -> bool:
            label = self._label(row, others, self._averages)
            return bool(label) and convinces(self._evidence(row, others, np.mean), label)

        rows, is_data = np.arange(self._count), np.ones(self._count, bool)
        is_data[self._subtotals(subtotal_digits)] = False
        for first in range(max(self._count - _MOST_FOOTERS, _FEWEST_ROWS), self._count):
            above = is_data & (rows < first)
            if all(
                not is_data[row] or is_total(row, above) or is_average(row, above)
                for row in reversed(range(first, self._count))
            ):
                is_data[first:] = False
                break
        below = is_data & (rows > 0)
        if below.sum() >= _FEWEST_ROWS:
            is_data[0] = not is_total(0, below)
        return ~is_data

    def _subtotals(self, digits_needed: float) -> list[int]:
        """Return the rows that are labelled as totals, if each sums up the rows since the last.

        If any does not, the label is just a word, and no row is returned.
        """
        labelled = np.zeros(self._count, bool)
        for words in self._words:
            if (matches := words.distinct.str.contains(TOTAL_LABEL).to_numpy(bool)).any():
                labelled |= matches[words.codes]
        rows, start, digits = [], 0, 0.0
        for row in np.flatnonzero(labelled).tolist():
            if row > start:
                evidence = self._evidence(row, slice(start, row), np.sum)
                if evidence.agree >= evidence.differ:
                    rows.append(row)
                    digits += evidence.digits if evidence.agree else 0
                elif row < self._count - 1:
                    return []
            start = row + 1
        return rows if digits > digits_needed and start - len(rows) >= _FEWEST_ROWS else []

    def _labels(self, clear: str, hint: str) -> list[np.ndarray]:
        """Return a `_Label` for each word of each column, by the two patterns."""
        return [
            np.maximum(
                words.distinct.str.fullmatch(clear).to_numpy(bool) * np.int8(_Label.CLEAR),
                words.distinct.str.contains(hint).to_numpy(bool),
            )
            for words in self._words
        ]

    def _label(self, row: int, others: np.ndarray, labels: list[np.ndarray]) -> _Label:
        """Return the row's clearest label. A word that the `others` have too is only a level."""
        found = (
            _Label(int(of_word[code]))
            for words, of_word in zip(self._words, labels, strict=True)
            if of_word[code := words.codes[row]] and code not in words.codes[others]
        )
        return max(found, default=_Label.NONE)

    def _lacks_name(self, row: int, others: np.ndarray) -> bool:
        """Tell whether the row has no words at all, in a table whose `others` all have one."""
        texts = [words for words in self._words if not words.mostly(words.numeric)]
        return all(words.blank[words.codes[row]] for words in texts) and any(
            not words.blank[words.codes[others]].any() for words in texts
        )

    def _evidence(
        self, row: int, others: slice | np.ndarray, summary: Callable[[np.ndarray], float]
    ) -> _Evidence:
        """Compare the numbers in `row` with the `summary` (sum or mean) of the `others`."""
        agree, differ, most_rows, digits = 0, 0, 0, 0.0
        for value, cells in islice(self._columns_with_number(row, others), _COLUMNS_TO_CHECK):
            parts = cells[np.isfinite(cells)]
            if not len(parts):
                continue
            exact = float(summary(parts))
            is_summary = _rounds_to(exact, float(value), parts)
            # A row of totals often has the mean of what cannot be added, such as prices.
            if not is_summary and not _rounds_to(exact := float(parts.mean()), float(value), parts):
                differ += 1
            elif value not in parts:  # An ordinary value, as in a column of zeros, shows nothing.
                digits += _shared_digits(exact, float(value), parts)
                if is_summary:
                    agree, most_rows = agree + 1, max(most_rows, len(parts))
        return _Evidence(agree, differ, most_rows, digits)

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


def _shared_digits(exact: float, shown: float, parts: np.ndarray) -> float:
    """Return log10 of how many values the column could have had in place of `shown`.

    That is its range over its step, so a sum of 2 among ones, or of 500 among 250s, shows little.
    """
    step = math.gcd(*(round(part * 1e6) for part in np.unique(parts.clip(-1e300, 1e300))[:1000]))
    spread = max(parts.max(), shown) - min(parts.min(), shown)
    return math.log10(max(spread / max(step / 1e6, 2 * abs(exact - shown), 1e-6), 1))


def _rounds_to(exact: float, shown: float, parts: np.ndarray) -> bool:
    """Tell whether `shown` is the `exact` summary of the `parts`, apart from rounding.

    A sheet saves numbers as it shows them, so the total and its parts may both be rounded.
    """
    if any(math.isclose(round(exact, digits), shown) for digits in range(7)):
        return shown != 0 or exact == 0
    if abs(exact - shown) > abs(exact) / 100:
        return False
    for digits in range(7):
        if np.allclose(parts[:100], parts[:100].round(digits), rtol=1e-12, atol=0):
            drift = 10.0**-digits * math.sqrt(len(parts))
            return abs(exact - shown) <= drift
    return math.isclose(exact, shown, rel_tol=1e-6)
