"""A column that is not plain numbers, held as its distinct words."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metasearch.io.inference import dates, numbers
from metasearch.io.source import is_number

_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|(row|record|case|serial) ?(no|nr|num|number|names?)"
    r"|index|idx|row|key|no|nr|unnamed \d+|index level \d+|"
)


def named_like_identifier(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_IDENTIFIER_NAME.fullmatch(" ".join(re.findall(r"[^\W_]+", spaced))))


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Cells of any type as strings, with "" for nulls."""
    try:
        text = pc.cast(cells, pa.large_string())
    except pa.ArrowException:  # lists, structs and raw bytes
        cells = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        text = pa.array(cells, pa.large_string())
    return text.fill_null("")


class TextColumn:
    """Every judgement is made once for each distinct word, then spread over the rows."""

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
        self.bare = numbers.bare(self.distinct)
        if sentinels := numbers.sentinels(missing):
            self.blank = self.blank | np.isin(numbers.parse(self.bare, "."), sentinels)
        self.gap = self.blank | lower.isin(numbers.GAP_WORDS).to_numpy()
        self.fits = {mark: numbers.fits(self.bare, mark) & ~self.gap for mark in ".,"}
        self.numeric = self.fits["."] | self.fits[","]

    def mostly(self, kind: np.ndarray) -> bool:
        """Whether half of the filled cells are of a kind, or most of the distinct words."""
        rows, words = self.counts[kind].sum(), kind.sum()
        by_rows = words > 0 and 2 * rows >= self.counts[~self.gap].sum()
        return bool(by_rows or 2 * words > (~self.gap).sum())

    def first(self, kind: np.ndarray) -> tuple[int, str]:
        """The first row of a kind, and its word."""
        row = int(kind[self.codes].argmax())
        return row, self.distinct[self.codes[row]]

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks without which some number of this column makes no sense."""
        if not (self.stored_as_text and self.mostly(self.numeric)):
            return set()
        return {mark for mark, other in (".,", ",.") if (self.fits[mark] & ~self.fits[other]).any()}

    @cached_property
    def monthly(self) -> np.ndarray:
        """Which words are months or quarters."""
        return self.distinct.index.isin(dates.first_days(self.distinct).index) & ~self.gap

    @property
    def all_different(self) -> bool:
        counts = self.counts[~self.gap]
        return len(counts) > 1 and bool((counts == 1).all())

    @property
    def free_text(self) -> bool:
        """Too varied to be categories: nearly every cell differs, or sentences mostly do."""
        filled, words = self.counts[~self.gap].sum(), self.distinct[~self.gap]
        if words.str.count(" ").mean() >= 3 and filled >= 5:
            return bool(len(words) > filled / 2)
        return bool(filled >= 20 and len(words) > 0.9 * filled)

    def categories(self, missing: np.ndarray) -> pd.Categorical:
        levels = self.distinct[~missing].sort_values()
        level_of_word = np.full(len(self.distinct), -1)
        level_of_word[levels.index] = np.arange(len(levels))
        return pd.Categorical.from_codes(level_of_word[self.codes], pd.Index(levels.array))
