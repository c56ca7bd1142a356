"""What a model learnt about its columns, so that new rows become the same numbers.

These classes are part of the model file's format, and pickled estimators name this module.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator

from metasearch.data.coding import MISSING_LEVEL, CodedColumn, as_words, indicators, level_labels
from metasearch.data.limits import EXACT_INTEGERS
from metasearch.data.names import listed
from metasearch.support.arrays import Floats, Ints
from metasearch.support.errors import MetasearchError

_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?")
#: How older models spell a level such as (0, 3] from a Feather or Parquet file.
_OLD_INTERVAL = re.compile(r"\{'left': (\S+), 'right': (\S+)\}")
#: The `Spelling.unit` of times that were written out, and of durations that were stored as such.
HOURS, DAYS = "h:mm", "days"


class StrictRecord(BaseModel):
    """A frozen record that takes no unknown field, NaN or infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Give their defaults to the fields that an older pickle lacks."""
        fields = type(self).model_fields.items()
        defaults = {name: field.default for name, field in fields if not field.is_required()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})


class Spelling(StrictRecord):
    """How the training file wrote a column. It settles what a few new rows would leave open."""

    #: Of a text file. A change to commas or semicolons is a sign of another decimal mark.
    separator: str | None = None
    decimal: str | None = None
    #: A currency or percent sign, `HOURS`, `DAYS`, or "" for none. None for stored numbers.
    unit: str | None = None
    date_order: str | None = None
    #: The further words that meant a gap.
    missing: tuple[str, ...] = ()
    words_are_gaps: bool = False
    #: Stata's labelled values were read as their numbers.
    labels_are_codes: bool = False


class Column(StrictRecord):
    """A column of the training table: its kind, its levels, and what fills its gaps."""

    name: str
    kind: Literal["number", "date", "category"]
    #: A category has a 0/1 column for each.
    levels: tuple[str, ...] = ()
    #: What replaces a gap (the median), or an unseen level (each level's share).
    fill: tuple[float, ...]
    spelling: Spelling = Spelling()

    @model_validator(mode="after")
    def _has_a_fill_per_column(self) -> Self:
        if len(self.fill) != (len(self.levels) if self.kind == "category" else 1):
            raise ValueError("the number of fill values is wrong")
        return self

    @property
    def labels(self) -> list[str]:
        """A name for each column that `encode` returns."""
        return level_labels(self.name, self.levels) or [self.name]

    def encode(self, cells: pd.Series) -> tuple[Floats, list[str]]:
        """Return new cells as numbers, with NaN for gaps, and a warning about unseen levels."""
        if self.kind != "category":
            return self._encode_numbers(cells), []
        word_of_row, words = pd.factorize(as_words(cells))
        word_codes = self._level_codes(list(words))
        codes = word_codes[word_of_row]
        matrix = np.where(codes[:, None] < 0, self.fill, indicators(codes, len(self.levels)))
        if not (unseen := np.count_nonzero(codes < 0)):
            return matrix, []
        return matrix, [
            f"{self.name} has levels that the model has not seen, in {unseen:,} of {len(codes):,} "
            f"rows: {listed(words[word_codes < 0])}. They count as the average level."
        ]

    def _level_codes(self, words: Sequence[str]) -> Ints:
        """Return each word's level, or else the only level that is spelled nearly so, or -1."""
        exact = {level: code for code, level in enumerate(self.levels)}
        keys = [_spelling_key(level) for level in self.levels]
        counts = Counter(keys)
        near = {key: code for code, key in enumerate(keys) if counts[key] == 1}
        gaps = map(_spelling_key, ("", *self.spelling.missing))
        near = dict.fromkeys(gaps, exact.get(MISSING_LEVEL, -1)) | near
        for code, level in enumerate(self.levels):
            if ends := _OLD_INTERVAL.fullmatch(level):
                near |= {f"{a}{ends[1]}, {ends[2]}{b}": code for a in "([" for b in ")]"}
        return np.array([exact.get(word, near.get(_spelling_key(word), -1)) for word in words], int)

    def _without_gap_words(self, cells: pd.Series) -> pd.Series:
        """Return the cells with NaN for the words and numbers that meant a gap in training."""
        # Times were words in the file, so a number among the gaps cannot have meant one of them.
        if not self.spelling.missing or self.spelling.unit == HOURS:
            return cells
        gaps = set(map(_spelling_key, self.spelling.missing))
        found = [cell for cell in cells.dropna().unique() if _spelling_key(str(cell)) in gaps]
        return cells.mask(cells.isin(found)) if found else cells

    def _encode_numbers(self, cells: pd.Series) -> Floats:
        cells = self._without_gap_words(cells)
        if cells.isna().all():
            return np.full((len(cells), 1), np.nan)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        unit, is_duration = self.spelling.unit, cells.infer_objects().dtype.kind == "m"
        if is_duration and unit == HOURS:
            cells = cells.infer_objects() / pd.Timedelta(hours=1)
        coded = CodedColumn.of(self.name, cells)
        if coded.kind != self.kind or (is_duration and unit not in (HOURS, DAYS, None)):
            raise MetasearchError(
                f"Column {self.name!r} held {self.kind}s when the model was fitted, and now has "
                f"{cells.dropna().tolist()[0]!r}. Convert it."
            )
        numbers = coded.numbers()
        if np.isinf(numbers).any():
            raise MetasearchError(f"Column {self.name!r} contains infinity. Mend it.")
        return numbers


class _BlockColumn(Column):
    """An interaction of several numbers, in a model that is still given its interactions."""

    @property
    def labels(self) -> list[str]:
        return list(self.levels)

    def encode(self, cells: pd.Series) -> tuple[Floats, list[str]]:
        return CodedColumn.of(self.name, cells).numbers(), []


def learn_column(name: str, cells: pd.Series, weights: Floats | None = None) -> Column:
    """Learn from a column's training rows all that is needed to encode new ones."""
    coded = CodedColumn.of(name, cells)
    fill = coded.fill_values(weights)
    if coded.kind == "block":
        return _BlockColumn(name=name, kind="category", levels=tuple(coded.labels()), fill=fill)
    spelling = Spelling(unit=DAYS if cells.dtype.kind == "m" else None)
    return Column(name=name, kind=coded.kind, levels=coded.levels, fill=fill, spelling=spelling)


def _spelling_key(word: str) -> Any:
    """Return what stays the same when a table is saved again.

    That changes 7 to 7.0, 007 to 7, and true to TRUE or 1.
    """
    word = unicodedata.normalize("NFKC", word).strip()
    if _NUMBER.fullmatch(word):
        # A long code that went through a float has lost digits, and could pass for a neighbour.
        is_rounded = "e" in word.lower() and abs(Decimal(word)) >= EXACT_INTEGERS
        return word.casefold() if is_rounded else Decimal(word)
    folded = word.removesuffix(".").casefold() or word
    return {"true": 1, "false": 0}.get(folded, folded)
