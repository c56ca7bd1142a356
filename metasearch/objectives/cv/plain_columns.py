"""The features that an estimator can take as they are, without filling or encoding."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from metasearch.data.design_matrix import Design
from metasearch.data.inputs import column_of, take_columns, take_rows
from metasearch.engine.bits import from_flags
from metasearch.support.arrays import Flags, Rows, Split

#: What pandas calls a column of Python objects that are all numbers.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean")


def dtypes_of(X: Any) -> list[Any]:
    """List the dtype of each column."""
    return list(X.dtypes) if isinstance(X, pd.DataFrame) else [X.dtype] * X.shape[1]


class PlainColumns:
    """The table's numeric columns, cut as `cross_val_score` would cut them.

    Their dtype and layout in memory decide how sums round, and so how ties break.
    """

    def __init__(self, X: Any, design: Design, keep_gaps: bool) -> None:
        self._X, self._design, self.dtypes = X, design, dtypes_of(X)
        #: The orders in memory that a fold's rows may have.
        self.layouts = "CF" if isinstance(X, pd.DataFrame) else "C"
        #: Which features are plain.
        self.flags: Flags = np.diff(design.starts) == 1
        self.flags &= [_holds_numbers(X, place, kind) for place, kind in enumerate(self.dtypes)]
        if not keep_gaps:
            self.flags[self.flags] = ~np.isnan(design.matrix.sum(axis=0))[self._columns()]
        narrow = self.flags & [_fits_single_precision(kind) for kind in self.dtypes]
        self._narrow = from_flags(narrow)
        #: The subset of the features that are floats of single precision, or less.
        self.singles = from_flags(narrow & [kind.kind == "f" for kind in self.dtypes])
        self._floats = np.array([kind == np.float64 for kind in self.dtypes])
        self._by_column = np.zeros(len(self.dtypes), bool)
        if isinstance(X, pd.DataFrame):
            self._by_column[:] = [_is_contiguous(cells) for _, cells in X.items()]

    def _columns(self) -> Rows:
        return self._design.starts[:-1][self.flags]

    def in_single_precision(self, subset: int) -> bool:
        """Tell whether scikit-learn would compute with this subset in single precision."""
        return bool(subset & self.singles) and not subset & ~self._narrow

    def repeat_values(self, share: float) -> bool:
        """Tell whether some plain column has fewer distinct values than this share of its rows."""
        matrix = self._design.matrix
        counts = (len(np.unique(matrix[:, column])) for column in self._columns())
        return any(count < share * len(matrix) for count in counts)

    def fold(self, split: Split, features: Rows) -> list[Any]:
        """Return a fold's training and test rows, as the arrays that scikit-learn would make."""
        if self._by_column[features].all() and self._floats[features].any():
            # pandas would give the same columns, each in one piece, but takes much longer.
            columns = self._design.matrix.T[self._design.starts[features]]
            return [columns.take(rows, axis=1).T for rows in split]
        chosen = take_columns(self._X, features)
        parts = [take_rows(chosen, rows) for rows in split]
        if self._by_column[features].all() or self._floats[features].all():
            return [np.asarray(part) for part in parts]
        return [check_array(part, ensure_all_finite=False) for part in parts]


def _holds_numbers(X: Any, place: int, kind: Any) -> bool:
    if sparse.issparse(X) or isinstance(kind, pd.SparseDtype):
        return False
    if kind == np.object_:
        return pd.api.types.infer_dtype(column_of(X, place), skipna=False) in _NUMBERS
    return kind.kind in "biuf"


def _is_contiguous(cells: pd.Series) -> bool:
    """Tell whether a column is of 64-bit numbers that lie side by side in memory."""
    return cells.dtype in (np.float64, np.int64) and cells.to_numpy().flags.contiguous


def _fits_single_precision(kind: Any) -> bool:
    """Tell whether a column joins a float32 column without making the pair float64."""
    return isinstance(kind, np.dtype) and np.can_cast(kind, np.float32)
