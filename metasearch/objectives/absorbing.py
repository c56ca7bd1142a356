"""Absorbing categoricals of many levels: projecting them out once, for all subsets that have them.

What is left of a linear problem is as small as if they were not there (Frisch, Waugh and Lovell),
so a call no longer costs the cube of the levels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpstrf

from metasearch.data.limits import MANY_LEVELS, MAX_ABSORBED_LEVELS
from metasearch.engine.bits import from_flags
from metasearch.support.arrays import Floats, Ints
from metasearch.support.errors import MetasearchError

T = TypeVar("T")
#: With more such categoricals, a search meets too many of their combinations to keep them all.
FEW_CATEGORICALS = 5
_MOST_KEPT_NUMBERS = 60_000_000
_SMALL_PIVOT = 1e-9


class WideCategoricals:
    """Which features and columns are wide, that is, belong to a categorical of many levels."""

    def __init__(self, starts: Ints) -> None:
        widths = np.diff(starts)
        flags = widths >= MANY_LEVELS
        #: The wide features, as a subset.
        self.features = from_flags(flags)
        #: A flag for each column.
        self.is_wide = np.repeat(flags, widths)
        #: The other columns.
        self.narrow = np.flatnonzero(~self.is_wide)
        #: As `starts`, if the wide features had no columns.
        self.narrow_starts = np.cumsum([0, *widths * ~flags])


def check_levels(starts: Ints, n_predictors: int = 1) -> None:
    """Refuse a table whose wide categoricals have too many levels for a linear model.

    Time grows with the cube of the levels, and memory with their square.
    """
    widths = np.diff(starts) * n_predictors
    if (needed := int(widths[widths >= MANY_LEVELS].sum())) <= MAX_ABSORBED_LEVELS:
        return
    if n_predictors > 1:
        raise MetasearchError(
            f"The target has so many classes that the model needs {needed:,} coefficients; a "
            f"linear model takes {MAX_ABSORBED_LEVELS:,}. Check that the "
            "target holds classes, merge rare ones, or drop categoricals of many levels."
        )
    raise MetasearchError(
        f"The categoricals of {MANY_LEVELS} or more levels need {needed:,} columns; a linear "
        f"model takes {MAX_ABSORBED_LEVELS:,}. Drop some, or merge their rare levels."
    )


@dataclass(frozen=True)
class Basis:
    """A split of some columns into independent ones that span them all, and the rest."""

    #: The positions of the independent columns, and of the rest.
    inside: Ints
    outside: Ints
    #: The Cholesky factor of the independent columns' Gram matrix.
    lower: Floats

    @classmethod
    def of(cls, gram: Floats) -> Self:
        """Find a basis by pivoted Cholesky. Columns must be of about unit length, or shorter."""
        if not len(gram) or gram.diagonal().max() <= _SMALL_PIVOT:
            return cls(np.arange(0), np.arange(len(gram)), np.empty((0, 0)))
        factor, order, rank, _ = dpstrf(gram, _SMALL_PIVOT, lower=True)
        return cls(order[:rank] - 1, order[rank:] - 1, np.tril(factor[:rank, :rank]))

    def solve(self, rhs: Floats) -> Floats:
        """Solve the normal equations of the columns `inside` for these right-hand sides."""
        if not rhs.size:
            return rhs
        return cho_solve((self.lower, True), rhs, check_finite=False)


class BoundedCache(Generic[T]):
    """A cache of results of about `size` numbers each, which is emptied when it is full.

    The results are not pickled: each process makes its own.
    """

    def __init__(self, size: int) -> None:
        self._most = max(1, _MOST_KEPT_NUMBERS // max(size, 1))
        self._results: dict[Any, T] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_results": {}}

    def get(self, key: Any, make: Callable[[], T]) -> T:
        result = self._results.get(key)
        if result is None:
            if len(self._results) >= self._most:
                self._results = {}
            result = self._results[key] = make()
        return result
