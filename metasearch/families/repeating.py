"""Frequency weights for the statsmodels regressions that take none."""

import pandas as pd

#: statsmodels fits these regressions slowly.
_MOST_ROWS = 20_000


def repeated_rows(
    X: pd.DataFrame, y: pd.Series, frequencies: pd.Series | None
) -> tuple[pd.DataFrame, pd.Series] | None:
    """Repeat each row by its frequency. None if one is not whole, or the rows are too many."""
    if frequencies is None:
        frequencies = pd.Series(1.0, index=X.index)
    if (frequencies % 1).any() or frequencies.sum() > _MOST_ROWS:
        return None
    rows = X.index.repeat(frequencies.astype(int))
    return X.loc[rows].reset_index(drop=True), y[rows].reset_index(drop=True)
