"""What one selection of features found, and what it is worth on other rows."""

from dataclasses import dataclass

from metasearch.engine.result import Result
from metasearch.records.base import Record


class Estimate(Record):
    """Scores on rows that the search never saw."""

    method: str
    metric: str
    selected: float | None
    all_features: float | None
    #: None for a single split.
    standard_error: float | None = None


@dataclass(frozen=True)
class Selection:
    result: Result
    estimate: Estimate | None = None
    #: Each feature's share of the answers on resampled rows.
    frequencies: dict[str, float] | None = None
