"""Recognising and parsing times of day and durations."""

import numpy as np
import pandas as pd

_TIME = (
    r"^(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"\s?(?:(?P<half>[AaPp])\.?\s?[Mm]\.?)?$"
)


def look_like_times(words: pd.Series) -> np.ndarray:
    """Flag the words that are times, such as 08:30 or 6:45:36 pm."""
    timed = words.str.contains(":", regex=False).to_numpy(bool, copy=True)
    if not timed.any():
        return timed
    timed[timed] = np.isfinite(parse_hours(words[timed]))
    ratios = words[timed].str.fullmatch(r"1:\d\d").all()  # Such as dilutions: 1:10, 1:20, 1:40.
    return timed & ~ratios


def parse_hours(words: pd.Series) -> np.ndarray:
    """Convert times to hours since midnight, and other words to NaN."""
    parts = words.str.replace("\u202f", " ").str.extract(_TIME)
    hour, half = parts["hours"].astype(float), parts["half"].str.lower()
    hour = hour.where(half.isna(), hour.where(hour <= 12) % 12 + 12 * (half == "p"))
    seconds = parts["seconds"].str.replace(",", ".").astype(float).fillna(0)
    return (hour + parts["minutes"].astype(float) / 60 + seconds / 3600).to_numpy(float)


def ambiguous(words: pd.Series, values: np.ndarray) -> np.ndarray:
    """Flag the times that may not be in hours: 59:10 beside 1:02:03 is probably in minutes."""
    colons = words.str.count(":").to_numpy()
    return (colons == 1) & (values > 24) & (colons == 2).any()
