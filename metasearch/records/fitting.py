"""The result of `fit`: the model, and the front of subsets that it was chosen from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metasearch.config import Config
from metasearch.models.model import Model
from metasearch.records.selection import Estimate


@dataclass(frozen=True)
class Point:
    """One subset on a fit's front, with its recipe's loss on the folds' held-out rows."""

    size: int
    #: Without costs, each feature costs 1.
    cost: float
    features: list[str]
    #: What the size is chosen by. For the default model it is smoothed, and so not an estimate.
    loss: float
    recipe: str
    #: The plain loss under the metric of the held-out estimate.
    held_out_loss: float | None = None


@dataclass(frozen=True)
class Fit:
    """A fitted model, the front that its subset was chosen from, and its held-out estimate."""

    model: Model
    #: The regularised linear model on all features.
    reference: Model
    mask: NDArray[np.bool_]
    chosen: Point
    #: Cheapest first, each with less loss than the one before.
    front: list[Point]
    loss_name: str
    has_costs: bool
    folds: int
    config: Config
    estimate: Estimate
    notes: list[str]
