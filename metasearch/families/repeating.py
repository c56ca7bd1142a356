"""Frequency weights for the statsmodels regressions that take none."""

import numpy as np
import pandas as pd

from metasearch.support.arrays import Rows

#: statsmodels fits these regressions slowly.
_MOST_ROWS = 20_000


def repeated_rows(n_rows: int, frequencies: pd.Series | None) -> Rows | None:
    """Repeat each row's position by its frequency. None for fractions, or for too many rows."""
    counts = np.ones(n_rows) if frequencies is None else frequencies.to_numpy()
    if (counts % 1).any() or counts.sum() > _MOST_ROWS:
        return None
    return np.arange(n_rows).repeat(counts.astype(int))
