"""What was learnt about some columns, so that new rows become the same numbers."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator

from metasearch.data import design_matrix
from metasearch.data.design_matrix import MISSING_LEVEL
from metasearch.data.names import listed
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError

#: One program writes a gap as NA, and the next saves it as an empty cell.
_GAP_LEVELS = (MISSING_LEVEL, "na", "n/a", "nan", "<na>", "null", "none")


class Plain(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Spelling(Plain):
    """How a file wrote a column. It settles what a few new rows would leave open."""

    #: Of a text file. The decimal mark is only assumed for files with the same one.
    separator: str | None = None
    decimal: str | None = None
    #: A currency or percent sign, "h:mm" for times, or "" for none. None for stored numbers.
    unit: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    words_are_gaps: bool = False


class Column(Plain):
    name: str
    kind: Literal["number", "date", "category"]
    #: A category has a 0/1 column for each.
    levels: tuple[str, ...] = ()
    #: What stands in for a gap (the median), or for an unseen level (each level's share).
    fill: tuple[float, ...]
    spelling: Spelling = Spelling()

    @model_validator(mode="after")
    def _has_a_fill_per_column(self) -> Self:
        if len(self.fill) != (len(self.levels) if self.kind == "category" else 1):
            raise ValueError("the number of fill values is wrong")
        return self

    @classmethod
    def learn(cls, name: str, cells: pd.Series) -> Self:
        values = design_matrix.typed(cells, name)
        if values.dtype == "category":
            shares = np.bincount(values.cat.codes) / len(values)
            levels = tuple(values.cat.categories)
            return cls(name=name, kind="category", levels=levels, fill=tuple(shares))
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        median = 0.0 if np.isnan(numbers).all() else np.nanmedian(numbers)
        return cls(name=name, kind="date" if _holds_dates(cells) else "number", fill=(median,))

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] or [self.name]

    def encode(self, cells: pd.Series) -> tuple[Floats, list[str]]:
        """Its numbers, with NaN for gaps, and a note on any unseen levels."""
        if self.kind != "category":
            return self._numbers(cells)[:, None], []
        codes, words = pd.factorize(cells.astype("str").fillna(MISSING_LEVEL))
        places = self._places(list(words))
        rows = np.vstack([np.eye(len(self.levels)), self.fill])[places][codes]
        if not (unseen := np.count_nonzero(places[codes] < 0)):
            return rows, []
        return rows, [
            f"{self.name} has levels that the model has not seen, in {unseen:,} of {len(codes):,} "
            f"rows: {listed(words[places < 0])}. They count as the average level."
        ]

    def _places(self, words: Sequence[str]) -> np.ndarray:
        """Each word's level, or else the only one that is spelled nearly so, or -1."""
        exact = {level: place for place, level in enumerate(self.levels)}
        keys = [_respelled(level) for level in self.levels]
        counts = Counter(keys)
        near = {key: place for place, key in enumerate(keys) if counts[key] == 1}
        gap = next((near[word] for word in _GAP_LEVELS if word in near), -1)
        near = dict.fromkeys(_GAP_LEVELS, gap) | near
        return np.array([exact.get(word, near.get(_respelled(word), -1)) for word in words], int)

    def _numbers(self, cells: pd.Series) -> Floats:
        if cells.isna().all():
            return np.full(len(cells), np.nan)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        values = design_matrix.typed(cells, self.name)
        if values.dtype == "category" or _holds_dates(cells) != (self.kind == "date"):
            raise MetasearchError(
                f"Column {self.name!r} held {self.kind}s when the model was fitted, and now has "
                f"{cells.dropna().tolist()[0]!r}. Convert it."
            )
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        if np.isinf(numbers).any():
            raise MetasearchError(f"Column {self.name!r} contains infinity. Mend it.")
        return numbers


def _holds_dates(cells: pd.Series) -> bool:
    return cells.dtype.kind == "M" or pd.api.types.infer_dtype(cells) in ("date", "datetime")


def _respelled(word: str) -> Any:
    """Saving a table again changes 7 to 7.0, 007 to 7 and true to TRUE or 1."""
    word = unicodedata.normalize("NFKC", word)
    if any(letter.isdigit() for letter in word):
        with suppress(ValueError):
            return int(word) if word.isdecimal() else float(word)
    folded = word.strip().removesuffix(".").casefold()
    return {"true": 1, "false": 0}.get(folded, folded)
