"""Optional abilities of objectives, as a protocol each, and functions that read them.

An objective has an ability if it defines the protocol's members; it need not inherit from the
protocol. Subsets have one bit per feature.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from metasearch.engine.objective import Objective
from metasearch.engine.space import Space


@runtime_checkable
class Folded(Protocol):
    """An objective whose score is the mean of parts, one per fold, which are independent."""

    _n_parts: int
    #: A part costs so much that a search should stop scoring a subset that cannot win.
    _races: bool

    def _part(self, subset: int, index: int) -> float:
        """Return the score on one fold."""

    def _parts(self, subset: int) -> list[float]:
        """Return the score on each fold."""

    def _fallback_notes(self, subset: int) -> list[str]:
        """Say where the chosen subset's parts were not computed as `route` says."""


@runtime_checkable
class Fallible(Protocol):
    """An objective that runs a user's model, which may fail on a subset without ending the run."""

    def _check(self) -> None:
        """Refuse, with the cause, if it is plain that no subset can have a score."""

    def _failure(self, subset: int) -> str | None:
        """Score the subset again, and return why it has no finite score."""


@runtime_checkable
class Ranking(Protocol):
    """An objective that can also tell how important each feature of a subset is."""

    def _ranking(self, subset: int) -> tuple[list[float], NDArray[np.float64]]:
        """Return the parts of the score and each feature's importance, from the same fits."""


@runtime_checkable
class RankingUnscored(Protocol):
    """An objective that can compute importances without the score."""

    def _importances(self, subset: int) -> NDArray[np.float64]:
        """Return the importances in a subset that is too large to be chosen, so needs no score."""


@runtime_checkable
class Batched(Protocol):
    """An objective that can share work among similar subsets."""

    def _scores_together(self, subsets: Sequence[int]) -> dict[int, float]:
        """Return scores for any of these subsets that cost far less together than one by one."""


#: From a mask, to the change in loss by each flip, and by each swap of a set bit for another. The
#: unit is any, and the estimates only choose what to score.
EstimateNeighbours = Callable[[int], tuple[NDArray[np.float64], NDArray[np.float64]]]


@runtime_checkable
class Updatable(Protocol):
    """An objective that can estimate all of a subset's neighbours for the cost of a few calls."""

    def _neighbour_estimates(self, units: Sequence[int], kept: int) -> EstimateNeighbours | None:
        """Return the estimator for masks whose bits stand for `units`, or None if too costly."""


@runtime_checkable
class Compiled(Protocol):
    """An objective that runs compiled kernels."""

    def _warm_up(self) -> None:
        """Have each kernel that a call may need compiled or loaded, by a trivial use of it."""


@runtime_checkable
class SizeLimited(Protocol):
    """An objective that has its own limits on the number of features."""

    #: The fewest features that it can score, and the most that make sense unless the user differs.
    _size_limits: tuple[int, int | None]


@runtime_checkable
class Boundable(Protocol):
    """Its score is a regression's misfit plus a charge for rank, which branch and bound needs."""

    #: False if that regression would be too large.
    _can_bound: bool

    def _regression(self) -> object:
        """Return the regression, of a type that `exact/tree.py` knows."""


@runtime_checkable
class Explaining(Protocol):
    """An objective that can say how far to trust an answer."""

    def _margin(self, parts: Sequence[float]) -> tuple[float, str] | None:
        """Return how much worse a score may be and still count as good, and the rule's name."""

    def _cautions(self, subset: int) -> list[str]:
        """Return what the user should be told when this subset is the answer."""


@runtime_checkable
class BlackBox(Protocol):
    """A user's function. Only its scores identify it, and they may be noisy or NaN by design."""

    #: The user vouches for it with a name, so its scores may be kept on disk.
    _named: bool
    #: It wants many subsets in one call of `_scores`.
    _batch: bool

    def _scores(self, subsets: Sequence[int]) -> list[float]:
        """Score these subsets in one call of the function."""


@dataclass(frozen=True)
class Traits:
    """What an objective declares about itself, with defaults for what it leaves open."""

    #: A call is too quick to be worth caching.
    cheap: bool
    #: Scores closer than this are a tie.
    resolution: float
    #: Half the difference of two scores is the log of the odds between their models.
    weighs_evidence: bool
    #: The features that are known to change no score, as a subset.
    constant_features: int
    size_limits: tuple[int, int | None]
    #: It has several folds, each so costly that a subset which cannot win should skip the rest.
    races: bool
    #: Branch and bound can prove its optimum.
    can_bound: bool
    #: Its scores may be kept on disk.
    cacheable: bool


def traits_of(objective: Objective) -> Traits:
    """Collect what the objective declares about itself."""
    return Traits(
        cheap=objective._cheap,
        resolution=objective._resolution,
        weighs_evidence=objective._weighs_evidence,
        constant_features=objective._constant,
        size_limits=objective._size_limits if isinstance(objective, SizeLimited) else (0, None),
        races=isinstance(objective, Folded) and objective._races and objective._n_parts > 1,
        can_bound=isinstance(objective, Boundable) and objective._can_bound,
        cacheable=not isinstance(objective, BlackBox) or objective._named,
    )


def fingerprint_of(objective: Objective) -> str:
    """Return a digest of the data and settings that is the same in every process."""
    return objective._fingerprint()


def cache_key_of(objective: Objective) -> str:
    """Return what the objective's cached scores are found by."""
    return objective._cache_key()


def regression_of(objective: Objective) -> object:
    """Return the regression behind an objective whose traits say `can_bound`."""
    assert isinstance(objective, Boundable)
    return objective._regression()


def neighbour_estimates_of(objective: Objective, space: Space) -> EstimateNeighbours | None:
    """Return the objective's estimator of neighbours, if it has one and only size matters."""
    if not isinstance(objective, Updatable) or space.has_rules or space.costs is not None:
        return None
    return objective._neighbour_estimates(space.units, space.kept)


def score_of_regression(objective: Objective, subset: int) -> float:
    """Score a subset outside any search. Only for a regression, whose calls are not costly."""
    assert isinstance(objective, Boundable)
    return objective._score(subset)


def check_can_score(objective: Objective) -> None:
    """Refuse, with the cause, if it is plain that no subset can have a score."""
    if isinstance(objective, Fallible):
        objective._check()


def margin_of(objective: Objective, parts: Sequence[float]) -> tuple[float, str] | None:
    """Return how much worse a score may be and still count as just as good, and the rule's name."""
    return objective._margin(parts) if isinstance(objective, Explaining) else None


def cautions_about(objective: Objective, subset: int) -> list[str]:
    """Return what the user should be told when this subset is the answer."""
    return objective._cautions(subset) if isinstance(objective, Explaining) else []


def fallback_notes_of(objective: Objective, subset: int) -> list[str]:
    """Say where this subset's folds were not scored in the way that `route` names."""
    return objective._fallback_notes(subset) if isinstance(objective, Folded) else []
