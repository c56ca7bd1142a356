"""An objective under constraints, seen as losses of masks."""

import math
import os
from collections.abc import Iterable
from typing import TypedDict, Unpack

from metasearch.engine.errors import MetasearchError, unknown
from metasearch.engine.objective import Objective
from metasearch.engine.scorer import Scorer
from metasearch.engine.space import Features, Space


class Constraints(TypedDict, total=False):
    """Features are given by name or position."""

    keep: Features | None
    drop: Features | None
    feature_groups: Iterable[Features] | None
    min_features: int | None
    max_features: int | None
    penalty: float | None


class Problem:
    def __init__(
        self,
        objective: Objective,
        cache: str | os.PathLike[str] | None = None,
        call_timeout: float | None = None,
        **constraints: Unpack[Constraints],
    ) -> None:
        if not isinstance(objective, Objective):
            raise MetasearchError(
                f"Expected an objective, not {type(objective).__name__}. "
                "Wrap your own function in metasearch.Function(fn, n_features=...)."
            )
        for name in constraints.keys() - Constraints.__optional_keys__:
            raise unknown("argument", name, sorted(Constraints.__optional_keys__))
        given: dict = {name: value for name, value in constraints.items() if value is not None}
        self.penalty = float(given.pop("penalty", 0))
        if not 0 <= self.penalty < math.inf:
            raise MetasearchError(f"The penalty per feature must be 0 or more, not {self.penalty}.")
        if given.get("min_features") == 0 and not objective._scores_empty_subset:
            given["min_features"] = 1
        self.objective = objective
        self.sign = 1.0 if objective.direction == "minimize" else -1.0
        self.space = Space(objective.feature_names, **given)
        self.notes: list[str] = []
        if objective._size_cap is not None and "max_features" not in given:
            cap = max(objective._size_cap, self.space.valid_sizes()[0])
            if cap < self.space.max_features:
                self.space.limit_size(self.space.min_features, cap)
                self.notes.append(
                    f"There are enough columns to fit every row, so subsets are capped at {cap} "
                    "features (max_features overrides this). The ebic criterion suits such tables."
                )
        self.scorer = Scorer(objective, cache, call_timeout)
        #: Every mask's score, once the space has been enumerated.
        self.table: dict[int, float] | None = None

    def score(self, mask: int) -> float:
        return self.scorer.quickest()(self.space.subset(mask))

    def loss(self, score: float, size: int) -> float:
        """Lower is better. A score that is not a finite number loses to every other."""
        return self.sign * score + self.penalty * size if math.isfinite(score) else math.inf

    def identity(self) -> list:
        """All that tells this problem from another, as JSON values."""
        space = self.space
        units = [] if space.plain else [f"{unit:x}" for unit in (space.kept, *space.units)]
        limits = [space.min_features, space.max_features, self.penalty]
        return [self.objective._fingerprint(), *limits, *units]
