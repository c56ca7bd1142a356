"""A probe of which equal rows get unequal products from the installed BLAS.

It works on blocks of rows, and may sum those left over in another order. A linear model then ranks
equal rows by rounding.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from metasearch.support.arrays import Ints

NEVER = np.iinfo(np.int64).max
_WIDTHS = (*range(2, 10), 16, 33)
#: Two orders of summing agree by chance about every other time.
_TRIALS = 24


@lru_cache(maxsize=64)
def widths_that_untie(n_rows: int, n_outputs: int, layouts: str) -> Ints:
    """Return, for each row, the fewest columns at which it may round unlike the first, or `NEVER`.

    `layouts` has "C", "F" or both, for the orders in memory that the table may have.
    """
    rng, fewest = np.random.default_rng(0), np.full(n_rows, NEVER)
    layout: Any
    for narrower, width in zip((1, *_WIDTHS), _WIDTHS, strict=False):
        for layout in layouts:
            table = np.empty((n_rows, width), order=layout)
            table[:] = rng.normal(size=width)
            for coef in rng.normal(size=(_TRIALS, n_outputs, width)):
                products = table @ coef.T
                apart = np.flatnonzero(products != products[0]) // n_outputs
                fewest[apart] = np.minimum(fewest[apart], narrower + 1)
    return fewest
