"""From a user's DataFrame, array or sparse matrix to the numbers that a model takes."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from metasearch.data.limits import MANY_LEVELS, MAX_CELLS, MAX_COLUMNS, MAX_LEVEL_CELLS, MAX_LEVELS
from metasearch.support.errors import MetasearchError
from metasearch.support.spelling import counted
from metasearch.support.warning_filters import filters_kept, silenced

Floats = NDArray[np.float64]
MISSING_LEVEL = "(missing)"


def as_table(X: Any) -> Any:
    """A DataFrame, a two-dimensional array or a CSR matrix, within the limits."""
    if sparse.issparse(X):
        X = X.tocsr()
    elif not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else np.asarray(X)
    if X.ndim != 2 or 0 in X.shape:
        raise MetasearchError(f"X must be a table with rows and columns; its shape is {X.shape}.")
    _check_size(0 if sparse.issparse(X) else X.shape[0], X.shape[1])
    return X


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise MetasearchError(
            f"With one column per level, the table has {columns:,} columns and {rows * columns:,} "
            f"cells; the limits are {MAX_COLUMNS:,} and {MAX_CELLS:,}. Drop columns or sample rows."
        )


def _check_levels(rows: int, widths: dict[str, int]) -> None:
    """A small file must not swell to more than the memory holds."""
    cells = rows * sum(width for width in widths.values() if width >= MANY_LEVELS)
    if cells > MAX_LEVEL_CELLS:
        widest = max(widths, key=widths.__getitem__)
        raise MetasearchError(
            f"With one column per level, categoricals such as {widest!r} take {cells:,} cells; the "
            f"limit is {MAX_LEVEL_CELLS:,}. Drop them, merge their rare levels, or sample rows."
        )


def names_of(X: Any) -> tuple[str, ...]:
    if not isinstance(X, pd.DataFrame):
        return tuple(f"x{position}" for position in range(X.shape[1]))
    names = tuple(map(str, X.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise MetasearchError(f"Two columns are named {repeated[0]!r}. Rename one of them.")
    return names


def take_rows(X: Any, rows: Any) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def take_columns(X: Any, columns: Any) -> Any:
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def as_vector(values: Any, n_rows: int, what: str, numeric: bool = False) -> NDArray[Any]:
    """One value per row, none of them missing."""
    vector = np.asarray(values)
    if vector.shape not in ((n_rows,), (n_rows, 1)):
        raise MetasearchError(
            f"{what} needs one value for each of {n_rows} rows, not shape {vector.shape}."
        )
    vector = vector.ravel()
    if (gaps := np.flatnonzero(pd.isna(vector))).size:
        raise MetasearchError(
            f"{what} is missing (NaN) in {counted(gaps.size, 'row')}, first at position {gaps[0]}. "
            "Remove those rows."
        )
    if numeric:
        try:
            vector = vector.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise MetasearchError(f"{what} must be numbers here: {error}.") from error
    if vector.dtype.kind == "f" and np.isinf(vector).any():
        raise MetasearchError(f"{what} contains infinity. Remove those rows.")
    return vector


def as_weights(values: Any, n_rows: int) -> Floats | None:
    if values is None:
        return None
    weights = as_vector(values, n_rows, "The sample weight", numeric=True)
    if (weights < 0).any() or not weights.any():
        raise MetasearchError("Sample weights must not be negative, or all zero.")
    return weights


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
        _check_size(*X.shape)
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
    _check_size(len(frame), int(starts[-1]))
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


def digest(*items: Any) -> str:
    """A fingerprint of tables, arrays and text that does not depend on layout or pickling."""
    sha = hashlib.sha256()
    for item in items:
        if sparse.issparse(item):
            sha.update(digest(str(item.shape), item.data, item.indices, item.indptr).encode())
        elif isinstance(item, pd.DataFrame) and any(fields_of(own) for _, own in item.items()):
            design = encode(item)
            sha.update(digest(design.labels, design.starts, design.matrix).encode())
        elif isinstance(item, pd.DataFrame):
            sha.update(str([(name, str(kind)) for name, kind in item.dtypes.items()]).encode())
            sha.update(pd.util.hash_pandas_object(item, index=False).to_numpy().tobytes())
        elif isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            sha.update(str(item.shape).encode())
            for start in range(0, len(item), 4096):
                sha.update(np.ascontiguousarray(item[start : start + 4096], "<f8").data)
        else:
            sha.update(repr(item.tolist() if isinstance(item, np.ndarray) else item).encode())
        sha.update(b"\0")
    return sha.hexdigest()[:32]
