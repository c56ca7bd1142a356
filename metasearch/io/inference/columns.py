"""Deciding what each column is: numbers, dates, categories, or of no use."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from metasearch.data.fitted_columns import Spelling
from metasearch.data.limits import MAX_LEVELS
from metasearch.data.names import listed
from metasearch.data.targets import holds_classes
from metasearch.io.inference import clock, dates, numbers
from metasearch.io.inference.text_column import TextColumn, named_like_identifier
from metasearch.io.options import ReadOptions
from metasearch.io.source import Source
from metasearch.support.errors import MetasearchError

Values: TypeAlias = np.ndarray | pd.Categorical


@dataclass
class ColumnJudge:
    """Gives each column its values, or None to set it aside, and keeps notes of its guesses."""

    source: Source
    options: ReadOptions  # with names in the table's own spelling
    lines: np.ndarray
    target: str
    roles: set[str]
    needed: set[str]  # never set aside
    unnamed: set[str]
    table_marks: set[str]  # the decimal marks that some column proves
    #: The column that keeps rows together. Its months or times are only names.
    groups: str | None = None
    marks: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    #: Those found so far, and any that are known from an earlier file.
    date_orders: dict[str, str] = field(default_factory=dict)
    _remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def notes(self) -> list[str]:
        return [text.format(listed(names)) for text, names in self._remarks.items()]

    def spelling(self, name: str) -> Spelling:
        proven = next(iter(self.table_marks)) if len(self.table_marks) == 1 else None
        return Spelling(
            separator=self.source.separator,
            decimal=self.options.decimal or proven,
            unit=self.units.get(name, "" if self.source.separator else None),
            date_order=self.date_orders.get(name),
            missing=self.options.missing,
            words_are_gaps=name in self.options.numeric,
        )

    def _remark(self, text: str, name: str) -> None:
        self._remarks[text].append(name)

    def sets_aside(self, name: str, reason: str) -> bool:
        if name not in self.needed:
            self._remark(f"Set aside as {reason}: {{}} (--keep).", name)
        return name not in self.needed

    def _identifier_name(self, name: str) -> bool:
        return name in self.unnamed or named_like_identifier(name)

    def refusal(self, name: str, words: TextColumn, kind: np.ndarray, rest: str) -> MetasearchError:
        row, word = words.first(kind)
        place = f"{self.source.unit} {self.lines[row]}"
        return MetasearchError(f"Column {name!r} has {word!r} on {place}, {rest}")

    def from_numbers(self, name: str, values: np.ndarray) -> Values | None:
        values[np.isin(values, numbers.sentinels(self.options.missing))] = np.nan
        gaps = np.isnan(values)
        if gaps.all() and self.sets_aside(name, "empty"):
            return None
        present = values[~gaps] if gaps.any() else values
        whole = bool((present == np.rint(present)).all())
        if whole and self._identifier_name(name):
            if len(np.unique(present)) == len(present) and self.sets_aside(name, "identifiers"):
                return None
            if name not in self.needed | self.unnamed:
                self._remark("Used as numbers, though named like identifiers: {} (--drop).", name)
        if gaps.any():
            if name != self.target:
                self._remark("Numbers with gaps (empty, NA or the like): {} (--missing).", name)
        elif whole and abs(values).max() < numbers.EXACT_INTEGERS:
            return values.astype(np.int64)
        return values

    def from_words(self, name: str, words: TextColumn) -> Values | None:
        if name in self.options.categorical:
            return self._categories(name, words)
        if name in self.options.numeric:
            return self.as_numbers(name, words)
        if words.gap.all():
            return None if self.sets_aside(name, "empty") else np.full(len(words.codes), np.nan)
        if words.stored_as_category and not self._wants_its_numbers(name, words):
            return self._categories(name, words)
        self.check_no_total(name, words)
        measured = words.proven_marks and words.numeric[~words.gap].all()
        identifies = self._identifier_name(name) and words.all_different and not measured
        dated = dates.look_like_dates(words.distinct).to_numpy(bool) & ~words.gap
        if identifies and not dated.any() and self.sets_aside(name, "identifiers"):
            return None
        if name != self.target:
            compact = words.distinct.str.fullmatch(dates.COMPACT).to_numpy(bool)
            if may_hold_compact_dates(name) and compact[~words.gap].all():
                dated = compact
            if words.mostly(dated):
                return self.as_dates(name, words, dated)
        if name not in (self.target, self.groups):
            if words.mostly(words.monthly) and not dates.are_seasons(words.distinct):
                return self.as_months(name, words)
            if words.mostly(clock.look_like_times(words.distinct) & ~words.gap):
                return self.as_hours(name, words)
        padded = words.distinct.str.fullmatch(numbers.ZERO_PADDED).any() and not words.proven_marks
        if words.mostly(words.numeric) and (name == self.target or not padded):
            return self.as_numbers(name, words)
        if words.free_text and self.sets_aside(name, "free text or labels"):
            return None
        if padded:
            self._remark("Read as codes for their leading zeros: {} (--numeric).", name)
        return self._categories(name, words)

    def _wants_its_numbers(self, name: str, words: TextColumn) -> bool:
        """Of a stored category. Numbers order rows in time, and serve for classes such as 0, 1."""
        if name != self.target:
            return name in self.roles and words.stored_as_numbers
        if not words.numeric[~words.gap].all():
            return True  # It is judged by its words, like any target.
        return holds_classes(numbers.parse(words.bare, ".")[words.codes], name=name)

    def check_no_total(self, name: str, words: TextColumn) -> None:
        total = words.distinct.str.fullmatch(
            r"(?i)(?:grand |sub)?(?:total|sum)s?(?: \d{4})?:?"
        ).to_numpy(bool)
        if total[words.codes[-1]] and words.counts[total].sum() == 1:
            raise self.refusal(
                name,
                words,
                total,
                f"which looks like a row of totals. Remove it, or pass --categorical {name}.",
            )

    def _categories(self, name: str, words: TextColumn) -> Values:
        values = words.categories(words.blank)
        if len(values.categories) > MAX_LEVELS and name not in self.roles:
            raise MetasearchError(
                f"Column {name!r} has {len(values.categories):,} categories, and the limit is "
                f"{MAX_LEVELS:,}. Merge rare ones, or leave it out with --drop {name}."
            )
        if name not in self.roles:
            self._remark("Categories: {} (--categorical, --numeric).", name)
        levels = values.categories
        plain = levels.str.normalize("NFKC").str.casefold().str.rstrip(".")
        if plain.has_duplicates:
            twins = " and ".join(map(repr, levels[plain == plain[plain.duplicated()][0]]))
            self._remark("Spelled alike, but taken as different levels: {}.", f"{twins} in {name}")
        return values

    def as_numbers(self, name: str, words: TextColumn) -> Values | None:
        mark = self.marks[name] = self._decimal_mark(name, words)
        if (misfit := words.numeric & ~words.fits[mark]).any():
            rest = f"but the decimal mark is {mark!r}. Correct the cell, or check --decimal."
            raise self.refusal(name, words, misfit, rest)
        if (stray := ~words.numeric & ~words.gap).any():
            row, word = words.first(stray)
            count = int(words.counts[stray].sum())
            if name not in self.options.numeric:
                raise self.refusal(
                    name,
                    words,
                    stray,
                    f"among numbers. Correct the cell, or pass --missing {word!r} if it marks a "
                    f"gap, --numeric {name} to make every word a gap, or --categorical {name}."
                    + " If the row holds units or more names, remove it."
                    * (row == 0 and count == 1),
                )
            self._remark("Words read as gaps: {} (--numeric).", f"{count:,} in {name}")
        values = np.where(words.numeric, numbers.parse(words.bare, mark), np.nan)
        if np.isinf(values).any():
            rest = "which is infinite. Correct the cell, or name it in --missing to make it a gap."
            raise self.refusal(name, words, np.isinf(values), rest)
        if unit := self._unit(name, words):
            self.units[name] = unit
        if unit == "%":
            self._remark("Percentages, read as fractions: {}.", name)
            values = np.array([float(f"{value / 100:.15g}") for value in values])
        if mark == ",":
            self._remark("Decimal commas: {} (--decimal).", name)
        if (abs(values) >= numbers.EXACT_INTEGERS).any():
            with suppress(ValueError, OverflowError):  # floats would merge long group numbers
                return np.array([int(word) for word in words.distinct], np.int64)[words.codes]
        return self.from_numbers(name, values[words.codes])

    def _unit(self, name: str, words: TextColumn) -> str:
        signed = words.distinct[words.numeric & (words.bare != words.distinct)]
        units = signed.str.extract(f"({numbers.CURRENCY}|%)")[0].dropna()
        if units.empty:
            return ""
        unit = units.iloc[0]
        # A plain 5 among $5 is dollars, but among 5% it could be either of two values.
        units = units.reindex(words.distinct.index, fill_value="" if unit == "%" else unit)
        if (other := words.numeric & (units != unit).to_numpy()).any():
            raise self.refusal(name, words, other, f"among values in {unit}. Use one unit.")
        return unit

    def _decimal_mark(self, name: str, words: TextColumn) -> str:
        if not words.stored_as_text:
            return "."
        if self.options.decimal:
            return self.options.decimal
        if words.proven_marks:
            return max(".,", key=lambda mark: words.counts[words.fits[mark]].sum())
        points, commas = (
            words.numeric & words.bare.str.contains(mark, regex=False).to_numpy(bool)
            for mark in ".,"
        )
        if not commas.any() and not (points.any() and doubts_points(self.source, self.table_marks)):
            return "."
        if len(self.table_marks) == 1:
            (mark,) = self.table_marks
            if (commas if mark == "." else points).any():
                self._remark("Taken to have thousands separators: {} (--decimal).", name)
            return mark
        raise self.refusal(
            name,
            words,
            points | commas,
            "which could hold decimals or thousands. Name the decimal mark: "
            "--decimal . or --decimal ,",
        )

    def as_dates(self, name: str, words: TextColumn, dated: np.ndarray) -> Values:
        spelled, order = words.distinct[dated], self.options.date_order
        if order is None and len(swappable := dates.order_matters(spelled)):
            failures = {way: dates.parse(swappable, way).isna().sum() for way in ("dmy", "mdy")}
            order = min(failures, key=failures.__getitem__)
            dotted = swappable.str.match(r"\d+\.").all()  # nobody writes the month first with dots
            if failures["dmy"] == failures["mdy"] and not dotted:
                order = self.date_orders.get(name)
            if order is None:
                raise self.refusal(
                    name,
                    words,
                    words.distinct.index.isin(swappable.index),
                    "where the day or the month could come first. Pass --date-order dmy or mdy.",
                )
        if order:
            self.date_orders[name] = order
        times = dates.parse(spelled, order or "dmy").reindex(words.distinct.index).to_numpy()
        self._check_all_are("date", name, words, ~np.isnat(times), "check --date-order, ")
        self._remark(
            f"Dates, read as {order}: {{}} (--date-order)." if order else "Dates: {}.", name
        )
        return times[words.codes]

    def as_months(self, name: str, words: TextColumn) -> Values:
        self._check_all_are("month", name, words, words.monthly)
        self._remark("Months or quarters, as their first days: {} (--categorical).", name)
        days = dates.parse(dates.first_days(words.distinct[words.monthly]), "dmy")
        return days.reindex(words.distinct.index).to_numpy()[words.codes]

    def as_hours(self, name: str, words: TextColumn) -> Values:
        hours = np.where(words.gap, np.nan, clock.hours(words.distinct))
        self._check_all_are("time", name, words, ~np.isnan(hours))
        if (doubtful := clock.in_doubt(words.distinct, hours)).any():
            rest = "which could be hours or minutes. Write every time as h:mm:ss."
            raise self.refusal(name, words, doubtful, rest)
        self._remark("Times, counted in hours: {} (--categorical).", name)
        self.units[name] = clock.UNIT
        return hours[words.codes]

    def _check_all_are(
        self, kind: str, name: str, words: TextColumn, fit: np.ndarray, cure: str = ""
    ) -> None:
        if (stray := ~fit & ~words.gap).any():
            # A model's columns are settled, so `predict` has no --categorical.
            last = f"pass --categorical {name}" if self.target else "empty it"
            raise self.refusal(
                name,
                words,
                stray,
                f"which is not a {kind} like the others. Correct the cell, name it in --missing, "
                f"{cure}or {last}.",
            )

    def from_times(self, name: str, times: pd.Series) -> Values | None:
        if times.isna().all() and self.sets_aside(name, "empty"):
            return None
        self._remark("Dates: {}.", name)
        return pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy()


def may_hold_compact_dates(name: str) -> bool:
    """20240131 is a date only in a column that is named like one."""
    return bool(re.search(r"(?i:(?<![a-z])(date|day)(?![a-z]))|[a-z]Date", name))


def doubts_points(source: Source, table_marks: set[str]) -> bool:
    """Whether 1.234 might mean 1234 in this table."""
    return "," in table_marks or (source.separator == ";" and not table_marks)
