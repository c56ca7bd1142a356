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
    """Flag the times that may not be in hours: 19:30 beside 1:02:03 may be in minutes."""
    colons = words.str.count(":").to_numpy()
    # A stopwatch shows its hours only once it has any, and then without a leading zero.
    stopwatch = words[colons == 2].str.fullmatch(r"[1-9]:[\d:.,]+").all()
    in_doubt = (values > 24) | (stopwatch & words.str.fullmatch(r"[\d:]+").to_numpy(bool))
    return (colons == 1) & in_doubt & (colons == 2).any()
