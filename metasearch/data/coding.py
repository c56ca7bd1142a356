"""How one column becomes numbers: its kind, its levels, and what fills its gaps.

A design matrix and a fitted model both code their columns here, so the two cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from metasearch.data.limits import MAX_LEVELS
from metasearch.data.weights import weighted_median
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError

#: In a category, a gap is a level of its own.
MISSING_LEVEL = "(missing)"
_NUMERIC_OBJECTS = ("floating", "integer", "mixed-integer-float", "decimal", "integer-na")


@dataclass(frozen=True)
class CodedColumn:
    """A column whose kind is settled."""

    name: str
    #: A "block" is one feature of several numbers, such as a category's interaction.
    kind: Literal["number", "date", "category", "block"]
    #: Numbers (days, for dates and durations), a pandas categorical, or a block's Arrow struct.
    values: pd.Series

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> Self:
        if block_fields(cells):
            return cls(name, "block", cells)
        plain = _in_plain_dtype(cells)
        values = _as_numbers(name, plain)
        if values is not None:
            return cls(name, "date" if plain.dtype.kind == "M" else "number", values)
        levels = as_words(cells).astype("category")
        if len(levels.cat.categories) > MAX_LEVELS:
            raise MetasearchError(
                f"Column {name!r} has {len(levels.cat.categories):,} levels; the limit is "
                f"{MAX_LEVELS:,}. Drop it, or merge its rare levels."
            )
        return cls(name, "category", levels)

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(self.values.cat.categories) if self.kind == "category" else ()

    def labels(self, drop_first: bool = False) -> list[str]:
        """Return a name for each column of `numbers`."""
        if self.kind == "category":
            return level_labels(self.name, self.levels[drop_first:])
        return block_fields(self.values) or [self.name]

    def numbers(self, drop_first: bool = False) -> NDArray:
        """Return the column as a matrix, with NaN for gaps and a 0/1 column for each level."""
        if self.kind == "category":
            return indicators(self.values.cat.codes.to_numpy(), len(self.levels))[:, drop_first:]
        values = self.values.struct.explode() if self.kind == "block" else self.values
        return values.to_numpy(np.float64, na_value=np.nan).reshape(len(values), -1)

    def fill_values(self, weights: Floats | None = None) -> tuple[float, ...]:
        """Return what replaces a gap in new rows (the median), or an unseen level (the shares)."""
        if self.kind == "category":
            totals = np.bincount(self.values.cat.codes, weights)
            return tuple(totals / totals.sum())
        return tuple(gap_filler(numbers, weights) for numbers in self.numbers().T)


def as_words(cells: pd.Series) -> pd.Series:
    """Return a category's cells as the names of their levels."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.categories.dtype.kind in "iu":
        # Beside a gap, pandas would first turn whole numbers into floats, and merge long ones.
        cells = cells.cat.rename_categories(str)
    return cells.astype("str").fillna(MISSING_LEVEL)


def level_labels(name: str, levels: Sequence[str]) -> list[str]:
    return [f"{name}={level}" for level in levels]


def indicators(codes: NDArray, n_levels: int) -> NDArray[np.bool_]:
    """Return a column for each level, which is True in the rows that have the level's code."""
    return codes[:, None] == np.arange(n_levels)


def gap_filler(numbers: Floats, weights: Floats | None = None) -> float:
    """Return the number that fills a column's gaps: the median, or 0 if there is none."""
    weights = np.ones(len(numbers)) if weights is None else weights
    known = ~np.isnan(numbers) & (weights > 0)
    return weighted_median(numbers[known], weights[known]) if known.any() else 0.0


def fill_gaps(matrix: Floats, fill_values: Floats) -> Floats:
    return np.where(np.isnan(matrix), fill_values, matrix)


def block_fields(cells: pd.Series) -> list[str]:
    """Return the names of a block's numbers. Empty for any other column."""
    kind = getattr(cells.dtype, "pyarrow_dtype", ())
    fields = list(kind) if str(kind).startswith("struct<") else []
    if all(field.type == "double" for field in fields):
        return [field.name for field in fields]
    return []


def _as_numbers(name: str, cells: pd.Series) -> pd.Series | None:
    """Return plain cells as numbers, with dates and durations in days. None for a category."""
    if cells.dtype.kind == "c":
        raise MetasearchError(f"Complex data not supported: column {name!r}.")
    if cells.dtype.kind == "M":
        cells = cells - pd.Timestamp(0, tz=cells.dt.tz)
    if cells.dtype.kind == "m":
        return cells / pd.Timedelta(days=1)
    if cells.dtype.kind in "biuf":
        return cells
    if cells.dtype == object:
        kind = pd.api.types.infer_dtype(cells)
        if kind in _NUMERIC_OBJECTS:
            return pd.to_numeric(cells)
        if kind.startswith("mixed"):
            raise MetasearchError(
                f"Column {name!r} mixes numbers with other values. Convert it to one or the other."
            )
    return None


def _in_plain_dtype(cells: pd.Series) -> pd.Series:
    """Convert dates of any type to timestamps, and Arrow's decimals to floats."""
    cells = cells.infer_objects()
    arrow_type = str(getattr(cells.dtype, "pyarrow_dtype", ""))
    if arrow_type.startswith("decimal"):
        return cells.astype("float64[pyarrow]")
    if arrow_type.startswith("date"):
        return cells.astype("timestamp[s][pyarrow]")
    if isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    if cells.dtype == object and pd.api.types.infer_dtype(cells) in ("date", "datetime"):
        return pd.to_datetime(cells, utc=True)
    return cells
