"""The best subset of each size that a search has seen, from which its result is derived."""

import math
from random import Random

from metasearch.engine.problem import Problem
from metasearch.engine.result import Subset
from metasearch.support.errors import MetasearchError


class Archive:
    """The best mask seen of each size. Of masks whose losses tie, the first one stays."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._resolution = problem.traits.resolution
        #: For each size, the loss, score and mask of its best subset.
        self.by_size: dict[int, tuple[float, float, int]] = {}
        #: For each size, the loss that a mask must be below to be kept.
        self.to_beat = [math.inf] * (problem.space.max_features + 1)
        self.best_loss = math.inf

    def offer(self, mask: int, size: int, score: float, loss: float) -> bool:
        """Keep the mask if it is the best of its size.

        Return whether it is also the best of any size, by more than a tie.
        """
        if loss < self.to_beat[size]:
            self.by_size[size] = loss, score, mask
            self.to_beat[size] = loss - self._resolution
            if loss < self.best_loss - self._resolution:
                self.best_loss = loss
                return True
        return False

    def consider(self, mask: int, score: float) -> None:
        """Offer a mask whose size and loss are still to be worked out."""
        size = self._problem.space.size(mask)
        self.offer(mask, size, score, self._problem.loss(score, size))

    def require_a_score(self, failed: int | None = None) -> None:
        """Raise if no subset has a finite score. `failed` is a mask to take the cause from."""
        if self.by_size:
            return
        space = self._problem.space
        if failed is None:
            failed = space.repair((1 << space.n_bits) - 1, Random(0))
        raise MetasearchError(
            "No subset got a finite score."
            + (
                self._problem.scorer.failure_reason(space.subset(failed))
                or " The objective returned NaN or infinity every time. Check it and the data."
            )
        )

    def best_size(self) -> int:
        """Return the smallest size whose best subset ties with the best loss."""
        self.require_a_score()
        limit = min(loss for loss, _, _ in self.by_size.values()) + self._resolution
        return min(size for size, (loss, _, _) in self.by_size.items() if loss <= limit)

    def best_mask(self) -> int:
        return self.by_size[self.best_size()][2]

    def subset(self, size: int) -> Subset:
        """Return the best subset of this size, as users see it."""
        _, score, mask = self.by_size[size]
        return self.describe(mask, score)

    def describe(self, mask: int, score: float) -> Subset:
        """Return a scored mask as the `Subset` that users see."""
        space = self._problem.space
        cost = None if space.costs is None else space.cost(mask)
        return Subset(space.flags(mask), space.features(space.subset(mask)), score, cost=cost)
