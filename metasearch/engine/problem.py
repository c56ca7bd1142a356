"""An objective under constraints, seen as losses of masks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypedDict, Unpack

from metasearch.engine.capabilities import (
    EstimateNeighbours,
    Ranking,
    cautions_about,
    fingerprint_of,
    neighbour_estimates_of,
    score_of_regression,
    traits_of,
)
from metasearch.engine.choices import Features
from metasearch.engine.objective import Objective
from metasearch.engine.scorer import OpenStore, Scorer
from metasearch.engine.space import Space
from metasearch.support.errors import MetasearchError
from metasearch.support.formatting import spell_score


class Constraints(TypedDict, total=False):
    """The keyword arguments that restrict a search. Features are given by name or position."""

    keep: Features | None
    drop: Features | None
    feature_groups: Iterable[Features] | None
    min_features: int | None
    max_features: int | None
    penalty: float | None
    costs: Mapping[Any, float] | Sequence[float] | None
    max_cost: float | None
    requires: Mapping[Any, Features] | None
    apart: Iterable[Features] | None


def validate_penalty(penalty: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(penalty) < math.inf:
            return float(penalty)
    raise MetasearchError(f"The penalty per feature must be 0 or more, not {penalty}.")


class Problem:
    """What a search solves: an objective, the space that its constraints leave, and its scorer."""

    def __init__(
        self,
        objective: Objective,
        store: OpenStore | None = None,
        call_timeout: float | None = None,
        **constraints: Unpack[Constraints],
    ) -> None:
        given: dict = {name: value for name, value in constraints.items() if value is not None}
        self.penalty = validate_penalty(given.pop("penalty", 0))
        self.traits = traits_of(objective)
        least, most = self.traits.size_limits
        if given.get("min_features") == 0 and least:
            given["min_features"] = least
        self.objective = objective
        self.can_rank = isinstance(objective, Ranking)
        #: A score times this is a loss.
        self.sign = 1.0 if objective.direction == "minimize" else -1.0
        self.space = Space(objective.feature_names, **given)
        self.notes = list(self.space.notes)
        #: Whether the user set `max_features`.
        self.limits_size = "max_features" in given
        if most is not None and not self.limits_size:
            self._cap_size(most)
        self.scorer = Scorer(objective, store, call_timeout)
        #: Every mask's score, once the space has been enumerated.
        self.table: dict[int, float] | None = None

    def _cap_size(self, most: int) -> None:
        """Apply the objective's own limit on the size, with a note if that rules anything out."""
        cap = max(most, self.space.valid_sizes()[0])
        if cap < self.space.max_features:
            self.space.limit_size(self.space.min_features, cap)
            self.notes.append(
                f"There are enough columns to fit every row, so subsets are capped at {cap} "
                "features (max_features overrides this). The ebic criterion suits such tables."
            )

    @cached_property
    def neighbour_estimates(self) -> EstimateNeighbours | None:
        return neighbour_estimates_of(self.objective, self.space)

    def score(self, mask: int) -> float:
        return self.scorer.score_function()(self.space.subset(mask))

    def scores(self, masks: Sequence[int]) -> list[float]:
        """Score these masks, in one batch if the objective takes batches."""
        if self.scorer.in_batches:
            self.scorer.prefetch([self.space.subset(mask) for mask in masks])
        return [self.score(mask) for mask in masks]

    def loss(self, score: float, size: int) -> float:
        """Turn a score into a loss. A score that is not a finite number loses to every other."""
        return self.sign * score + self.penalty * size if math.isfinite(score) else math.inf

    def score_of(self, loss: float, mask: int) -> float:
        """Turn a mask's loss back into its score."""
        return self.sign * (loss - self.penalty * self.space.size(mask))

    def cautions(self, subset: int) -> list[str]:
        """Return what the user should be told when this subset is the answer."""
        return self.notes + cautions_about(self.objective, subset) + self._beaten_by_none(subset)

    def _beaten_by_none(self, subset: int) -> list[str]:
        """Warn if the regression without features, which the space rules out, scores better."""
        if not self.traits.can_bound or not subset:
            return []
        empty, score = (score_of_regression(self.objective, one) for one in (0, subset))
        if not self.loss(empty, 0) < self.loss(score, subset.bit_count()) - self.traits.resolution:
            return []
        return [
            f"A model with no features is better: its {self.objective.name} is "
            f"{spell_score(empty)}. These features may be noise."
        ]

    def identity(self) -> list:
        """Return all that tells this problem from another, as JSON values."""
        space = self.space
        units = [] if space.plain else [f"{unit:x}" for unit in (space.kept, *space.units)]
        limits = [space.min_features, space.max_features, self.penalty]
        costs = [] if space.costs is None else [space.max_cost, *space.costs.tolist()]
        needs = [f"needs {bits:x}" for bits in space.heredity.needs] if space.heredity else []
        apart = [f"apart {bits:x}" for bits in space.conflicts.groups] if space.conflicts else []
        return [fingerprint_of(self.objective), *limits, *units, *costs, *needs, *apart]
