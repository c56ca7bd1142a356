"""From a user's DataFrame, array or sparse matrix to the matrix of numbers that a model takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from metasearch.data.coding import CodedColumn, fill_gaps, gap_filler
from metasearch.data.inputs import check_encoded_size, names_of
from metasearch.data.limits import MANY_LEVELS, MAX_LEVEL_CELLS
from metasearch.support.arrays import Flags, Floats, Ints
from metasearch.support.errors import MetasearchError
from metasearch.support.warning_filters import filters_kept, silenced

_PLAIN_NUMBERS = {np.dtype(np.float64), np.dtype(np.int64)}


@dataclass(frozen=True)
class Design:
    """A table as numbers, with NaN for gaps. A feature may take several columns."""

    matrix: Floats
    #: Feature `i` owns the columns `starts[i]:starts[i + 1]`.
    starts: Ints
    #: A name for each column.
    labels: list[str]

    def columns(self, flags: Flags) -> NDArray[np.intp]:
        """Return the positions of these features' columns."""
        return np.repeat(flags, np.diff(self.starts)).nonzero()[0]

    def fill_values(self, rows: Any = slice(None), weights: Floats | None = None) -> Floats:
        """Return what fills each column's gaps, as learnt from these rows; 0 if it has no gap.

        The `weights` are those of all rows.
        """
        weights = None if weights is None else weights[rows]
        fill = np.zeros(self.matrix.shape[1])
        with silenced():
            for column in np.flatnonzero(np.isnan(self.matrix.sum(axis=0))):
                fill[column] = gap_filler(self.matrix[rows, column], weights)
        return fill

    def weighted_fills(self, weights: Floats | None) -> list[Floats]:
        """Return what a fingerprint must add: the fill values, if the weights move any."""
        if weights is None or not np.ptp(weights):
            return []
        fill = self.fill_values(weights=weights)
        return [] if np.array_equal(fill, self.fill_values()) else [fill]

    def without_gaps(self, weights: Floats | None = None) -> Floats:
        """Return a copy of the matrix, with its gaps filled from all rows."""
        return fill_gaps(self.matrix, self.fill_values(weights=weights))


@filters_kept()
def encode(X: Any, drop_first: bool = False) -> Design:
    """Build the design matrix: numbers stay, dates become days, and levels become 0/1 columns.

    With `drop_first`, a category's first level has no column, as suits a model with an intercept.
    """
    names = names_of(X)
    if sparse.issparse(X):
        check_encoded_size(*X.shape)
        X = X.toarray()
    if not isinstance(X, pd.DataFrame) and X.dtype.kind not in "biuf":
        X = pd.DataFrame(X)
    if not isinstance(X, pd.DataFrame) or set(X.dtypes) <= _PLAIN_NUMBERS:
        design = Design(np.asarray(X, np.float64), np.arange(len(names) + 1), list(names))
    else:
        design = _encode_frame(X, names, drop_first)
    extremes = np.array([np.fmax.reduce(design.matrix), np.fmin.reduce(design.matrix)])
    if (infinite := np.flatnonzero(np.isinf(extremes).any(axis=0))).size:
        raise MetasearchError(
            f"Column {design.labels[infinite[0]]!r} contains infinity. Mend or drop it."
        )
    return design


def _encode_frame(frame: pd.DataFrame, names: tuple[str, ...], drop_first: bool) -> Design:
    columns = [CodedColumn.of(name, frame.iloc[:, place]) for place, name in enumerate(names)]
    labels = [column.labels(drop_first) for column in columns]
    starts = np.cumsum([0, *map(len, labels)])
    check_encoded_size(len(frame), int(starts[-1]))
    _check_level_cells(len(frame), dict(zip(names, map(len, labels), strict=True)))
    matrix = np.empty((len(frame), starts[-1]), order="F")
    for column, start, end in zip(columns, starts, starts[1:], strict=False):
        matrix[:, start:end] = column.numbers(drop_first)
    return Design(matrix, starts, [label for group in labels for label in group])


def _check_level_cells(n_rows: int, widths: dict[str, int]) -> None:
    """Refuse categories that would swell a small file to more than the memory holds."""
    cells = n_rows * sum(width for width in widths.values() if width >= MANY_LEVELS)
    if cells > MAX_LEVEL_CELLS:
        widest = max(widths, key=widths.__getitem__)
        raise MetasearchError(
            f"With one column per level, categoricals such as {widest!r} take {cells:,} cells; the "
            f"limit is {MAX_LEVEL_CELLS:,}. Drop them, merge their rare levels, or sample rows."
        )


def split_levels(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Make each level of a category a 0/1 feature. Also return the column of each feature."""
    design = encode(frame)
    owners = np.repeat(names_of(frame), np.diff(design.starts)).tolist()
    levels = pd.DataFrame(design.matrix, frame.index, design.labels)
    return levels, dict(zip(names_of(levels), owners, strict=True))
