"""A column that is not plain numbers, held as its distinct words."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.data.limits import EXACT_INTEGERS
from metasearch.io.inference import dates, numbers
from metasearch.io.source import is_number
from metasearch.support.errors import MetasearchError

#: Makes an error from some of a column's words (their flags or positions) and an explanation.
Refuse: TypeAlias = Callable[[np.ndarray | pd.Index, str], MetasearchError]

_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|(row|record|case|serial) ?(no|nr|num|number|names?)"
    r"|index|idx|row|key|no|nr|unnamed \d+|index level \d+|"
)


def named_like_identifier(name: str) -> bool:
    """Tell whether a column's name is one such as "id", "OrderID" or "row number", or is empty."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_IDENTIFIER_NAME.fullmatch(" ".join(re.findall(r"[^\W_]+", spaced))))


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Convert cells of any type to strings, with "" for nulls."""
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if pa.types.is_float64(kind):
        return _floats_as_text(cells.cast(pa.float64()))
    try:
        text = pc.cast(cells, pa.large_string())
    except pa.ArrowException:  # lists, structs and raw bytes
        cells = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        text = pa.array(cells, pa.large_string())
    return text.fill_null("")


def _floats_as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Spell whole numbers in digits: Arrow would make the code 12345678901 1.2345678901e+10."""
    exact = pc.less(pc.abs(cells), float(EXACT_INTEGERS))
    whole = pc.and_(exact, pc.equal(cells, pc.floor(cells)))
    digits = pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.large_string())
    return pc.coalesce(digits, cells.cast(pa.large_string())).fill_null("")


class TextColumn:
    """A column of text, in which each distinct word is examined once, however many rows have it.

    `distinct` holds the words, and `codes` the position of each row's word among them. These have
    an entry for each word, so `gap[codes]`, say, has one for each row:

    - `counts`: how many rows have it.
    - `bare`: the word without currency and percent signs.
    - `blank`: it is empty, or named in --missing.
    - `gap`: it is blank, or a word such as NA.
    - `fits[mark]`: it is a number if the decimal mark is `mark`.
    - `numeric`: it is a number with either mark.
    """

    def __init__(self, cells: pa.ChunkedArray, missing: tuple[str, ...]) -> None:
        self.stored_as_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        self.stored_as_category = pa.types.is_dictionary(cells.type)
        self.stored_as_numbers = is_number(getattr(cells.type, "value_type", cells.type))
        text = pc.utf8_trim_whitespace(as_text(cells))
        distinct = pc.unique(text)
        self.codes = pc.index_in(text, distinct).to_numpy()
        self.distinct = pd.Series(distinct, dtype="str")
        self.counts = np.bincount(self.codes, minlength=len(distinct))
        lower = self.distinct.str.lower()
        self.blank = lower.isin(["", *(word.lower() for word in missing)]).to_numpy()
        self.bare = numbers.strip_symbols(self.distinct)
        if sentinels := numbers.sentinels(missing):
            # 9.999 and 9,999 have two readings, so they wait until the decimal mark is known.
            pointed = self.bare.str.replace(",", ".")
            settled = ~pointed.str.fullmatch(numbers.MAYBE_THOUSANDS).to_numpy(bool)
            self.blank = self.blank | settled & np.isin(numbers.parse(self.bare, "."), sentinels)
        self.gap = self.blank | lower.isin(numbers.GAP_WORDS).to_numpy()
        self.fits = {mark: numbers.look_like_numbers(self.bare, mark) & ~self.gap for mark in ".,"}
        self.numeric = self.fits["."] | self.fits[","]

    def mostly(self, flags: np.ndarray) -> bool:
        """Tell whether the flagged words make up half of the filled cells, or most of the words."""
        rows, words = self.counts[flags].sum(), flags.sum()
        by_rows = words > 0 and 2 * rows >= self.counts[~self.gap].sum()
        return bool(by_rows or 2 * words > (~self.gap).sum())

    def first(self, chosen: np.ndarray | pd.Index) -> tuple[int, str]:
        """Return the first row that has a word `chosen` by flag or by position, and that word."""
        flags = np.zeros(len(self.distinct), bool)
        flags[chosen] = True
        row = int(flags[self.codes].argmax())
        return row, self.distinct[self.codes[row]]

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks without which some number of this column makes no sense."""
        if not (self.stored_as_text and self.mostly(self.numeric)):
            return set()
        return {mark for mark, other in (".,", ",.") if (self.fits[mark] & ~self.fits[other]).any()}

    @cached_property
    def is_month(self) -> np.ndarray:
        """A flag for each word that is a month or a quarter."""
        return self.distinct.index.isin(dates.first_days(self.distinct).index) & ~self.gap

    @property
    def all_different(self) -> bool:
        """Whether there are several filled cells, and no two are alike."""
        counts = self.counts[~self.gap]
        return len(counts) > 1 and bool((counts == 1).all())

    @property
    def free_text(self) -> bool:
        """Whether it is too varied for categories: nearly every cell differs, or most sentences."""
        n_filled, words = self.counts[~self.gap].sum(), self.distinct[~self.gap]
        if words.str.count(" ").mean() >= 3 and n_filled >= 5:
            return bool(len(words) > n_filled / 2)
        return bool(n_filled >= 20 and len(words) > 0.9 * n_filled)

    def categories(self, missing: np.ndarray) -> pd.Categorical:
        """Return the column with sorted levels. The words flagged as `missing` become gaps."""
        levels = self.distinct[~missing].sort_values()
        level_of_word = np.full(len(self.distinct), -1)
        level_of_word[levels.index] = np.arange(len(levels))
        return pd.Categorical.from_codes(level_of_word[self.codes], pd.Index(levels.array))
