"""Checking and slicing what users pass: a DataFrame, an array, a sparse matrix or a vector."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from metasearch.data.limits import MAX_CELLS, MAX_COLUMNS
from metasearch.support.arrays import Flags, Floats
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import counted


def as_table(X: Any) -> Any:
    """Return `X` as a DataFrame, a 2-d array or a CSR matrix. Refuse one past the limits."""
    if sparse.issparse(X):
        X = X.tocsr()
    elif not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else _as_array(X)
    if X.ndim != 2 or 0 in X.shape:
        raise MetasearchError(f"X must be a table with rows and columns; its shape is {X.shape}.")
    check_encoded_size(0 if sparse.issparse(X) else X.shape[0], X.shape[1])
    return X


def _as_array(X: Any) -> NDArray[Any]:
    """Convert to an array, but keep a list's numbers beside its text, and masked cells as gaps."""
    if np.ma.is_masked(X):
        return X.astype(float if X.dtype.kind in "biuf" else object).filled(np.nan)
    array = np.asarray(X)
    return np.array(X, object) if array is not X and array.dtype.kind == "U" else array


def check_encoded_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise MetasearchError(
            f"With one column per level, the table has {columns:,} columns and {rows * columns:,} "
            f"cells; the limits are {MAX_COLUMNS:,} and {MAX_CELLS:,}. Drop columns or sample rows."
        )


def names_of(X: Any) -> tuple[str, ...]:
    """Return the features' names: a DataFrame's own, or else x0, x1 and so on."""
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


def column_of(X: Any, position: int) -> pd.Series:
    """Return one column of a DataFrame, an array or a sparse matrix."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, position]
    cells = X[:, [position]]
    return pd.Series((cells.toarray() if hasattr(cells, "toarray") else cells).ravel())


def as_vector(values: Any, n_rows: int, what: str, numeric: bool = False) -> NDArray[Any]:
    """Return one value for each row, with none missing. `what` names them in errors."""
    vector = np.asarray(values)
    if vector.shape not in ((n_rows,), (n_rows, 1)):
        raise MetasearchError(
            f"{what} needs one value for each of {n_rows} rows, not shape {vector.shape}."
        )
    vector = vector.ravel()
    # Among text in a list, numpy has made a word of NaN.
    cells = np.array(values, object) if isinstance(values, list | tuple) else vector
    if (gaps := np.flatnonzero(pd.isna(cells).ravel() | np.ravel(np.ma.getmask(values)))).size:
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


def check_rows(what: str, wrong: Flags, fault: str, cure: str) -> None:
    """Refuse a column that is `wrong` in any row, and say where."""
    if (rows := np.flatnonzero(wrong)).size:
        raise MetasearchError(
            f"{what} is {fault} in {counted(rows.size, 'row')}, first in row {rows[0] + 1} of "
            f"{len(wrong):,}. {cure}"
        )
