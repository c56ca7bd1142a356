"""What `fit` made, and the choices that it had."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metasearch.config import Config
from metasearch.models.model import Model
from metasearch.records.selection import Estimate


@dataclass(frozen=True)
class Point:
    """A subset, and the loss to expect on new rows from its recipe at its size or cost."""

    size: int
    #: Without costs, each feature costs 1.
    cost: float
    features: list[str]
    loss: float
    recipe: str


@dataclass(frozen=True)
class Fit:
    model: Model
    #: The regularised linear model on all features.
    reference: Model
    mask: NDArray[np.bool_]
    chosen: Point
    #: Cheapest first, each with less loss than the one before.
    front: list[Point]
    loss_name: str
    reference_loss: float
    has_costs: bool
    folds: int
    config: Config
    estimate: Estimate
    notes: list[str]
