"""Keeps a searcher out of the subsets for which a user's function gives no score."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import count
from typing import Any

from metasearch.engine.context import Context, Proposals, Rank
from metasearch.engine.feasibility import TOLERATED_SHARE, Feasibility

#: Fewer failures than this are no pattern.
_LEAST_FAILURES = 6
#: After so many refusals in a row, some mask is scored anyway, so that every run ends.
_MOST_REFUSALS = 100


def avoiding_failures(propose: Callable[[], Proposals], run: Context) -> Proposals:
    """Pass on the searcher's proposals, less those that would probably fail.

    The searcher hears that those did fail. If all of its first calls fail, it is started again
    from a mask that has a score.
    """
    failure_filter = _FailureFilter(run)
    yield from failure_filter.apply(propose())
    if failure_filter.all_failed:
        yield from _find_a_feasible_start(run)
        yield from _FailureFilter(run).apply(propose())


def _find_a_feasible_start(run: Context) -> Proposals:
    """Try masks until one has a score, and make that the run's start."""
    for mask in _probes(run):
        [loss] = yield [mask]
        if loss < math.inf:
            run.start, run.starts = mask, []
            return


def _probes(run: Context) -> Iterator[int]:
    """Yield the smallest and largest masks, which most limits allow; then masks of every size."""
    space, rng = run.space, run.rng
    yield from (space.repair(0, rng), space.repair(space.full, rng))
    for turn in count():
        small = (space.n_bits + 1) ** -rng.random()
        yield space.sample(rng, rng.random() if turn % 2 else rng.choice((small, 1 - small)))


class _FailureFilter:
    """Stands between a searcher and the loop, and holds back masks that are likely to fail."""

    def __init__(self, run: Context) -> None:
        self._run, self._refusals = run, 0
        self._failures = self._failures_so_far()

    def _failures_so_far(self) -> int:
        return sum(loss == math.inf for loss in self._run.seen.values())

    @property
    def all_failed(self) -> bool:
        """Whether several calls have all failed, so that the searcher has nothing to go by."""
        return _LEAST_FAILURES <= self._failures == len(self._run.seen)

    def apply(self, proposals: Proposals) -> Proposals:
        """Pass on the filtered proposals until the searcher ends or `all_failed`."""
        answer = None
        with closing(proposals):
            while not self.all_failed:
                if self._failures:
                    self._start_learning_if_due()
                try:
                    batch = proposals.send(answer)
                except StopIteration:
                    return
                if self._failures and not isinstance(batch, Rank):
                    answer = yield from self._score_safe_masks(batch)
                    continue
                answer = yield batch  # Most functions never fail, and pay nothing more.
                if not isinstance(batch, Rank) and math.inf in answer:
                    self._failures = self._failures_so_far()

    def _score_safe_masks(self, batch: Sequence[int]) -> Generator[Sequence[int], Any, list[float]]:
        """Return the batch's losses, with infinity for the masks that are held back."""
        seen = self._run.seen
        new = [mask for mask in dict.fromkeys(batch) if mask not in seen]
        model = self._run.feasibility
        refused = set(filter(model.avoids, new)) if model else set()
        scored = [mask for mask in batch if mask not in refused]
        self._refusals = 0 if len(refused) < len(new) else self._refusals + len(refused)
        if model and self._refusals > _MOST_REFUSALS and refused:
            self._refusals = 0
            scored.append(self._compromise(min(new, key=model.risk), model))
        unknown = [mask for mask in dict.fromkeys(scored) if mask not in seen]
        if scored:
            yield scored
        for mask in unknown:
            self._learn(mask)
        return [seen.get(mask, math.inf) for mask in batch]

    def _compromise(self, wanted: int, model: Feasibility) -> int:
        """Return a safe new mask between the wanted one and the best, or else the wanted one."""
        run, best, mask = self._run, self._run.archive.best_mask(), wanted
        while mask != best:
            mask ^= (mask ^ best) & run.rng.getrandbits(run.space.n_bits)
            if mask not in run.seen and run.space.allows(mask) and not model.avoids(mask):
                return mask
        return wanted

    def _learn(self, mask: int) -> None:
        run = self._run
        failed = run.seen[mask] == math.inf
        if failed:
            self._failures += 1
        if run.feasibility:
            run.feasibility.learn(mask, failed)

    def _start_learning_if_due(self) -> None:
        """Fit the run's `feasibility` once failures are common and some mask has a score."""
        run = self._run
        common = self._failures >= max(_LEAST_FAILURES, TOLERATED_SHARE * len(run.seen))
        if run.feasibility is None and common and run.archive.by_size:
            run.feasibility = Feasibility(run.space.n_bits, run.archive.best_mask())
            for mask, loss in run.seen.items():
                run.feasibility.learn(mask, loss == math.inf)
