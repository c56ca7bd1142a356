"""What searches return."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Subset:
    """Chosen features and their score, in the objective's own sign and without any penalty."""

    mask: NDArray[np.bool_] = field(repr=False)
    features: list[str]
    score: float


@dataclass(frozen=True, eq=False)
class Result(Subset):
    """The best subset of one search. Its score chose it, so it flatters it."""

    #: Distinct subsets scored, and importance rankings.
    calls: int
    #: Subsets asked for, free repeats included.
    proposals: int
    #: "budget", "exhausted", "finished", "stalled" or "proposal-cap".
    stop_reason: str
    seconds: float
    #: Calls whose score was NaN or infinite.
    failed_calls: int
    #: The call and score of each improvement, with the penalty per feature if there is one.
    trace: list[tuple[int, float]] = field(repr=False)
    #: The best subset seen of each size.
    by_size: dict[int, Subset] = field(repr=False)
    #: The ten best subsets seen, best first.
    hall_of_fame: list[Subset] = field(repr=False)
    #: The smallest subset seen that is as good as the best within its uncertainty, if known.
    parsimonious: Subset | None = field(repr=False)
    #: For a genetic search, each feature's share of the population by generation.
    shares: dict[int, NDArray[np.float32]] = field(repr=False)
    notes: list[str] = field(repr=False)
    _feature_names: tuple[str, ...] = field(repr=False)
    _objective_name: str = field(repr=False)
    _margin_name: str | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class Baseline(Subset):
    """The optimum if `proven`; otherwise the best known subset."""

    proven: bool
    #: No subset scores better than this, counting the penalty per feature.
    bound: float
    #: Subsets scored by enumeration, or nodes visited by branch and bound.
    nodes: int
    seconds: float
    notes: list[str] = field(repr=False)
