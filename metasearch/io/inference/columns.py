"""Deciding what each column is: numbers, dates, categories, or of no use."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from metasearch.data.fitted_columns import DAYS, HOURS, Spelling
from metasearch.data.limits import EXACT_INTEGERS, MAX_LEVELS
from metasearch.data.names import listed
from metasearch.data.targets import holds_classes
from metasearch.io.inference import clock, codes, dates, numbers
from metasearch.io.inference.date_order import choose_order
from metasearch.io.inference.decimal_mark import choose_mark, numbers_with
from metasearch.io.inference.text_column import TextColumn, named_like_identifier
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

ColumnValues: TypeAlias = np.ndarray | pd.Categorical


@dataclass
class ColumnParser:
    """Converts a table's columns to typed values, and keeps notes of its guesses.

    The `from_...` methods take a column as it was read and guess its type; they return None to set
    it aside. The `as_...` methods convert a column whose type is known.
    """

    source: Source
    options: ReadOptions  # with names in the table's own spelling
    lines: np.ndarray  # where each row is in the file
    target: str  # "" if there is none
    roles: set[str]  # columns such as weights, which are not features
    needed: set[str]  # never set aside
    unnamed: set[str]  # without a name in the header
    table_marks: set[str]  # the decimal marks that some column proves
    #: The column that keeps rows together. Its months or times are only names.
    groups: str | None = None
    #: The decimal mark, the unit and the order of dates that each column was found to have.
    marks: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    date_orders: dict[str, str] = field(default_factory=dict)
    #: For each note's template, the columns that fill its {}.
    _notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def notes(self) -> list[str]:
        return [template.format(listed(names)) for template, names in self._notes.items()]

    def spelling(self, name: str) -> Spelling:
        """Return how a converted column was written, so that new rows can be read alike."""
        proven = next(iter(self.table_marks)) if len(self.table_marks) == 1 else None
        return Spelling(
            separator=self.source.separator,
            decimal=self.options.decimal or self.marks.get(name, proven),
            unit=self.units.get(name, "" if self.source.separator else None),
            date_order=self.date_orders.get(name),
            missing=self.options.missing,
            words_are_gaps=name in self.options.numeric,
            labels_are_codes=name in self.options.numeric and self.source.has_value_labels,
        )

    def _add_to_note(self, template: str, name: str) -> None:
        self._notes[template].append(name)

    def try_set_aside(self, name: str, reason: str) -> bool:
        """Note that a column is set aside and return True, unless it is needed."""
        if name not in self.needed:
            self._add_to_note(f"Set aside as {reason}: {{}} (--keep).", name)
        return name not in self.needed

    def _named_like_identifier(self, name: str) -> bool:
        return name in self.unnamed or named_like_identifier(name)

    def refusal(
        self, name: str, words: TextColumn, flags: np.ndarray | pd.Index, explanation: str
    ) -> MetasearchError:
        """Make an error that quotes the first flagged word and its line, then the `explanation`."""
        row, word = words.first(flags)
        place = f"{self.source.row_noun} {self.lines[row]}"
        return MetasearchError(f"Column {name!r} has {word!r} on {place}, {explanation}")

    def from_numbers(self, name: str, values: np.ndarray) -> ColumnValues | None:
        """Note the gaps in a column of floats, and return integers if all of it is whole."""
        gaps = np.isnan(values)
        if gaps.all() and self.try_set_aside(name, "empty"):
            return None
        present = values[~gaps] if gaps.any() else values
        whole = bool((present == np.rint(present)).all())
        if whole and self._named_like_identifier(name):
            if len(np.unique(present)) == len(present) and self.try_set_aside(name, "identifiers"):
                return None
            if name not in self.needed | self.unnamed:
                self._add_to_note(
                    "Used as numbers, though named like identifiers: {} (--drop).", name
                )
        if gaps.any():
            if name != self.target:
                self._add_to_note(
                    "Numbers with gaps (empty, NA or the like): {} (--missing).", name
                )
        elif whole and abs(values).max() < EXACT_INTEGERS:
            return values.astype(np.int64)
        return values

    def from_words(self, name: str, words: TextColumn) -> ColumnValues | None:
        """Guess the type of a column of text, and convert it. The first rule that fits wins."""
        if name in self.options.categorical:
            return self._as_categories(name, words)
        if name in self.options.numeric:
            return self.as_numbers(name, words)
        if words.gap.all():
            return None if self.try_set_aside(name, "empty") else np.full(len(words.codes), np.nan)
        if words.stored_as_category and not self._category_needs_parsing(name, words):
            return self._as_categories(name, words)
        measured = words.proven_marks and words.numeric[~words.gap].all()
        identifies = self._named_like_identifier(name) and words.all_different and not measured
        dated = dates.look_like_dates(words.distinct).to_numpy(bool) & ~words.gap
        if identifies and not dated.any() and self.try_set_aside(name, "identifiers"):
            return None
        if name != self.target:
            compact = words.distinct.str.fullmatch(dates.COMPACT).to_numpy(bool)
            if may_hold_compact_dates(name) and compact[~words.gap].all():
                dated = compact
            if words.mostly(dated):
                return self.as_dates(name, words, dated)
        if name not in (self.target, self.groups):
            if words.mostly(words.is_month) and not dates.are_seasons(words.distinct):
                return self.as_months(name, words)
            if words.mostly(clock.look_like_times(words.distinct) & ~words.gap):
                return self.as_hours(name, words)
        reason = codes.why_codes(words, name == self.target, name in self.roles)
        if words.mostly(words.numeric) and not reason:
            return self.as_numbers(name, words)
        if words.free_text and self.try_set_aside(name, "free text or labels"):
            return None
        if reason:
            self._add_to_note(f"Read as codes for their {reason}: {{}} (--numeric).", name)
        return self._as_categories(name, words)

    def _category_needs_parsing(self, name: str, words: TextColumn) -> bool:
        """Tell whether a column that was stored as categories is to be parsed like text.

        Numbers order rows in time, and serve for classes such as 0, 1.
        """
        if name != self.target:
            return name in self.roles and words.stored_as_numbers
        if not words.numeric[~words.gap].all():
            return True  # It is parsed by its words, like any target.
        return holds_classes(numbers.parse(words.bare, ".")[words.codes], name=name)

    def _as_categories(self, name: str, words: TextColumn) -> ColumnValues:
        values = words.categories(words.blank)
        if len(values.categories) > MAX_LEVELS and name not in self.roles:
            raise MetasearchError(
                f"Column {name!r} has {len(values.categories):,} categories, and the limit is "
                f"{MAX_LEVELS:,}. Merge rare ones, or leave it out with --drop {name}."
            )
        if name not in self.roles:
            self._add_to_note("Categories: {} (--categorical, --numeric).", name)
        levels = values.categories
        plain = levels.str.normalize("NFKC").str.casefold().str.rstrip(".")
        if plain.has_duplicates:
            twins = " and ".join(map(repr, levels[plain == plain[plain.duplicated()][0]]))
            self._add_to_note(
                "Spelled alike, but taken as different levels: {}.", f"{twins} in {name}"
            )
        return values

    def as_numbers(
        self, name: str, words: TextColumn, mark: str | None = None
    ) -> ColumnValues | None:
        """Convert text to numbers, minding the decimal `mark`, currencies and percentages."""
        mark = self._decimal_mark(name, words, mark)
        if (misfit := words.numeric & ~words.fits[mark]).any():
            explanation = f"but the decimal mark is {mark!r}. Correct the cell, or check --decimal."
            raise self.refusal(name, words, misfit, explanation)
        self._check_stray_words(name, words)
        values = np.where(words.numeric, numbers.parse(words.bare, mark), np.nan)
        values[np.isin(values, numbers.sentinels(self.options.missing))] = np.nan
        if np.isinf(values).any():
            explanation = (
                "which is infinite. Correct the cell, or name it in --missing to make it a gap."
            )
            raise self.refusal(name, words, np.isinf(values), explanation)
        if unit := self._unit(name, words):
            self.units[name] = unit
        if unit == "%":
            self._add_to_note("Percentages, read as fractions: {}.", name)
            values = np.array([float(f"{value / 100:.15g}") for value in values])
        if mark == ",":
            self._add_to_note("Decimal commas: {} (--decimal).", name)
        if words.distinct[words.numeric].str.fullmatch(r"\(.*\)|.*-").any():
            self._add_to_note("A final dash or brackets, read as minus: {} (--categorical).", name)
        is_long = (abs(values) >= EXACT_INTEGERS).any()
        if is_long and (integers := codes.exact_integers(words)) is not None:
            return integers[words.codes]  # Floats would merge long group numbers.
        return self.from_numbers(name, values[words.codes])

    def _check_stray_words(self, name: str, words: TextColumn) -> None:
        """Refuse words among numbers, or note them as gaps if --numeric names the column."""
        stray = ~words.numeric & ~words.gap
        if not stray.any():
            return
        row, word = words.first(stray)
        count = int(words.counts[stray].sum())
        if name not in self.options.numeric:
            explanation = (
                f"among numbers. Correct the cell, or pass --missing {word!r} if it marks a "
                f"gap, --numeric {name} to make every word a gap, or --categorical {name}."
            )
            if row == 0 and count == 1:
                explanation += " If the row holds units or more names, remove it."
            raise self.refusal(name, words, stray, explanation)
        self._add_to_note("Words read as gaps: {} (--numeric).", f"{count:,} in {name}")

    def _unit(self, name: str, words: TextColumn) -> str:
        """Return the column's currency or "%", or "" if it has none. Refuse a mixture."""
        signed = words.distinct[words.numeric & (words.bare != words.distinct)]
        units = numbers.narrowed(signed).str.extract(f"({numbers.CURRENCY}|%)")[0].dropna()
        if units.empty:
            return ""
        unit = units.iloc[0]
        # A plain 5 among $5 is dollars, but among 5% it could be either of two values.
        units = units.reindex(words.distinct.index, fill_value="" if unit == "%" else unit)
        if (other := words.numeric & (units != unit).to_numpy()).any():
            raise self.refusal(name, words, other, f"among values in {unit}. Use one unit.")
        return unit

    def _decimal_mark(self, name: str, words: TextColumn, known: str | None) -> str:
        """Choose the decimal mark: by --decimal, as it is `known`, or by the cells."""
        if not words.stored_as_text:
            return "."
        refuse = partial(self.refusal, name, words)
        mark = self.options.decimal or known
        mark = mark or choose_mark(words, self.source.separator, self.table_marks, refuse)
        if mark is None:
            return "."
        self.marks[name] = mark
        guessed = not (self.options.decimal or words.proven_marks)
        if guessed and numbers_with("," if mark == "." else ".", words).any():
            self._add_to_note("Taken to have thousands separators: {} (--decimal).", name)
        return mark

    def as_dates(
        self, name: str, words: TextColumn, dated: np.ndarray, order: str | None = None
    ) -> ColumnValues:
        """Convert the words flagged as `dated`, working out their `order` if it is not given."""
        spelled, refuse = words.distinct[dated], partial(self.refusal, name, words)
        order = order or choose_order(spelled, self.options.date_order, refuse)
        if order:
            self.date_orders[name] = order
        times = dates.parse(spelled, order or "dmy").reindex(words.distinct.index).to_numpy()
        self._check_all_are("date", name, words, ~np.isnat(times), "check --date-order, ")
        self._add_to_note(
            f"Dates, read as {order}: {{}} (--date-order)." if order else "Dates: {}.", name
        )
        return times[words.codes]

    def as_months(self, name: str, words: TextColumn) -> ColumnValues:
        """Convert months and quarters to their first days."""
        self._check_all_are("month", name, words, words.is_month)
        self._add_to_note("Months or quarters, as their first days: {} (--categorical).", name)
        days = dates.parse(dates.first_days(words.distinct[words.is_month]), "dmy")
        return days.reindex(words.distinct.index).to_numpy()[words.codes]

    def as_hours(self, name: str, words: TextColumn) -> ColumnValues:
        """Convert times of day and durations to hours."""
        hours = np.where(words.gap, np.nan, clock.parse_hours(words.distinct))
        self._check_all_are("time", name, words, ~np.isnan(hours))
        if (doubtful := clock.ambiguous(words.distinct, hours)).any():
            explanation = "which could be hours or minutes. Write every time as h:mm:ss."
            raise self.refusal(name, words, doubtful, explanation)
        self._add_to_note("Times, counted in hours: {} (--categorical).", name)
        self.units[name] = HOURS
        return hours[words.codes]

    def _check_all_are(
        self, kind: str, name: str, words: TextColumn, valid: np.ndarray, cure: str = ""
    ) -> None:
        """Refuse the first word that is neither a gap nor a `valid` date, month or time."""
        if (stray := ~valid & ~words.gap).any():
            # A model's columns are settled, so `predict` has no --categorical.
            last = f"pass --categorical {name}" if self.target else "empty it"
            raise self.refusal(
                name,
                words,
                stray,
                f"which is not a {kind} like the others. Correct the cell, name it in --missing, "
                f"{cure}or {last}.",
            )

    def from_times(self, name: str, times: pd.Series) -> ColumnValues | None:
        """Convert stored dates or timestamps to UTC without a zone, and durations to days."""
        if self.options.missing and times.dtype.kind != "m":
            gaps = dates.parse(
                pd.Series(self.options.missing, dtype="str"), self.options.date_order or "dmy"
            )
            times = times.mask(pd.to_datetime(times, utc=True).dt.tz_localize(None).isin(gaps))
        if times.isna().all() and self.try_set_aside(name, "empty"):
            return None
        if times.dtype.kind == "m":
            self._add_to_note("Durations, counted in days: {}.", name)
            self.units[name] = DAYS
            return (times / pd.Timedelta(days=1)).to_numpy()
        self._add_to_note("Dates: {}.", name)
        return pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy()


def may_hold_compact_dates(name: str) -> bool:
    """Tell whether a column is named like a date. Only then is 20240131 taken for one."""
    return bool(re.search(r"(?i)date|day", name))
