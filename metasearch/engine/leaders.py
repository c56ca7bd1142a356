"""The few best subsets of any size, and the weight that each deserves."""

import math
from typing import NamedTuple, Self

import numpy as np

from metasearch.engine.archive import Archive
from metasearch.engine.bits import to_indices
from metasearch.engine.context import Context
from metasearch.engine.problem import Problem
from metasearch.engine.result import Weighted
from metasearch.support.arrays import Floats
from metasearch.support.errors import require_whole


def check_top(top: int | None) -> None:
    """Refuse a `top` that is neither None nor a whole number of 1 or more."""
    if top is not None:
        require_whole("The number of best subsets (--top)", top, 1)


class Bar(NamedTuple):
    """What a subset has to beat to be wanted."""

    #: Those of the last of the leaders.
    loss: float
    size: int
    #: If the best of every size is wanted too, the loss to be below at each.
    by_size: Floats | None = None


class Leaders(Archive):
    """An archive that also keeps the `count` best. Of two that tie, the smaller is ahead."""

    def __init__(self, problem: Problem, count: int = 1, every_size: bool = False) -> None:
        super().__init__(problem)
        self.count, self.every_size = count, every_size
        space, constant = problem.space, problem.traits.constant_features
        #: The bits that are known to change no score.
        self.constant_bits = space.mask(constant) & ~space.mask(~constant) if constant else 0
        #: Each mask's loss, size and score. It is sorted and cut only when that is needed.
        self._entries: dict[int, tuple[float, int, float]] = {}
        self._sorted, self._worst = True, math.inf

    @classmethod
    def seen_in(cls, problem: Problem, run: Context, count: int) -> Self:
        """Return the `count` best subsets that a run has seen."""
        leaders = cls(problem, count)
        leaders.learn_from(run)
        return leaders

    def learn_from(self, run: Context) -> None:
        """Offer the subsets that a run has scored in full."""
        for _, score, mask in run.archive.by_size.values():
            self.consider(mask, score)
        if self.count == 1:
            return
        for mask, loss in run.seen.items():
            if loss < self._worst + self._resolution and mask not in run.raced_out:
                size = self._problem.space.size(mask)
                self.offer(mask, size, self._problem.score_of(loss, mask), loss)

    def offer(self, mask: int, size: int, score: float, loss: float) -> bool:
        space = self._problem.space
        if constants := mask & self.constant_bits:  # A constant feature makes no model of its own.
            for bit in to_indices(constants):
                if space.allows(smaller := mask ^ 1 << bit):
                    size = space.size(smaller)
                    return self.offer(smaller, size, score, self._problem.loss(score, size))
        if loss < self._worst + self._resolution and mask not in self._entries:
            self._entries[mask], self._sorted = (loss, size, score), False
            if len(self._entries) > 2 * self.count + 100:
                self.ranked()
        return super().offer(mask, size, score, loss)

    def ranked(self) -> list[int]:
        """Return the leading masks, best first. The first is the archive's best."""
        if not self._sorted:
            entries, best, tied_loss = self._entries, self.best_mask(), -math.inf
            loss, score, _ = self.by_size[self.best_size()]
            entries[best], sort_keys = (loss, self.best_size(), score), {}
            for mask in sorted(entries, key=entries.__getitem__):
                loss, size, _ = entries[mask]
                tied_loss = loss if loss > tied_loss + self._resolution else tied_loss
                sort_keys[mask] = mask != best, tied_loss, size
            order = sorted(entries, key=sort_keys.__getitem__)[: self.count]
            self._entries, self._sorted = {mask: entries[mask] for mask in order}, True
            self._worst = entries[order[-1]][0] if len(order) == self.count else math.inf
        return list(self._entries)

    def bar(self) -> Bar:
        ranked = self.ranked()
        loss, size = self._entries[ranked[-1]][:2] if len(ranked) == self.count else (math.inf, 0)
        return Bar(loss, size, np.array(self.to_beat) if self.every_size else None)

    def weighted(self) -> list[Weighted]:
        """Return the leaders, weighted by the odds that a criterion stands for.

        Other scores give no odds, so all weigh alike.
        """
        ranked = self.ranked()
        if self._problem.traits.weighs_evidence:
            losses = np.array([self._entries[mask][0] for mask in ranked])
            odds = np.exp((losses.min() - losses) / 2)
        else:
            odds = np.ones(len(ranked))
        subsets = (self.describe(mask, self._entries[mask][2]) for mask in ranked)
        return [
            Weighted(subset.mask, subset.features, subset.score, weight, cost=subset.cost)
            for subset, weight in zip(subsets, (odds / odds.sum()).tolist(), strict=True)
        ]

    def top(self) -> dict:
        """Return the values for the fields of `TopSubsets`, by name."""
        top = self.weighted()
        shares = np.minimum(sum(subset.weight * subset.mask for subset in top), 1.0).tolist()
        return {
            "top": top,
            "inclusion": dict(zip(self._problem.space.names, shares, strict=True)),
            "_by_evidence": self._problem.traits.weighs_evidence,
        }
