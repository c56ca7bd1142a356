"""From a user's DataFrame, array or sparse matrix to the numbers that a model takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from metasearch.data.inputs import check_size, names_of
from metasearch.data.limits import MANY_LEVELS, MAX_LEVEL_CELLS, MAX_LEVELS
from metasearch.support.arrays import Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept, silenced

MISSING_LEVEL = "(missing)"


def _check_levels(rows: int, widths: dict[str, int]) -> None:
    """A small file must not swell to more than the memory holds."""
    cells = rows * sum(width for width in widths.values() if width >= MANY_LEVELS)
    if cells > MAX_LEVEL_CELLS:
        widest = max(widths, key=widths.__getitem__)
        raise MetasearchError(
            f"With one column per level, categoricals such as {widest!r} take {cells:,} cells; the "
            f"limit is {MAX_LEVEL_CELLS:,}. Drop them, merge their rare levels, or sample rows."
        )


@dataclass(frozen=True)
class Design:
    """Numbers, with NaN for gaps. Feature `i` owns the columns `starts[i]:starts[i + 1]`."""

    matrix: Floats
    starts: NDArray[np.int64]
    labels: list[str]

    def columns(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.repeat(flags, np.diff(self.starts)).nonzero()[0]

    def fill_values(self, rows: Any = slice(None)) -> Floats:
        """What stands in for a gap: the median of these rows, or 0 where they have no value."""
        fill = np.zeros(self.matrix.shape[1])
        with silenced():
            for column in np.flatnonzero(np.isnan(self.matrix.sum(axis=0))):
                fill[column] = np.nanmedian(self.matrix[rows, column])
        return np.nan_to_num(fill)


def filled(block: Floats, fill: Floats) -> Floats:
    return np.where(np.isnan(block), fill, block)


@filters_kept()
def encode(X: Any, drop_first: bool = False) -> Design:
    """Numbers stay, dates become days, and anything else gets one 0/1 column per level."""
    names = names_of(X)
    if sparse.issparse(X):
        check_size(*X.shape)
        X = X.toarray()
    if not isinstance(X, pd.DataFrame) and X.dtype.kind not in "biuf":
        X = pd.DataFrame(X)
    if not isinstance(X, pd.DataFrame) or (X.dtypes == np.float64).all():
        design = Design(np.asarray(X, np.float64), np.arange(len(names) + 1), list(names))
    else:
        design = _encode_frame(X, names, drop_first)
    matrix = design.matrix
    extremes = np.array([np.fmax.reduce(matrix), np.fmin.reduce(matrix)])
    for column in np.flatnonzero(np.isinf(extremes).any(axis=0)):
        raise MetasearchError(
            f"Column {design.labels[column]!r} contains infinity. Mend or drop it."
        )
    return design


def _encode_frame(frame: pd.DataFrame, names: tuple[str, ...], drop_first: bool) -> Design:
    columns = [typed(frame.iloc[:, position], name) for position, name in enumerate(names)]
    labels = [
        [f"{name}={level}" for level in column.cat.categories[drop_first:]]
        if column.dtype == "category"
        else fields_of(column) or [name]
        for name, column in zip(names, columns, strict=True)
    ]
    starts = np.cumsum([0, *map(len, labels)])
    check_size(len(frame), int(starts[-1]))
    _check_levels(len(frame), dict(zip(names, map(len, labels), strict=True)))
    matrix = np.empty((len(frame), starts[-1]), order="F")
    for column, start, end in zip(columns, starts, starts[1:], strict=False):
        if column.dtype == "category":
            levels = np.arange(end - start) + drop_first
            matrix[:, start:end] = column.cat.codes.to_numpy()[:, None] == levels
        elif fields_of(column):
            matrix[:, start:end] = column.struct.explode().to_numpy(np.float64, na_value=np.nan)
        else:
            matrix[:, start] = column.to_numpy(np.float64, na_value=np.nan)
    return Design(matrix, starts, [label for group in labels for label in group])


def fields_of(column: pd.Series) -> list[str]:
    """A feature of several numbers, such as a category's interaction, is an Arrow struct."""
    kind = getattr(column.dtype, "pyarrow_dtype", ())
    fields = list(kind) if str(kind).startswith("struct<") else []
    return [one.name for one in fields] if all(one.type == "double" for one in fields) else []


def typed(column: pd.Series, name: str) -> pd.Series:
    """The column as numbers, or as a categorical with a level of its own for gaps."""
    if fields_of(column):
        return column
    column = column.infer_objects()
    if column.dtype.kind == "c":
        raise MetasearchError(f"Complex data not supported: column {name!r}.")
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        return column / pd.Timedelta(days=1)
    if column.dtype.kind in "biuf":
        return column
    if column.dtype == object:
        kind = pd.api.types.infer_dtype(column)
        if kind in ("floating", "integer", "mixed-integer-float", "decimal", "integer-na"):
            return pd.to_numeric(column)
        if kind == "date":
            return typed(pd.to_datetime(column), name)
        if kind.startswith("mixed"):
            raise MetasearchError(
                f"Column {name!r} mixes numbers with other values. Convert it to one or the other."
            )
    levels = column.astype("str").fillna(MISSING_LEVEL).astype("category")
    if len(levels.cat.categories) > MAX_LEVELS:
        raise MetasearchError(
            f"Column {name!r} has {len(levels.cat.categories):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Drop it, or merge its rare levels."
        )
    return levels


def split_levels(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """One 0/1 feature per level of each categorical, and the column that each feature is from."""
    design = encode(frame)
    owners = np.repeat(names_of(frame), np.diff(design.starts)).tolist()
    levels = pd.DataFrame(design.matrix, columns=design.labels)
    return levels, dict(zip(names_of(levels), owners, strict=True))
