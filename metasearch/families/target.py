"""A target with the columns that some families need beside it."""

from typing import Any, NamedTuple

from metasearch.data.inputs import as_vector
from metasearch.support.arrays import Rows


class Target(NamedTuple):
    """What a regression explains, as the user gave it: a value for each row in each field."""

    y: Any
    #: For times: whether each ended in the event, and the label of its baseline hazard.
    event: Any = None
    strata: Any = None

    def checked(self, n_rows: int) -> "Target":
        """Return each field as a vector. Refuse one of another length, or with gaps."""
        names = "The target", "The event", "The stratum"
        pairs = zip(self, names, strict=True)
        return Target(*(v if v is None else as_vector(v, n_rows, name) for v, name in pairs))

    def take(self, rows: Rows) -> "Target":
        return Target(*(values if values is None else values[rows] for values in self))
