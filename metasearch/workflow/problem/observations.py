"""The rows of a table: features, target, and all else that is known of each row."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from metasearch.data.inputs import as_weights, take_rows
from metasearch.data.targets import class_shares
from metasearch.families.base import Family
from metasearch.models.folds import EncodedTable
from metasearch.support.arrays import Rows

_BY_ROW = ("X", "y", "weights", "groups", "times", "offsets")


@dataclass(frozen=True)
class Observations:
    """Features and a target, with the rows' weights, groups, times and offsets."""

    X: Any
    #: As the family encodes it.
    y: NDArray
    family: Family
    #: The user named the family. It is then the model, and the weights are frequencies.
    family_is_named: bool = False
    #: The classes' names, if `y` holds their numbers.
    labels: NDArray | None = None
    weights: NDArray | None = None
    #: Rows with the same value here stay on one side of every split.
    groups: NDArray | None = None
    #: Models are trained only on rows that come before those that they are tested on.
    times: NDArray | None = None
    #: Added to the linear predictor. An exposure is in here as its logarithm.
    offsets: NDArray | None = None
    #: Of two classes, scorers take class 1 for the positive one, as in scikit-learn. Otherwise that
    #: is the class which sorts last.
    scorers_see_labels: bool = False

    def take(self, rows: Rows) -> Self:
        """Return the observations of these rows alone."""
        columns = {name: getattr(self, name) for name in _BY_ROW}
        taken = {
            name: take_rows(cells, rows) for name, cells in columns.items() if cells is not None
        }
        return dataclasses.replace(self, **taken)

    def encoded(self) -> EncodedTable:
        return EncodedTable.of(
            self.X, self.y, self.family, self.weights, self.offsets, self.family_is_named
        )

    def class_names(self, classes: NDArray) -> NDArray:
        """Return the user's names for these values of `y`."""
        return classes if self.labels is None else self.labels[classes]

    def class_shares(self) -> dict[str, float] | None:
        """Return each class's share of the rows, by its name. None without classes."""
        if not self.family.has_classes:
            return None
        classes, shares = class_shares(self.y, as_weights(self.weights, len(self.y)))
        return dict(zip(map(str, self.class_names(classes)), shares.tolist(), strict=True))
