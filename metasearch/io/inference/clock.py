"""How times of day and durations are spelled."""

import numpy as np
import pandas as pd

#: Stands for them where a column's unit is recorded.
UNIT = "h:mm"
_TIME = (
    r"^(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?:(?P<half>[AaPp])\.?\s?[Mm]\.?)?$"
)


def look_like_times(words: pd.Series) -> np.ndarray:
    timed = words.str.contains(":", regex=False).to_numpy(bool, copy=True)
    if not timed.any():
        return timed
    timed[timed] = np.isfinite(hours(words[timed]))
    ratios = words[timed].str.fullmatch(r"1:\d\d").all()  # Such as dilutions: 1:10, 1:20, 1:40.
    return timed & ~ratios


def hours(words: pd.Series) -> np.ndarray:
    """Since midnight; NaN for other words."""
    parts = words.str.replace("\u202f", " ").str.extract(_TIME)
    hour, half = parts["hours"].astype(float), parts["half"].str.lower()
    hour = hour.where(half.isna(), hour.where(hour <= 12) % 12 + 12 * (half == "p"))
    seconds = parts["seconds"].str.replace(",", ".").astype(float).fillna(0)
    return (hour + parts["minutes"].astype(float) / 60 + seconds / 3600).to_numpy(float)


def in_doubt(words: pd.Series, values: np.ndarray) -> np.ndarray:
    """59:10 beside 1:02:03 is probably minutes and seconds."""
    colons = words.str.count(":").to_numpy()
    return (colons == 1) & (values > 24) & (colons == 2).any()
